#include "query/compare.h"

#include <math.h>
#include <stdlib.h>

static double lesser(double a, double b)
{
	return a < b ? a : b;
}

/* What turns a count into a percentage of `total`. */
static double scale_to(uint64_t total)
{
	return ctxprof_percent(1, total);
}

static uint64_t *cells_of(const struct ctxprof_profile *profile, size_t node)
{
	return ctxprof_node_cells(profile, &profile->nodes.items[node]);
}

/*
 * Two builds share a function's counters if their hashes agree or, where one is
 * unknown, if their lengths do.
 */
static bool comparable(const struct ctxprof_function *a,
		       const struct ctxprof_function *b, uint32_t kind)
{
	uint64_t first, second;
	const bool known = ctxprof_function_hash(a, kind, &first) &&
			   ctxprof_function_hash(b, kind, &second);

	return a->counters == b->counters && (!known || first == second);
}

/* The functions of both sides that have one GUID are chained together. */
struct pairing {
	struct ctxprof_comparison *comparison;
	struct ctxprof_index index;    /* over comparison->all */
	CTXPROF_ARRAY(uint32_t) first; /* by mover: a base function, or none */
	uint32_t latest;	       /* the mover last found */
	uint32_t *next;		       /* by base function */
	uint32_t *partners; /* by test function: a base function, or none */
};

static uint64_t hash_mover(const void *movers, size_t position)
{
	return ctxprof_mix(
		((const struct ctxprof_mover *)movers)[position].guid, 0);
}

static uint32_t intern_mover(struct pairing *pairing, uint64_t guid)
{
	struct ctxprof_comparison *comparison = pairing->comparison;
	const struct ctxprof_mover mover = { .guid = guid };

	/* Two series of one build list their functions in the same order. */
	if (pairing->latest + 1 < comparison->all.count &&
	    comparison->all.items[pairing->latest + 1].guid == guid)
		return pairing->latest + 1;
	if (!ctxprof_index_update(&pairing->index, comparison->all.items,
				  comparison->all.count, hash_mover))
		return CTXPROF_NONE;
	ctxprof_index_probe(slot, &pairing->index, ctxprof_mix(guid, 0))
		if (comparison->all.items[*slot].guid == guid)
			return *slot;
	if (!ctxprof_array_push(&pairing->first, CTXPROF_NONE) ||
	    !ctxprof_array_push(&comparison->all, mover))
		return CTXPROF_NONE;
	return (uint32_t)comparison->all.count - 1;
}

/* Takes the base function that `function` compares with off its chain. */
static uint32_t take_partner(struct pairing *pairing, uint32_t *chain,
			     const struct ctxprof_function *function)
{
	const struct ctxprof_profile *base =
		pairing->comparison->profiles[CTXPROF_BASE];

	for (; *chain != CTXPROF_NONE; chain = &pairing->next[*chain]) {
		const uint32_t partner = *chain;

		if (comparable(&base->functions.items[partner], function,
			       base->series.kind)) {
			*chain = pairing->next[partner];
			return partner;
		}
	}
	return CTXPROF_NONE;
}

static bool pair_side(struct pairing *pairing, enum ctxprof_side side)
{
	struct ctxprof_comparison *comparison = pairing->comparison;
	const struct ctxprof_profile *profile = comparison->profiles[side];

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct ctxprof_function *function =
			&profile->functions.items[i];
		const uint64_t sum =
			comparison->summaries[side].functions[i].sum;
		uint32_t mover, *chain;
		uint64_t *sums;

		if (side == CTXPROF_TEST)
			pairing->partners[i] = CTXPROF_NONE;
		if (!sum)
			continue;
		mover = pairing->latest = intern_mover(pairing, function->guid);
		if (mover == CTXPROF_NONE)
			return false;
		sums = comparison->all.items[mover].sums;
		comparison->functions[side] += !sums[side];
		sums[side] = ctxprof_count_add(sums[side], sum);
		chain = &pairing->first.items[mover];
		if (side == CTXPROF_TEST) {
			pairing->partners[i] =
				take_partner(pairing, chain, function);
		} else {
			pairing->next[i] = *chain;
			*chain = i;
		}
	}
	return true;
}

