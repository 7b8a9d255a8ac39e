#include "query/source/flow.h"

#include <stdlib.h>
#include <sys/param.h>

/* Make an array `length` zeros. False when memory is out. */
#define zeros(array, length)                                               \
	((array)->count = 0, array_reserve(array, (size_t)(length) + 1) && \
				     memset((array)->items, 0,             \
					    ((array)->count = (length)) *  \
						    sizeof(*(array)->items)))

static struct raw_source_range edges_of(const struct query_code *code,
					const struct query_flow_step *step)
{
	const uint32_t *first = &code->first_in[step->block];

	return step->inward
		       ? (struct raw_source_range){ *first, first[1] - *first }
		       : query_code_edges(code, step->block);
}

static uint32_t number_of(const struct query_code *code,
			  const struct query_flow_step *step, uint32_t i)
{
	return code->block_count + (step->inward ? code->inward[i] : i);
}

bool query_flow_solve(struct query_flow *flow, const struct query_code *code,
		      const uint64_t *counters)
{
	__int128_t *values;

	flow->code = code;
	flow->counters = counters;
	if (!zeros(&flow->values, code->block_count + code->edge_count))
		return false;
	values = flow->values.items;
	for (uint32_t block = 0; block < code->block_count; block++)
		if (code->blocks[block].counter != RAW_SOURCE_NONE)
			values[block] = counters[code->blocks[block].counter];
	for (uint32_t i = 0; i < code->step_count; i++) {
		const struct query_flow_step *step = &code->steps[i];
		const __int128_t bound = (__int128_t)1 << 90;
		__int128_t sum = 0; /* to which the unknown adds 0 */

		each_in_range(edge, edges_of(code, step)) sum +=
			values[number_of(code, step, edge)];
		if (step->unknown != step->block)
			sum = values[step->block] - sum;
		values[step->unknown] = MAX(-bound, MIN(sum, bound));
	}
	return true;
}

uint64_t query_flow_cost(const struct query_flow *flow)
{
	uint64_t cost = 0;

	for (uint32_t block = 0; block < flow->code->block_count; block++)
		cost = count_add(cost,
				 count_times(query_flow_count(flow, block),
					     flow->code->weights[block]));
	return cost;
}

bool query_flow_count_arms(struct query_flow *flow)
{
	const struct query_code *code = flow->code;

	if (!zeros(&flow->arms, code->arm_count))
		return false;
	for (uint32_t i = 0; i < code->branch_count; i++) {
		const struct query_branch *branch = &code->branches[i];
		const struct raw_source_spot *spot = &code->spots[branch->spot];
		uint64_t *arms = flow->arms.items;

		if (spot->kind == RAW_SPOT_SELECT) {
			const uint64_t all =
				query_flow_count(flow, branch->block);
			const uint64_t taken = flow->counters[spot->operand];

			arms[branch->arms.first] = taken;
			arms[branch->arms.first + 1] = all - MIN(all, taken);
			continue;
		}
		each_in_range(edge, query_code_edges(code, branch->block))
			arms[code->arms[edge]] = count_add(
				arms[code->arms[edge]],
				query_flow_count(flow,
						 code->block_count + edge));
	}
	return true;
}

/* Each deduction is as doubtful as all that went into it. */
static void spread_doubts(struct query_flow *flow,
			  const struct query_site_evidence *sites)
{
	const struct query_code *code = flow->code;
	const uint32_t all = code->block_count + code->edge_count;
	uint64_t *doubts = flow->doubts.items, *lost = doubts + all;

	for (uint32_t i = 0; i < all; i++)
		if (i >= code->block_count ||
		    code->blocks[i].counter == RAW_SOURCE_NONE)
			doubts[i] = COUNT_MAX;
	for (uint32_t i = 0; sites && i < code->callsite_count; i++)
		counts_add(&lost[code->callsites[i].block],
			   &sites[i].unreturned, 1);
	for (uint32_t i = 0; i < code->step_count; i++) {
		const struct query_flow_step *step = &code->steps[i];
		uint64_t doubt = step->inward ? 0 : lost[step->block];

		doubts[step->unknown] = 0;
		each_in_range(edge, edges_of(code, step)) doubt =
			count_add(doubt, doubts[number_of(code, step, edge)]);
		doubts[step->unknown] = count_add(doubt, doubts[step->block]);
	}
}

