#include "query/compare.h"

#include "base/parallel.h"
#include "store/model/calls.h"

#include <stdlib.h>

static double lesser(double a, double b)
{
	return a < b ? a : b;
}

/* What turns a count into a percentage of `total`. */
static double scale_to(uint64_t total)
{
	return query_percent(1, total);
}

static uint64_t *cells_of(const struct profile *profile, size_t node)
{
	return node_cells(profile, &profile->nodes.items[node]);
}

/*
 * Two builds share a function's counters if their hashes agree or, where one is
 * unknown, if their lengths do.
 */
static bool comparable(const struct function *a, const struct function *b,
		       uint32_t kind)
{
	uint64_t first, second;
	const bool known = function_hash(a, kind, &first) &&
			   function_hash(b, kind, &second);

	return a->counters == b->counters && (!known || first == second);
}

/* The functions of both sides that have one GUID are chained together. */
struct pairing {
	struct query_comparison *comparison;
	struct hash_index index; /* over comparison->all */
	ARRAY(uint32_t) first;	 /* by mover: a base function, or none */
	uint32_t latest;	 /* the mover last found */
	uint32_t *next;		 /* by base function */
	uint32_t *movers;	 /* by test function that ran */
	uint32_t *partners; /* by test function: a base function, or none */
};

static uint64_t hash_mover(const void *movers, size_t position)
{
	return hash_mix(((const struct query_mover *)movers)[position].guid, 0);
}

static uint32_t intern_mover(struct pairing *pairing, uint64_t guid)
{
	struct query_comparison *comparison = pairing->comparison;
	const struct query_mover mover = { .guid = guid };

	/* Two series of one build list their functions in the same order. */
	if (pairing->latest + 1 < comparison->all.count &&
	    comparison->all.items[pairing->latest + 1].guid == guid)
		return pairing->latest + 1;
	if (!index_update(&pairing->index, comparison->all.items,
			  comparison->all.count, hash_mover))
		return NO_INDEX;
	index_probe(slot, &pairing->index, hash_mix(guid, 0))
		if (comparison->all.items[*slot].guid == guid)
			return *slot;
	if (!array_push(&pairing->first, NO_INDEX) ||
	    !array_push(&comparison->all, mover))
		return NO_INDEX;
	return (uint32_t)comparison->all.count - 1;
}

/* Takes the base function that `function` compares with off its chain. */
static uint32_t take_partner(struct pairing *pairing, uint32_t *chain,
			     const struct function *function)
{
	const struct profile *base = pairing->comparison->profiles[QUERY_BASE];

	for (; *chain != NO_INDEX; chain = &pairing->next[*chain]) {
		const uint32_t partner = *chain;

		if (comparable(&base->functions.items[partner], function,
			       base->series.kind)) {
			*chain = pairing->next[partner];
			return partner;
		}
	}
	return NO_INDEX;
}

static bool pair_side(struct pairing *pairing, enum query_side side)
{
	struct query_comparison *comparison = pairing->comparison;
	const struct profile *profile = comparison->profiles[side];

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		const uint64_t sum =
			comparison->summaries[side].functions[i].sum;
		uint32_t mover, *chain;
		uint64_t *sums;

		if (side == QUERY_TEST)
			pairing->partners[i] = NO_INDEX;
		if (!sum)
			continue;
		mover = pairing->latest = intern_mover(pairing, function->guid);
		if (mover == NO_INDEX)
			return false;
		sums = comparison->all.items[mover].sums;
		comparison->functions[side] += !sums[side];
		sums[side] = count_add(sums[side], sum);
		chain = &pairing->first.items[mover];
		if (side == QUERY_TEST) {
			pairing->movers[i] = mover;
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
	struct query_comparison *comparison = pairing->comparison;
	const struct profile *profile = comparison->profiles[QUERY_TEST];
	const struct query_summary *base = &comparison->summaries[QUERY_BASE];
	const struct query_summary *test = &comparison->summaries[QUERY_TEST];
	const double base_scale = scale_to(base->sum);
	const double test_scale = scale_to(test->sum);

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint32_t partner = pairing->partners[i];
		const uint64_t *before, *after = test->functions[i].counters;
		double overlap = 0;

		if (partner == NO_INDEX)
			continue;
		before = base->functions[partner].counters;
		for (size_t j = 0; j < profile->functions.items[i].counters;
		     j++)
			overlap += lesser((double)before[j] * base_scale,
					  (double)after[j] * test_scale);
		comparison->overlap += overlap;
		comparison->all.items[pairing->movers[i]].overlap += overlap;
	}
}

