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

/* What a sum knows about one of its functions, to spare searches. */
struct merge_hint {
	uint32_t flat, cell; /* its flat context, or NO_INDEX */
	bool named;	     /* the sum has the name that no other beats */
};

struct merge_memo {
	struct placement *placements;
	ARRAY(struct merge_hint) hints; /* by function */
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

void profile_drop_memo(struct profile *profile)
{
	if (!profile->memo)
		return;
	free_placements(profile->memo->placements);
	free(profile->memo->hints.items);
	free(profile->memo);
	profile->memo = NULL;
}

/*
 * Moves to the front of the sum's list the placement of a layout, or else an
 * empty one. NULL when memory is out.
 */
static struct placement *find_placement(struct merge_memo *memo,
					struct profile_layout layout)
{
	struct placement **link = &memo->placements, *found;

	for (int i = 1; *link && i < PLACEMENTS_KEPT; i++) {
		if ((*link)->layout.key == layout.key)
			break;
		link = &(*link)->next;
	}
	found = *link ?: calloc(1, sizeof(*found));
	if (!found)
		return NULL;
	*link = found->next;
	found->next = memo->placements;
	if (!layout.key || found->layout.key != layout.key ||
	    found->layout.nodes != layout.nodes)
		found->functions.count = found->nodes.count =
			found->runs.count = 0;
	found->layout = layout;
	return memo->placements = found;
}

/* As names_prefetch(), for the functions that follow `next`. */
PREFETCHER prefetch_functions(const struct profile *sum,
			      const struct function *next)
{
	const uint32_t place = index_first(
		&sum->function_index, function_key(next + INDEX_AHEAD / 2));

	index_prefetch(&sum->function_index, function_key(next + INDEX_AHEAD));
	if (place != NO_INDEX)
		__builtin_prefetch(&sum->functions.items[place]);
}

static bool place_functions(struct profile *sum, const struct profile *from,
			    struct placement *placement)
{
	const struct function *functions = from->functions.items;
	const size_t count = from->functions.count;
	uint32_t place = NO_INDEX;
	bool scattered = false; /* the last one took a search */

	if (!array_reserve(&placement->functions, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint32_t guess = place + 1;

		if (scattered && i + INDEX_AHEAD < count)
			prefetch_functions(sum, &functions[i]);
		placement->functions.items[i] = place =
			profile_intern_function_at(sum, &functions[i], guess);
		scattered = place != guess || place + 1 == sum->functions.count;
		if (place == NO_INDEX)
			return false;
	}
	placement->functions.count = count;
	while (sum->memo->hints.count < sum->functions.count)
		if (!array_push(&sum->memo->hints,
				(struct merge_hint){ .flat = NO_INDEX }))
			return false;
	return true;
}

/* Readers list names in the order of their functions, as a rule. */
static bool place_names(struct profile *sum, const struct profile *from,
			const struct placement *placement)
{
	const struct function *functions = from->functions.items;
	const struct name *names = from->names.list.items;
	const size_t count = from->names.list.count;
	uint32_t place = NO_INDEX;
	size_t function = 0;

	if (!sum->names.list.count)
		return names_merge(&sum->names, &from->names);
	for (size_t i = 0; i < count; i++) {
		struct merge_hint *hint = NULL;

		for (; function < from->functions.count &&
		       functions[function].guid == names[i].guid;
		     function++)
			hint = &sum->memo->hints.items
					[placement->functions.items[function]];
		if (hint && hint->named)
			continue;
		if (i + INDEX_AHEAD < count)
			names_prefetch(&sum->names, names[i + INDEX_AHEAD].guid,
				       names[i + INDEX_AHEAD / 2].guid);
		place++;
		if (!names_set_at(&sum->names, names[i].guid,
				  name_text(&from->names, &names[i]), &place))
			return false;
		if (hint)
			hint->named = from->names.proven;
	}
	return true;
}

/*
 * Finds or adds a node of another profile, given its parent and target in the
 * sum, and gives its first cell. Functions from `first_new` on came with that
 * profile, so they have no context yet.
 */
static inline uint32_t place_node(struct profile *sum, struct node node,
				  size_t first_new, uint32_t guess,
				  uint32_t *cell)
{
	struct merge_hint *hint =
		node.kind == NODE_FLAT && node.parent == NO_INDEX
			? &sum->memo->hints.items[node.target]
			: NULL;
	uint32_t place;

	if (hint && hint->flat != NO_INDEX) {
		*cell = hint->cell;
		return hint->flat;
	}
	place = hint && node.target >= first_new
			? profile_append_node(sum, &node)
			: profile_intern_like(sum, &node, node.parent,
					      node.target, guess);
	if (place == NO_INDEX)
		return NO_INDEX;
	*cell = sum->nodes.items[place].cell;
	if (hint) {
		hint->flat = place;
		hint->cell = *cell;
	}
	return place;
}

/* Goes on up to node `end` of `from`, and starts a run of its own. */
static bool place_nodes(struct profile *sum, const struct profile *from,
			struct placement *placement, size_t end,
			size_t first_new)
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
		struct node ours = *node;
		uint32_t cell;

