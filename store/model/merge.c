/* Adding one profile to another. */
#include "store/model/profile.h"

#include <stdlib.h>

/* A sum keeps the placements of so many layouts, the latest used first. */
#define PLACEMENTS_KEPT 32

/* Cells that are neighbours in both profiles, and so add as one vector. */
struct cell_run {
	uint32_t from, to, length;
};

/* Where the nodes of one profile belong in a sum. */
struct placement {
	struct placement *next;
	struct profile_layout layout;
	ARRAY(uint32_t) functions, nodes;
	ARRAY(struct cell_run) runs;
};

static void free_placements(struct placement *first)
{
	for (struct placement *next; first; first = next) {
		next = first->next;
		free(first->functions.items);
		free(first->nodes.items);
		free(first->runs.items);
		free(first);
	}
}

void profile_forget_layouts(struct profile *profile)
{
	free_placements(profile->placements);
	profile->placements = NULL;
}

/*
 * Moves to the front of the sum's list the placement of a layout, or else an
 * empty one. NULL when memory is out.
 */
static struct placement *find_placement(struct profile *sum,
					struct profile_layout layout)
{
	struct placement **link = &sum->placements, *found;

	for (int i = 1; *link && i < PLACEMENTS_KEPT; i++) {
		if ((*link)->layout.key == layout.key)
			break;
		link = &(*link)->next;
	}
	found = *link ?: calloc(1, sizeof(*found));
	if (!found)
		return NULL;
	*link = found->next;
	found->next = sum->placements;
	if (!layout.key || found->layout.key != layout.key ||
	    found->layout.nodes != layout.nodes)
		found->functions.count = found->nodes.count =
			found->runs.count = 0;
	found->layout = layout;
	return sum->placements = found;
}

static bool place_functions(struct profile *sum, const struct profile *from,
			    struct placement *placement)
{
	uint32_t place = NO_INDEX;

	if (!array_reserve(&placement->functions, from->functions.count))
		return false;
	array_each(function, &from->functions) {
		place = profile_intern_function_at(sum, function, place + 1);
		if (place == NO_INDEX)
			return false;
		placement->functions.items[placement->functions.count++] =
			place;
	}
	return names_merge(&sum->names, &from->names);
}

/* Goes on up to node `end` of `from`, and starts a run of its own. */
static bool place_nodes(struct profile *sum, const struct profile *from,
			struct placement *placement, size_t end)
{
	const uint32_t *functions = placement->functions.items;
	size_t i = placement->nodes.count;
	struct cell_run run = { 0 };
	uint32_t *places, place;

	if (!array_reserve(&placement->nodes, end - i))
		return false;
	places = placement->nodes.items;
	for (place = i ? places[i - 1] : NO_INDEX; i < end; i++) {
		const struct node *node = &from->nodes.items[i];
		uint32_t cell;

		places[i] = place = profile_intern_like(
			sum, node,
			node->parent == NO_INDEX ? NO_INDEX
						 : places[node->parent],
			node_is_context(node) ? functions[node->target]
					      : node->target,
			place + 1);
		if (place == NO_INDEX)
			return false;
		cell = sum->nodes.items[place].cell;
		if (node->cell != run.from + run.length ||
		    cell != run.to + run.length) {
			if (run.length && !array_push(&placement->runs, run))
				return false;
			run = (struct cell_run){ node->cell, cell, 0 };
		}
		run.length += node_width(from, node);
	}
	placement->nodes.count = end;
	return !run.length || array_push(&placement->runs, run);
}

/* Returns whether any sum reached the ceiling. */
static bool add_cells(uint64_t *to, const uint64_t *from, size_t length,
		      uint64_t weight)
{
	bool saturated = false;

	if (weight == 1)
		return counts_add(to, from, length);
	for (size_t i = 0; i < length; i++) {
		const uint64_t count = count_times(from[i], weight);

		saturated |= counts_add(&to[i], &count, 1);
	}
	return saturated;
}

static bool merge_counts(struct profile *sum, const struct profile *from,
			 uint64_t weight)
{
	struct placement *placement = find_placement(sum, from->layout);
	size_t layout_runs;

	if (!placement ||
	    (!placement->functions.count &&
	     !place_functions(sum, from, placement)) ||
	    !place_nodes(sum, from, placement, from->layout.nodes))
		return false;
	layout_runs = placement->runs.count;
	if (!place_nodes(sum, from, placement, from->nodes.count))
		return false;
	array_each(run, &placement->runs)
		sum->stats.saturated |= add_cells(sum->cells.items + run->to,
						  from->cells.items + run->from,
						  run->length, weight);
	placement->nodes.count = from->layout.nodes;
	placement->runs.count = layout_runs;
	if (!from->layout.key) {
		sum->placements = placement->next;
		placement->next = NULL;
		free_placements(placement);
	}
	return true;
}

bool profile_adopt(struct profile *to, const struct profile *from)
{
	if (!from->nodes.count)
		return true;
	if (!array_reserve(&to->functions, from->functions.count) ||
	    !array_reserve(&to->nodes, from->nodes.count) ||
	    !array_reserve(&to->cells, from->cells.count) ||
	    !names_merge(&to->names, &from->names))
		return false;
	to->functions.count = from->functions.count;
	to->nodes.count = from->nodes.count;
	to->cells.count = from->cells.count;
	memcpy(to->functions.items, from->functions.items,
	       to->functions.count * sizeof(*to->functions.items));
	memcpy(to->nodes.items, from->nodes.items,
	       to->nodes.count * sizeof(*to->nodes.items));
	memset(to->cells.items, 0, to->cells.count * sizeof(uint64_t));
	return true;
}

enum ctxprof_status profile_merge(struct profile *profile,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err)
{
	struct stats stats = from->stats;

	if (profile->ends || profile->weights)
		profile_truncate(profile, profile->nodes.count);
	profile->layout = (struct profile_layout){ 0 };
	if (!merge_counts(profile, from, weight))
		return fail_nomem(err);
	array_each(table, &from->tables)
		if (!profile_add_table(profile, *table))
			return fail_nomem(err);
	stats.folded = count_times(stats.folded, weight);
	stats.spilled = count_times(stats.spilled, weight);
	stats_add(&profile->stats, &stats);
	return metadata_merge(&profile->metadata, from->metadata, weight, err);
}