static bool surely_ran(const struct query_flow *flow, uint32_t number,
		       uint64_t elsewhere)
{
	return query_flow_count(flow, number) >
	       count_add(flow->doubts.items[number], elsewhere);
}

/* The only other block from which `block` can have been entered, if any. */
static uint32_t only_source(const struct query_flow *flow, uint32_t block)
{
	const struct query_code *code = flow->code;
	uint32_t only = NO_INDEX;

	for (uint32_t i = code->first_in[block]; i < code->first_in[block + 1];
	     i++) {
		const uint32_t number = code->block_count + code->inward[i];
		const uint32_t source = code->sources[code->inward[i]];

		if (source == block || source == only ||
		    (!query_flow_count(flow, number) &&
		     !flow->doubts.items[number]))
			continue;
		if (only != NO_INDEX)
			return NO_INDEX;
		only = source;
	}
	return only;
}

/* Code ran if a call in it was made, or if it is the only way to some that did.
 */
static void find_reached(struct query_flow *flow,
			 const struct query_site_evidence *sites,
			 uint64_t elsewhere)
{
	const struct query_code *code = flow->code;
	uint32_t *reached = flow->reached.items;

	for (uint32_t i = 0; sites && i < code->callsite_count; i++)
		if (sites[i].called)
			reached[code->callsites[i].block] =
				code->callsites[i].spot + 1;
	for (uint32_t edge = 0; edge < code->edge_count; edge++)
		if (surely_ran(flow, code->block_count + edge, elsewhere))
			reached[code->sources[edge]] = NO_INDEX;
	for (uint32_t block = code->block_count; block--;) {
		const bool counted =
			code->blocks[block].counter != RAW_SOURCE_NONE;

		if (!reached[block] &&
		    !surely_ran(flow, block, counted ? 0 : elsewhere))
			continue;
		for (uint32_t at = only_source(flow, block);
		     at != NO_INDEX && reached[at] != NO_INDEX;
		     at = only_source(flow, at))
			reached[at] = NO_INDEX;
	}
}

bool query_flow_count_spots(struct query_flow *flow,
			    const struct query_site_evidence *sites,
			    uint64_t elsewhere)
{
	const struct query_code *code = flow->code;
	uint32_t site = 0;

	if (!zeros(&flow->spots, code->spot_count) ||
	    !zeros(&flow->doubts, 2 * code->block_count + code->edge_count) ||
	    !zeros(&flow->reached, code->block_count))
		return false;
	spread_doubts(flow, sites);
	find_reached(flow, sites, elsewhere);
	for (uint32_t block = 0; block < code->block_count; block++) {
		const uint64_t count = query_flow_count(flow, block);
		const uint64_t unplaced = count ? elsewhere : 0;
		uint64_t doubt = flow->doubts.items[block];
		bool exposed = code->blocks[block].counter == RAW_SOURCE_NONE;

		each_in_range(spot, query_code_spots(code, block))
		{
			const uint64_t margin =
				count_add(doubt, exposed ? unplaced : 0);

			if (!margin || count > margin)
				flow->spots.items[spot] = count;
			else if (spot < flow->reached.items[block])
				flow->spots.items[spot] = MAX(count, 1);
			else
				flow->spots.items[spot] = QUERY_UNKNOWN;
			if (sites && code->spots[spot].kind == RAW_SPOT_CALL) {
				doubt = count_add(doubt,
						  sites[site++].unreturned);
				exposed = true;
			}
		}
	}
	return true;
}

void query_flow_release(struct query_flow *flow)
{
	free(flow->values.items);
	free(flow->arms.items);
	free(flow->spots.items);
	free(flow->doubts.items);
	free(flow->reached.items);
}