/* Which of the value kinds a node is, or VALUE_KINDS or more. */
static uint32_t value_kind(const struct node *node)
{
	return node->kind - NODE_VALUE_CALL;
}

static void sum_values(const struct profile *profile,
		       uint64_t totals[VALUE_KINDS])
{
	array_each(node, &profile->nodes)
		if (value_kind(node) < VALUE_KINDS)
			counts_add(&totals[value_kind(node)],
				   node_cells(profile, node), 1);
}

/* The values of the base, each below the number of its function. */
struct values {
	struct profile table;
	uint64_t totals[QUERY_SIDES][VALUE_KINDS];
};

/* The base's values fill the table, and the test's are then held against it. */
static bool pair_values(const struct pairing *pairing, struct values *values,
			enum query_side side)
{
	struct query_comparison *comparison = pairing->comparison;
	const struct profile *profile = comparison->profiles[side];

	array_each(node, &profile->nodes) {
		const uint32_t kind = value_kind(node);
		struct node key = *node;
		uint64_t count, *before;
		uint32_t found;

		if (kind >= VALUE_KINDS)
			continue;
		key.parent =
			(uint32_t)profile->nodes.items[node->parent].target;
		if (side == QUERY_TEST)
			key.parent = pairing->partners[key.parent];
		found = profile_intern_node(&values->table, &key);
		if (found == NO_INDEX)
			return false;
		count = *node_cells(profile, node);
		before = cells_of(&values->table, found);
		if (side == QUERY_BASE)
			*before = count;
		else
			comparison->value_overlaps[kind] += lesser(
				query_percent(*before,
					      values->totals[QUERY_BASE][kind]),
				query_percent(
					count,
					values->totals[QUERY_TEST][kind]));
	}
	return true;
}

static bool overlap_values(const struct pairing *pairing)
{
	struct query_comparison *comparison = pairing->comparison;
	struct values values = { 0 };
	bool any = false, paired;

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		sum_values(comparison->profiles[side], values.totals[side]);
	for (size_t kind = 0; kind < VALUE_KINDS; kind++)
		if (values.totals[QUERY_BASE][kind] ||
		    values.totals[QUERY_TEST][kind])
			any = true;
		else
			comparison->value_overlaps[kind] = -1;
	paired = !any || (pair_values(pairing, &values, QUERY_BASE) &&
			  pair_values(pairing, &values, QUERY_TEST));
	profile_release(&values.table);
	return paired;
}

static bool compare_functions(struct query_comparison *comparison)
{
	const struct profile *const *profiles = comparison->profiles;
	const size_t count = profiles[QUERY_BASE]->functions.count;
	struct pairing pairing = {
		.comparison = comparison,
		.next = calloc(count + 1, sizeof(uint32_t)),
		.movers = calloc(profiles[QUERY_TEST]->functions.count + 1,
				 sizeof(uint32_t)),
		.partners = calloc(profiles[QUERY_TEST]->functions.count + 1,
				   sizeof(uint32_t)),
	};
	const bool compared =
		pairing.next && pairing.movers && pairing.partners &&
		index_reserve(&pairing.index, count) &&
		array_reserve(&comparison->all, count) &&
		array_reserve(&pairing.first, count) &&
		pair_side(&pairing, QUERY_BASE) &&
		pair_side(&pairing, QUERY_TEST) && overlap_values(&pairing);

	if (compared)
		overlap_counters(&pairing);
	index_release(&pairing.index);
	free(pairing.first.items);
	free(pairing.next);
	free(pairing.movers);
	free(pairing.partners);
	return compared;
}

double query_overlap_lost(const struct query_comparison *comparison,
			  const struct query_mover *mover)
{
	const double lost = (query_share_of(comparison, QUERY_BASE,
					    mover->sums[QUERY_BASE]) +
			     query_share_of(comparison, QUERY_TEST,
					    mover->sums[QUERY_TEST])) /
				    2 -
			    mover->overlap;

	return lost > 1e-10 ? lost : 0; /* any less is rounding */
}