static void overlap_counters(const struct pairing *pairing)
{
	struct ctxprof_comparison *comparison = pairing->comparison;
	const struct ctxprof_profile *profile =
		comparison->profiles[CTXPROF_TEST];
	const struct ctxprof_summary *base =
		&comparison->summaries[CTXPROF_BASE];
	const struct ctxprof_summary *test =
		&comparison->summaries[CTXPROF_TEST];
	const double base_scale = scale_to(base->sum);
	const double test_scale = scale_to(test->sum);

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint32_t partner = pairing->partners[i];
		const uint64_t *before, *after = test->functions[i].counters;
		double overlap = 0;

		if (partner == CTXPROF_NONE)
			continue;
		before = base->functions[partner].counters;
		for (size_t j = 0; j < profile->functions.items[i].counters;
		     j++)
			overlap += lesser((double)before[j] * base_scale,
					  (double)after[j] * test_scale);
		comparison->overlap += overlap;
	}
}

/* Which of the value kinds a node is, or CTXPROF_VALUE_KINDS or more. */
static uint32_t value_kind(const struct ctxprof_node *node)
{
	return node->kind - CTXPROF_NODE_VALUE_CALL;
}

static void sum_values(const struct ctxprof_profile *profile,
		       uint64_t totals[CTXPROF_VALUE_KINDS])
{
	ctxprof_array_each(node, &profile->nodes)
		if (value_kind(node) < CTXPROF_VALUE_KINDS)
			ctxprof_counts_add(&totals[value_kind(node)],
					   ctxprof_node_cells(profile, node),
					   1);
}

/* The values of the base, each below the number of its function. */
struct values {
	struct ctxprof_profile table;
	uint64_t totals[CTXPROF_SIDES][CTXPROF_VALUE_KINDS];
};

/* The base's values fill the table, and the test's are then held against it. */
static bool pair_values(const struct pairing *pairing, struct values *values,
			enum ctxprof_side side)
{
	struct ctxprof_comparison *comparison = pairing->comparison;
	const struct ctxprof_profile *profile = comparison->profiles[side];

	ctxprof_array_each(node, &profile->nodes) {
		const uint32_t kind = value_kind(node);
		struct ctxprof_node key = *node;
		uint64_t count, *before;
		uint32_t found;

		if (kind >= CTXPROF_VALUE_KINDS)
			continue;
		key.parent =
			(uint32_t)profile->nodes.items[node->parent].target;
		if (side == CTXPROF_TEST)
			key.parent = pairing->partners[key.parent];
		found = ctxprof_profile_intern_node(&values->table, &key);
		if (found == CTXPROF_NONE)
			return false;
		count = *ctxprof_node_cells(profile, node);
		before = cells_of(&values->table, found);
		if (side == CTXPROF_BASE)
			*before = count;
		else
			comparison->value_overlaps[kind] += lesser(
				ctxprof_percent(
					*before,
					values->totals[CTXPROF_BASE][kind]),
				ctxprof_percent(
					count,
					values->totals[CTXPROF_TEST][kind]));
	}
	return true;
}

static bool overlap_values(const struct pairing *pairing)
{
	struct ctxprof_comparison *comparison = pairing->comparison;
	struct values values = { 0 };
	bool any = false, paired;

	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
		sum_values(comparison->profiles[side], values.totals[side]);
	for (size_t kind = 0; kind < CTXPROF_VALUE_KINDS; kind++)
		if (values.totals[CTXPROF_BASE][kind] ||
		    values.totals[CTXPROF_TEST][kind])
			any = true;
		else
			comparison->value_overlaps[kind] = -1;
	paired = !any || (pair_values(pairing, &values, CTXPROF_BASE) &&
			  pair_values(pairing, &values, CTXPROF_TEST));
	ctxprof_profile_release(&values.table);
	return paired;
}

static bool compare_functions(struct ctxprof_comparison *comparison)
{
	const struct ctxprof_profile *const *profiles = comparison->profiles;
	const size_t count = profiles[CTXPROF_BASE]->functions.count;
	struct pairing pairing = {
		.comparison = comparison,
		.next = calloc(count + 1, sizeof(uint32_t)),
		.partners = calloc(profiles[CTXPROF_TEST]->functions.count + 1,
				   sizeof(uint32_t)),
	};
	const bool compared = pairing.next && pairing.partners &&
			      ctxprof_index_reserve(&pairing.index, count) &&
			      ctxprof_array_reserve(&comparison->all, count) &&
			      ctxprof_array_reserve(&pairing.first, count) &&
			      pair_side(&pairing, CTXPROF_BASE) &&
			      pair_side(&pairing, CTXPROF_TEST) &&
			      overlap_values(&pairing);

	if (compared)
		overlap_counters(&pairing);
	ctxprof_index_release(&pairing.index);
	free(pairing.first.items);
	free(pairing.next);
	free(pairing.partners);
	return compared;
}