		if (node->parent != NO_INDEX)
			ours.parent = places[node->parent];
		if (node_is_context(node))
			ours.target = functions[node->target];
		places[i] = place =
			place_node(sum, ours, first_new, place + 1, &cell);
		if (place == NO_INDEX)
			return false;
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
	const size_t first_new = sum->functions.count;
	struct placement *placement;
	size_t layout_runs;

	if (!sum->memo && !(sum->memo = calloc(1, sizeof(*sum->memo))))
		return false;
	placement = find_placement(sum->memo, from->layout);
	if (!placement ||
	    (!placement->functions.count &&
	     !(place_functions(sum, from, placement) &&
	       place_names(sum, from, placement))) ||
	    !place_nodes(sum, from, placement, from->layout.nodes, first_new))
		return false;
	layout_runs = placement->runs.count;
	if (!place_nodes(sum, from, placement, from->nodes.count, first_new))
		return false;
	array_each(run, &placement->runs)
		sum->stats.saturated |= add_cells(sum->cells.items + run->to,
						  from->cells.items + run->from,
						  run->length, weight);
	placement->nodes.count = from->layout.nodes;
	placement->runs.count = layout_runs;
	if (!from->layout.key) {
		sum->memo->placements = placement->next;
		placement->next = NULL;
		free_placements(placement);
	}
	return true;
}

static enum ctxprof_status merge_rest(struct profile *profile,
				      const struct profile *from,
				      uint64_t weight,
				      struct ctxprof_error *err)
{
	struct stats stats = from->stats;

	array_each(table, &from->tables)
		if (!profile_add_table(profile, *table))
			return fail_nomem(err);
	stats.folded = count_times(stats.folded, weight);
	stats.spilled = count_times(stats.spilled, weight);
	stats_add(&profile->stats, &stats);
	return metadata_merge(&profile->metadata, from->metadata, weight, err);
}

enum ctxprof_status profile_adopt(struct profile *to,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err)
{
	if (!array_reserve(&to->functions, from->functions.count) ||
	    !array_reserve(&to->nodes, from->nodes.count) ||
	    !names_merge(&to->names, &from->names))
		return fail_nomem(err);
	to->functions.count = from->functions.count;
	to->nodes.count = from->nodes.count;
	if (to->functions.count)
		memcpy(to->functions.items, from->functions.items,
		       to->functions.count * sizeof(*to->functions.items));
	if (to->nodes.count)
		memcpy(to->nodes.items, from->nodes.items,
		       to->nodes.count * sizeof(*to->nodes.items));
	return merge_rest(to, from, weight, err);
}

enum ctxprof_status profile_merge(struct profile *profile,
				  const struct profile *from, uint64_t weight,
				  struct ctxprof_error *err)
{
	if (profile->ends || profile->weights)
		profile_truncate(profile, profile->nodes.count);
	profile->layout = (struct profile_layout){ 0 };
	if (!merge_counts(profile, from, weight))
		return fail_nomem(err);
	return merge_rest(profile, from, weight, err);
}