static void rank_movers(struct query_comparison *comparison)
{
	for (size_t i = 0; i < comparison->all.count; i++) {
		const struct query_mover *mover = &comparison->all.items[i];
		const uint64_t key = query_percent_key(
			query_overlap_lost(comparison, mover));

		if (key)
			query_ranking_offer(&comparison->movers, key,
					    ~mover->guid, i);
	}
}

/* Where a side's functions are in `paths`; NULL when memory is out. */
static uint32_t *add_steps(struct profile *paths, const struct profile *profile)
{
	uint32_t *steps = calloc(profile->functions.count + 1, sizeof(*steps));
	uint32_t last = NO_INDEX;

	for (size_t i = 0; steps && i < profile->functions.count; i++) {
		const struct function step = {
			.guid = profile->functions.items[i].guid,
			.counters = QUERY_SIDES,
		};

		steps[i] = last =
			profile_intern_function_at(paths, &step, last + 1);
		if (last == NO_INDEX) {
			free(steps);
			return NULL;
		}
	}
	return steps;
}

/*
 * Adds a side's contexts to `paths`, where each has a cell for either side. The
 * first side needs no search unless a GUID has several shapes, and the second
 * none while it has the same order.
 */
static bool add_paths(struct profile *paths, const struct profile *profile,
		      enum query_side side)
{
	const size_t count = profile->nodes.count;
	uint32_t *places = calloc(count + 1, sizeof(*places));
	uint32_t *steps = add_steps(paths, profile), last = NO_INDEX;
	const bool all_new = !paths->nodes.count &&
			     paths->functions.count == profile->functions.count;
	bool added = places && steps &&
		     (!all_new ||
		      (array_reserve(&paths->nodes, count) &&
		       array_reserve(&paths->cells, count * QUERY_SIDES)));

	for (size_t i = 0; added && i < count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct node step = *node;
		uint64_t sum;

		if (!node_is_context(node))
			continue;
		if (i + INDEX_AHEAD < count &&
		    node_is_context(&node[INDEX_AHEAD]))
			__builtin_prefetch(
				&node_function(profile, &node[INDEX_AHEAD])
					 ->counters);
		if (node->parent != NO_INDEX)
			step.parent = places[node->parent];
		step.target = steps[node->target];
		places[i] = last =
			all_new ? profile_append(paths, &step, NULL,
						 QUERY_SIDES)
				: profile_intern_like(paths, &step, step.parent,
						      step.target, last + 1);
		added = last != NO_INDEX;
		sum = query_node_sum(profile, node);
		if (added)
			counts_add(cells_of(paths, last) + side, &sum, 1);
	}
	free(steps);
	free(places);
	return added;
}

static bool compare_contexts(struct query_comparison *comparison)
{
	struct profile *paths = &comparison->paths;

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		if (!add_paths(paths, comparison->profiles[side], side))
			return false;
	for (size_t i = 0; i < paths->nodes.count; i++)
		comparison->context_overlap +=
			lesser(query_share_of(comparison, QUERY_BASE,
					      cells_of(paths, i)[QUERY_BASE]),
			       query_share_of(comparison, QUERY_TEST,
					      cells_of(paths, i)[QUERY_TEST]));

	/* From here on the cells are the weights of whole subtrees. */
	for (size_t i = paths->nodes.count; i--;)
		if (paths->nodes.items[i].parent != NO_INDEX)
			counts_add(
				cells_of(paths, paths->nodes.items[i].parent),
				cells_of(paths, i), QUERY_SIDES);
	for (size_t i = 0; i < paths->nodes.count; i++) {
		const uint32_t parent = paths->nodes.items[i].parent;
		const uint64_t *weights = cells_of(paths, i);

		for (enum query_side side = 0; side < QUERY_SIDES; side++)
			if (weights[side] && !weights[!side] &&
			    (parent == NO_INDEX ||
			     cells_of(paths, parent)[!side]))
				query_ranking_offer(&comparison->only[side],
						    weights[side], 0, i);
	}
	return true;
}

