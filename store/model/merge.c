/* Adding one profile to another. */
#include "store/model/profile.h"

#include <stdlib.h>

struct merge {
	struct profile *to;
	const struct profile *from;
	uint64_t weight;

	/* So many nodes, and unless 0 all functions, have equal places. */
	size_t shared;
	uint32_t *functions; /* otherwise: where each of `from` is in `to` */
	uint32_t *nodes;     /* the same, for the nodes after the shared ones */
};

static inline void add_cells(const struct merge *merge, uint64_t *to,
			     const uint64_t *from, size_t length)
{
	bool saturated = false;

	if (merge->weight == 1) {
		saturated = counts_add(to, from, length);
	} else {
		for (size_t i = 0; i < length; i++) {
			const uint64_t count =
				count_times(from[i], merge->weight);

			saturated |= counts_add(&to[i], &count, 1);
		}
	}
	if (saturated)
		merge->to->stats.saturated = true;
}

static size_t layout_cells(const struct profile *profile)
{
	return profile->layout_nodes < profile->nodes.count
		       ? profile->nodes.items[profile->layout_nodes].cell
		       : profile->cells.count;
}

bool profile_adopt(struct profile *to, const struct profile *from)
{
	const size_t nodes =
		from->layout ? from->layout_nodes : from->nodes.count;
	const size_t cells =
		from->layout ? layout_cells(from) : from->cells.count;

	if (!nodes)
		return true;
	if (!array_reserve(&to->functions, from->functions.count) ||
	    !array_reserve(&to->nodes, nodes) ||
	    !array_reserve(&to->cells, cells) ||
	    !names_merge(&to->names, &from->names))
		return false;
	to->layout = from->layout;
	to->functions.count = from->functions.count;
	to->layout_nodes = from->layout ? nodes : 0;
	to->nodes.count = nodes;
	to->cells.count = cells;
	memcpy(to->functions.items, from->functions.items,
	       to->functions.count * sizeof(*to->functions.items));
	memcpy(to->nodes.items, from->nodes.items,
	       to->nodes.count * sizeof(*to->nodes.items));
	memset(to->cells.items, 0, to->cells.count * sizeof(uint64_t));
	return true;
}

static bool merge_functions(struct merge *merge)
{
	const struct profile *from = merge->from;
	uint32_t place = NO_INDEX;

	for (size_t i = 0; i < from->functions.count; i++) {
		merge->functions[i] = place = profile_intern_function_at(
			merge->to, &from->functions.items[i], place + 1);
		if (place == NO_INDEX)
			return false;
	}
	return true;
}

/* Nodes that are neighbours on both sides, whose cells add as one vector. */
struct model_run {
	const struct node *first, *last; /* in `from` */
	uint32_t shift; /* from their cells there to those in `to` */
};

static void add_run(const struct merge *merge, const struct model_run *run)
{
	const struct node *first = run->first, *last = run->last;

	if (first)
		add_cells(merge,
			  merge->to->cells.items + (first->cell + run->shift),
			  node_cells(merge->from, first),
			  last->cell + node_width(merge->from, last) -
				  first->cell);
}

static bool merge_nodes(struct merge *merge)
{
	const struct profile *from = merge->from;
	struct profile *to = merge->to;
	const size_t shared = merge->shared;
	const uint32_t *functions = shared ? NULL : merge->functions;
	uint32_t *places = merge->nodes, place = (uint32_t)shared - 1;
	struct model_run run = { 0 };

	for (size_t i = shared; i < from->nodes.count; i++) {
		const struct node *node = &from->nodes.items[i];
		const uint32_t next = place + 1;
		uint32_t parent = node->parent, shift;
		uint64_t target = node->target;

		if (parent != NO_INDEX && parent >= shared)
			parent = places[parent - shared];
		if (functions && node_is_context(node))
			target = functions[target];
		place = profile_intern_like(to, node, parent, target, next);
		if (place == NO_INDEX)
			return false;
		places[i - shared] = place;
		shift = to->nodes.items[place].cell - node->cell;
		if (place != next || shift != run.shift || !run.first) {
			add_run(merge, &run);
			run = (struct model_run){ .first = node,
						  .shift = shift };
		}
		run.last = node;
	}
	add_run(merge, &run);
	return true;
}

static bool merge_counts(struct merge *merge)
{
	const struct profile *from = merge->from;
	struct profile *to = merge->to;
	size_t functions = from->functions.count;
	bool done;

	if (from->layout && from->layout_nodes && !from->mixed) {
		if (!to->functions.count && !profile_adopt(to, from))
			return false;
		if (to->layout == from->layout &&
		    to->layout_nodes == from->layout_nodes &&
		    layout_cells(to) == layout_cells(from)) {
			merge->shared = from->layout_nodes;
			functions = 0;
			add_cells(merge, to->cells.items, from->cells.items,
				  layout_cells(from));
		}
	}
	to->mixed |= !merge->shared;
	merge->functions = reallocarray(
		NULL, functions + from->nodes.count - merge->shared + 1,
		sizeof(uint32_t));
	if (!merge->functions)
		return false;
	merge->nodes = merge->functions + functions;
	done = (merge->shared || (merge_functions(merge) &&
				  names_merge(&to->names, &from->names))) &&
	       merge_nodes(merge);
	free(merge->functions);
	return done;
}

enum ctxprof_status profile_merge(struct profile *profile,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err)
{
	struct merge merge = { .to = profile, .from = from, .weight = weight };
	struct stats stats = from->stats;

	if (profile->ends || profile->weights)
		profile_truncate(profile, profile->nodes.count);
	if (!merge_counts(&merge))
		return fail_nomem(err);
	array_each(table, &from->tables)
		if (!profile_add_table(profile, *table))
			return fail_nomem(err);
	stats.folded = count_times(stats.folded, weight);
	stats.spilled = count_times(stats.spilled, weight);
	stats_add(&profile->stats, &stats);
	if (!from->metadata)
		return CTXPROF_OK;
	return metadata_merge(&profile->metadata, from->metadata, weight, err);
}
