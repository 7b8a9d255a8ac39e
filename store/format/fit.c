/* What a contextual profile gives up on its way to clang. */
#include "store/format/contextual.h"

#include <stdlib.h>

struct shape {
	uint64_t entries;
	bool is_root;
	uint32_t stand_in; /* the function to write it as, or NO_INDEX */
};

/* What became of a context. */
struct fate {
	uint32_t position; /* NO_INDEX unless its children may stay */
	uint32_t depth;	   /* before the change; 1 for a root */
};

static uint64_t *cells_at(const struct profile *profile, uint32_t node)
{
	return node_cells(profile, &profile->nodes.items[node]);
}

static uint64_t all_entries(const struct profile *profile, uint32_t root)
{
	/* The tally sorts last. */
	const uint32_t last = profile->ends[root] - 1;
	const uint64_t recorded = *cells_at(profile, root);

	if (profile->nodes.items[last].kind == NODE_ROOT_ENTRIES &&
	    *cells_at(profile, last) > recorded)
		return *cells_at(profile, last);
	return recorded;
}

uint64_t format_fit_total(const struct format_fit *fit,
			  const struct profile *profile, uint32_t root)
{
	/* A total of 0 would wipe out a root still in its first call. */
	return fit->totals == FORMAT_TOTALS_STORED
		       ? all_entries(profile, root) ?: 1
		       : 1;
}

/* Makes the entries that were recorded stand for all, to the nearest count. */
static void scale_tree(struct profile *profile, uint32_t root)
{
	const uint64_t recorded = *cells_at(profile, root);
	const uint64_t total = all_entries(profile, root);
	const uint64_t *end;

	if (!recorded || total == recorded)
		return;
	end = cells_at(profile, profile->ends[root] - 1);
	for (uint64_t *cell = cells_at(profile, root); cell < end; cell++) {
		const __uint128_t scaled =
			((__uint128_t)*cell * total + recorded / 2) / recorded;

		profile->stats.saturated |= scaled >= COUNT_MAX;
		*cell = scaled < COUNT_MAX ? (uint64_t)scaled : COUNT_MAX;
	}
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

	array_each(node, &profile->nodes) {
		if (!node_is_context(node))
			continue;
		shapes[node->target].is_root |= node->kind == NODE_ROOT;
		shapes[node->target].entries =
			count_add(shapes[node->target].entries,
				  *node_cells(profile, node));
	}
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       functions[end].guid == functions[first].guid)
			end++;
		choose_shape(functions, shapes, first, end, fit);
	}
}

static bool is_too_deep(const struct fate *fate)
{
	return fate->depth > FORMAT_CLANG_DEPTH;
}

/* Whether every context can stay as it is. Fills in the depths. */
static bool survey(const struct profile *profile, const struct shape *shapes,
		   struct fate *fates, struct format_fit *fit)
{
	const struct node *nodes = profile->nodes.items;
	bool fits = true;

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const uint32_t parent = nodes[i].parent;

		if (!node_is_context(&nodes[i]))
			continue;
		fits &= shapes[nodes[i].target].stand_in == nodes[i].target;
		fates[i].depth = 1;
		if (parent == NO_INDEX)
			continue;
		fates[i].depth += fates[parent].depth;
		fits &= nodes[parent].kind != NODE_UNHANDLED;
		fit->too_deep += is_too_deep(&fates[i]);
	}
	return fits && !fit->too_deep;
}

/* Moves a context up to `root` or, if that was left out, among the flat. */
static void hoist(struct node *node, uint32_t root)
{
	node->parent = root;
	node->site = 0;
	node->kind = root == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;
}

/* Rewrites the nodes in place. Their cells stay, for sorting to collect. */
static void rearrange(struct profile *profile, const struct shape *shapes,
		      struct fate *fates)
{
	uint32_t count = 0, root = NO_INDEX;

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.items[i];

		fates[i].position = NO_INDEX;
		if (node.parent == NO_INDEX)
			root = NO_INDEX;
		if (node_is_context(&node)) {
			node.target = shapes[node.target].stand_in;
			if (node.target == NO_INDEX)
				continue;
		} else if (node.kind != NODE_ROOT_ENTRIES || root == NO_INDEX) {
			continue;
		}
		if (node.parent == NO_INDEX)
			root = count;
		else if ((node.parent = fates[node.parent].position) ==
				 NO_INDEX ||
			 is_too_deep(&fates[i]))
			hoist(&node, root);
		if (node.kind != NODE_UNHANDLED && node.kind != NODE_FLAT)
			fates[i].position = count;
		profile->nodes.items[count++] = node;
	}
	profile->nodes.count = count;
}

static bool counts_anything(const struct profile *profile)
{
	array_each(node, &profile->nodes)
		if (node_is_context(node) &&
		    counts_sum(node_cells(profile, node),
			       node_width(profile, node)))
			return true;
	return false;
}

enum ctxprof_status format_fit(struct profile *profile, struct format_fit *fit,
			       struct ctxprof_error *err)
{
	struct shape *shapes =
		calloc(profile->functions.count + 1, sizeof(*shapes));
	struct fate *fates = calloc(profile->nodes.count + 1, sizeof(*fates));
	enum ctxprof_status status = CTXPROF_OK;

	*fit = (struct format_fit){ .totals = fit->totals };
	if (!shapes || !fates) {
		status = fail_nomem(err);
		goto done;
	}
	if (fit->totals == FORMAT_TOTALS_TRUE)
		each_child(root, profile, NO_INDEX)
			scale_tree(profile, root);
	choose_shapes(profile, shapes, fit);
	if (!survey(profile, shapes, fates, fit)) {
		rearrange(profile, shapes, fates);
		free(profile->weights);
		profile->weights = NULL;
		status = profile_sort(profile, err);
	}
	if (!status && !counts_anything(profile))
		status = fail(err, CTXPROF_NOT_FOUND,
			      "nothing was counted, and an empty "
			      "profile makes every function cold");
done:
	free(fates);
	free(shapes);
	return status;
}