double query_root_rise(const struct query_root *root)
{
	const double base = query_root_work(root, QUERY_BASE),
		     test = query_root_work(root, QUERY_TEST);

	return base > 0 && test > 0 ? 100 * (test - base) / base : 0;
}

static int compare_rises(const void *left, const void *right)
{
	const struct query_root *a = left, *b = right;

	return COMPARE(query_root_rise(b), query_root_rise(a))
		       ?: COMPARE(a->guid, b->guid);
}

/* Recursion that was folded into a root is part of one entry's work. */
static bool add_roots(struct query_comparison *comparison,
		      struct key_map *index, enum query_side side)
{
	const struct profile *profile = comparison->profiles[side];

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint32_t ancestor = link_ancestor(profile, node);
		struct query_root *root;
		uint64_t guid, count;

		if ((ancestor == NO_INDEX ? node
					  : &profile->nodes.items[ancestor])
			    ->kind != NODE_ROOT)
			continue;
		guid = node_guid(profile, node);
		count = *node_cells(profile, node);
		root = key_map_intern(index, guid, &comparison->roots,
				      (struct query_root){ .guid = guid });
		if (!root)
			return false;
		if (ancestor != NO_INDEX) {
			root->entries[side] -=
				count < root->entries[side] ? count : 0;
			continue;
		}
		root->entries[side] = count_add(root->entries[side], count);
		if (comparison->measure == QUERY_COST)
			counts_add(
				&root->weights[side],
				&comparison->weights[side][i].all[QUERY_COST],
				1);
	}
	return true;
}

/* By sum, `paths` has their weights. */
static void weigh_roots(struct query_comparison *comparison,
			const struct key_map *index)
{
	const struct profile *paths = &comparison->paths;

	array_each(node, &paths->nodes)
		if (node->kind == NODE_ROOT)
			memcpy(comparison->roots
				       .items[key_map_get(
					       index, node_guid(paths, node))]
				       .weights,
			       node_cells(paths, node),
			       QUERY_SIDES * sizeof(uint64_t));
}

static bool compare_roots(struct query_comparison *comparison)
{
	struct key_map index = { 0 };
	const bool fine = add_roots(comparison, &index, QUERY_BASE) &&
			  add_roots(comparison, &index, QUERY_TEST);

	if (fine && comparison->measure == QUERY_SUM)
		weigh_roots(comparison, &index);
	key_map_release(&index);
	if (comparison->roots.count)
		qsort(comparison->roots.items, comparison->roots.count,
		      sizeof(struct query_root), compare_rises);
	return fine;
}

struct summing {
	struct query_comparison *comparison;
	struct ctxprof_error errors[QUERY_SIDES];
};

static void sum_side(void *context, unsigned thread, size_t side)
{
	struct summing *summing = context;

	(void)thread;
	(void)query_summary_init(&summing->comparison->summaries[side],
				 summing->comparison->profiles[side],
				 &summing->errors[side]);
}

enum ctxprof_status query_compare(struct query_comparison *comparison,
				  struct ctxprof_error *err)
{
	struct summing summing = { .comparison = comparison };

	parallel_run(comparison->with_contexts ? QUERY_SIDES : 1, QUERY_SIDES,
		     sum_side, &summing);
	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		if (summing.errors[side].status)
			return (*err = summing.errors[side]).status;
	comparison->movers.page = comparison->page;
	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		comparison->only[side].page = comparison->page;
	if (!compare_functions(comparison))
		return fail_nomem(err);
	rank_movers(comparison);
	if (!comparison->with_contexts)
		comparison->context_overlap = -1;
	else if (!compare_contexts(comparison) || !compare_roots(comparison))
		return fail_nomem(err);
	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		TRY(query_ranking_finish(&comparison->only[side], err));
	return query_ranking_finish(&comparison->movers, err);
}

void query_comparison_release(struct query_comparison *comparison)
{
	for (enum query_side side = 0; side < QUERY_SIDES; side++) {
		query_summary_release(&comparison->summaries[side]);
		free(comparison->only[side].list.items);
	}
	profile_release(&comparison->paths);
	free(comparison->all.items);
	free(comparison->roots.items);
	free(comparison->movers.list.items);
}