static void rank_movers(struct ctxprof_comparison *comparison)
{
	for (size_t i = 0; i < comparison->all.count; i++) {
		const struct ctxprof_mover *mover = &comparison->all.items[i];
		const uint64_t key = ctxprof_percent_key(
			fabs(ctxprof_share_of(comparison, CTXPROF_TEST,
					      mover->sums[CTXPROF_TEST]) -
			     ctxprof_share_of(comparison, CTXPROF_BASE,
					      mover->sums[CTXPROF_BASE])));

		if (key)
			ctxprof_ranking_offer(&comparison->movers, key,
					      ~mover->guid, i);
	}
}

/* Adds a side's contexts to `paths`, where each has a cell for either side. */
static bool add_paths(struct ctxprof_profile *paths,
		      const struct ctxprof_profile *profile,
		      enum ctxprof_side side)
{
	uint32_t *places = calloc(profile->nodes.count + 1, sizeof(*places));
	bool added = places;

	for (size_t i = 0; added && i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];
		const struct ctxprof_function function = {
			.guid = ctxprof_node_guid(profile, node),
			.counters = CTXPROF_SIDES,
		};
		uint64_t sums[CTXPROF_SIDES] = { 0 };
		struct ctxprof_node step = *node;

		if (!ctxprof_node_is_context(node))
			continue;
		if (node->parent != CTXPROF_NONE)
			step.parent = places[node->parent];
		step.target = ctxprof_profile_intern_function(paths, &function);
		sums[side] = ctxprof_node_sum(profile, node);
		added = step.target != CTXPROF_NONE &&
			(places[i] = ctxprof_profile_count(
				 paths, &step, sums)) != CTXPROF_NONE;
	}
	free(places);
	return added;
}

static bool compare_contexts(struct ctxprof_comparison *comparison)
{
	struct ctxprof_profile *paths = &comparison->paths;

	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
		if (!add_paths(paths, comparison->profiles[side], side))
			return false;
	for (size_t i = 0; i < paths->nodes.count; i++)
		comparison->context_overlap += lesser(
			ctxprof_share_of(comparison, CTXPROF_BASE,
					 cells_of(paths, i)[CTXPROF_BASE]),
			ctxprof_share_of(comparison, CTXPROF_TEST,
					 cells_of(paths, i)[CTXPROF_TEST]));

	/* From here on the cells are the weights of whole subtrees. */
	for (size_t i = paths->nodes.count; i--;)
		if (paths->nodes.items[i].parent != CTXPROF_NONE)
			ctxprof_counts_add(
				cells_of(paths, paths->nodes.items[i].parent),
				cells_of(paths, i), CTXPROF_SIDES);
	for (size_t i = 0; i < paths->nodes.count; i++) {
		const uint32_t parent = paths->nodes.items[i].parent;
		const uint64_t *weights = cells_of(paths, i);

		for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
			if (weights[side] && !weights[!side] &&
			    (parent == CTXPROF_NONE ||
			     cells_of(paths, parent)[!side]))
				ctxprof_ranking_offer(&comparison->only[side],
						      weights[side], 0, i);
	}
	return true;
}

enum ctxprof_status ctxprof_compare(struct ctxprof_comparison *comparison,
				    struct ctxprof_error *err)
{
	comparison->movers.limit = comparison->limit;
	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
		comparison->only[side].limit = comparison->limit;
	if (!compare_functions(comparison))
		return ctxprof_fail_nomem(err);
	rank_movers(comparison);
	if (!(comparison->profiles[CTXPROF_BASE]->series.kind &
	      CTXPROF_KIND_CONTEXTUAL))
		comparison->context_overlap = -1;
	else if (!compare_contexts(comparison))
		return ctxprof_fail_nomem(err);
	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++)
		CTXPROF_TRY(
			ctxprof_ranking_finish(&comparison->only[side], err));
	return ctxprof_ranking_finish(&comparison->movers, err);
}

void ctxprof_comparison_release(struct ctxprof_comparison *comparison)
{
	for (enum ctxprof_side side = 0; side < CTXPROF_SIDES; side++) {
		ctxprof_summary_release(&comparison->summaries[side]);
		free(comparison->only[side].list.items);
	}
	ctxprof_profile_release(&comparison->paths);
	free(comparison->all.items);
	free(comparison->movers.list.items);
}
