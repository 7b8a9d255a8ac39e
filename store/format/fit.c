/* What a contextual profile gives up on its way to clang. */
#include "store/format/contextual.h"
#include "store/model/walk.h"

#include <stdlib.h>

struct shape {
	uint64_t entries;
	bool is_root;
	uint32_t stand_in; /* the function to write it as, or NO_INDEX */
};

/* Makes the entries of a root that were recorded stand for all. */
struct scale {
	uint64_t recorded, total;
};

static uint64_t all_entries(const struct format_fit *fit,
			    const struct walk *root)
{
	const struct keyed *tally =
		keys_find(&fit->entries, root->node->target);
	const uint64_t recorded = *walk_cells(root);

	return tally && tally->value > recorded ? tally->value : recorded;
}

uint64_t format_fit_total(const struct format_fit *fit, const struct walk *root)
{
	/* A total of 0 would wipe out a root still in its first call. */
	return fit->totals == FORMAT_TOTALS_STORED ? all_entries(fit, root) ?: 1
						   : 1;
}

static enum ctxprof_status list_entries(const struct tape *tape,
					struct format_fit *fit,
					struct ctxprof_error *err)
{
	struct walk walk;
	bool fine = true;

	fit->entries.count = 0;
	if (!tape_may_have(tape, NODE_ROOT_ENTRIES))
		return CTXPROF_OK;
	walk_start(&walk, tape, 0, 0);
	while (fine && walk_next(&walk))
		if (walk.node->kind == NODE_ROOT_ENTRIES)
			fine = array_push(
				&fit->entries,
				(struct keyed){ walk.path.nodes.items->target,
						*walk_cells(&walk) });
	return walk_end(&walk, fine, err);
}

static struct scale scale_of(const struct format_fit *fit,
			     const struct walk *top)
{
	const uint64_t recorded = *walk_cells(top);

	if (fit->totals != FORMAT_TOTALS_TRUE || top->node->kind != NODE_ROOT ||
	    !recorded)
		return (struct scale){ 1, 1 };
	return (struct scale){ recorded, all_entries(fit, top) };
}

/* To the nearest count. */
static uint64_t scaled(uint64_t count, struct scale scale)
{
	__uint128_t result;

	if (scale.total == scale.recorded)
		return count;
	result = ((__uint128_t)count * scale.total + scale.recorded / 2) /
		 scale.recorded;
	return result < COUNT_MAX ? (uint64_t)result : COUNT_MAX;
}

static bool agree(const struct function *a, const struct function *b)
{
	return a->counters == b->counters &&
	       !(a->hashed && b->hashed && a->hash != b->hash);
}

/* Chooses among the shapes of one GUID, which go from `first` to `end`. */
static void choose_shape(const struct function *functions, struct shape *shapes,
			 uint32_t first, uint32_t end, struct format_fit *fit)
{
	uint32_t best = first;
	bool conflict = false;

	for (uint32_t i = first; i < end; i++)
		if (shapes[i].is_root == shapes[best].is_root
			    ? shapes[i].entries >= shapes[best].entries
			    : shapes[i].is_root)
			best = i;
	for (uint32_t i = first; i < end; i++) {
		shapes[i].stand_in = best;
		if (agree(&functions[i], &functions[best]))
			continue;
		shapes[i].stand_in = NO_INDEX;
		fit->dropped_entries =
			count_add(fit->dropped_entries, shapes[i].entries);
		conflict = true;
	}
	if (conflict && !fit->conflicts++)
		fit->first_conflict = functions[first].guid;
}

static void choose_shapes(const struct profile *profile, struct shape *shapes,
			  struct format_fit *fit)
{
	const struct function *functions = profile->functions.items;
	const uint32_t count = (uint32_t)profile->functions.count;

	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       functions[end].guid == functions[first].guid)
			end++;
		choose_shape(functions, shapes, first, end, fit);
	}
}

static bool is_too_deep(uint32_t depth)
{
	return depth >= FORMAT_CLANG_DEPTH;
}

/* Whether it is known without a walk that every context can stay as it is. */
static bool surely_fits(const struct tape *tape, const struct format_fit *fit)
{
	const struct function *functions = tape->profile.functions.items;

	for (size_t i = 1; i < tape->profile.functions.count; i++)
		if (functions[i - 1].guid == functions[i].guid)
			return false;
	return !fit->entries.count && !tape_may_have(tape, NODE_UNHANDLED) &&
	       !is_too_deep(tape->depth);
}

/* Chooses the shapes, and tells whether every context can stay as it is. */
static enum ctxprof_status survey(const struct tape *tape, struct shape *shapes,
				  struct format_fit *fit, bool *fits,
				  struct ctxprof_error *err)
{
	struct scale scale = { 1, 1 };
	struct walk walk;

	*fits = true;
	walk_start(&walk, tape, 0, 0);
	while (walk_next(&walk)) {
		const struct node *node = walk.node;
		struct shape *shape;

		if (!node_is_context(node))
			continue;
		if (!walk.depth)
			scale = scale_of(fit, &walk);
		shape = &shapes[node->target];
		shape->is_root |= node->kind == NODE_ROOT;
		shape->entries = count_add(shape->entries,
					   scaled(*walk_cells(&walk), scale));
		fit->too_deep += is_too_deep(walk.depth);
		*fits &= scale.total == scale.recorded &&
			 !(walk.depth && node[-1].kind == NODE_UNHANDLED);
	}
	TRY(walk_end(&walk, true, err));
	choose_shapes(&tape->profile, shapes, fit);
	for (uint32_t i = 0; i < tape->profile.functions.count; i++)
		*fits &= shapes[i].stand_in == i;
	*fits &= !fit->too_deep;
	return CTXPROF_OK;
}

/* Moves a context up to `root` or, if that was left out, among the flat. */
static void hoist(struct node *node, uint32_t root)
{
	node->parent = root;
	node->site = 0;
	node->kind = root == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;
}

/* `fitted` holds the copy of each context whose children may stay. */
static bool copy_node(struct tape *fitted, const struct walk *walk,
		      const struct shape *shapes, struct scale scale)
{
	const uint32_t width = walk->width;
	struct profile *batch = &fitted->profile;
	struct node node = *walk->node;
	uint32_t place;

	node.parent = tape_held(fitted, node.parent);
	if (node_is_context(&node))
		node.target = shapes[node.target].stand_in;
	if (node_is_context(&node)
		    ? node.target == NO_INDEX
		    : node.kind != NODE_ROOT_ENTRIES || node.parent == NO_INDEX)
		return tape_hold(fitted, walk->depth, NO_INDEX);
	if (walk->depth &&
	    (node.parent == NO_INDEX || is_too_deep(walk->depth)))
		hoist(&node, tape_held(fitted, 0));
	place = profile_append(batch, &node, walk_cells(walk), width);
	if (place == NO_INDEX)
		return false;
	for (size_t i = batch->cells.count - width;
	     node_is_context(&node) && i < batch->cells.count; i++)
		batch->cells.items[i] = scaled(batch->cells.items[i], scale);
	return tape_hold(fitted, walk->depth,
			 node.kind == NODE_UNHANDLED || node.kind == NODE_FLAT
				 ? NO_INDEX
				 : place);
}

static enum ctxprof_status rearrange(struct tape *tape,
				     const struct shape *shapes,
				     struct format_fit *fit,
				     struct ctxprof_error *err)
{
	struct scale scale = { 1, 1 };
	struct tape fitted = { .in_memory = tape->in_memory };
	enum ctxprof_status status;
	struct walk walk;
	bool fine = true;

	array_each(function, &tape->profile.functions)
		fine = fine && array_push(&fitted.profile.functions, *function);
	walk_start(&walk, tape, 0, 0);
	while (fine && walk_next(&walk)) {
		if (!walk.depth)
			scale = scale_of(fit, &walk);
		fine = copy_node(&fitted, &walk, shapes, scale);
	}
	status = walk_end(&walk, true, err)
			 ?: tape_replace(tape, &fitted, fine, err);
	tape_release(&fitted);
	if (status || fit->totals == FORMAT_TOTALS_TRUE)
		return status;
	return list_entries(tape, fit, err);
}

static enum ctxprof_status check_counted(const struct tape *tape,
					 struct ctxprof_error *err)
{
	if (tape_sum(tape))
		return CTXPROF_OK;
	return fail(err, CTXPROF_NOT_FOUND,
		    "nothing was counted, and an empty "
		    "profile makes every function cold");
}

enum ctxprof_status format_fit(struct tape *tape, struct format_fit *fit,
			       struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct shape *shapes;
	bool fits;

	TRY(list_entries(tape, fit, err));
	if (surely_fits(tape, fit))
		return check_counted(tape, err);
	shapes = calloc(tape->profile.functions.count + 1, sizeof(*shapes));
	if (!shapes)
		return fail_nomem(err);
	status = survey(tape, shapes, fit, &fits, err);
	if (!status && !fits)
		status = rearrange(tape, shapes, fit, err);
	free(shapes);
	return status ?: check_counted(tape, err);
}

void format_fit_release(struct format_fit *fit)
{
	free(fit->entries.items);
}
