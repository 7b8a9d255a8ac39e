#include "query/verbs/top.h"

#include "query/csir.h"
#include "query/source/coverage.h"
#include "query/source/match.h"

#include <stdlib.h>

/* A function that hardly ran may diverge as it likes. In percent. */
#define DIVERGENCE_MIN_SHARE 0.01

static size_t row_count(const struct top *top)
{
	return top->rows.count ?: top->answer->profile.nodes.count;
}

bool top_get_row(const struct top *top, size_t position, struct top_row *row)
{
	const struct profile *profile = &top->answer->profile;
	const struct node *node;

	if (top->rows.count) {
		*row = top->rows.items[position];
		return true;
	}
	node = &profile->nodes.items[position];
	*row = (struct top_row){ (uint32_t)node->target, (uint32_t)position,
				 .entries = *node_cells(profile, node) };
	if (!node_is_context(node))
		return false;
	if (top->summary.functions) {
		const struct query_function_summary *summary =
			&top->summary.functions[node->target];

		row->entries = *summary->counters;
		row->work.own[QUERY_SUM] = summary->sum;
		return summary->node == position;
	}
	if (top->answer->weights)
		row->work = top->answer->weights[position];
	else
		row->work.own[QUERY_SUM] = query_node_sum(profile, node);
	return true;
}

/* The same for functions that are alike. */
static uint64_t row_key(const struct function *function)
{
	struct function code = *function;

	code.shape = code.hashed ? code.hash : code.shape;
	return function_key(&code);
}

/* What adding up contexts knows of a function. */
struct top_function {
	uint32_t row;	/* plus one */
	uint32_t first; /* of those with its GUID */
	uint32_t open;	/* in the first: their contexts on the path */
};

/* Each shape has a row, and a function's first is also found by its GUID. */
static bool add_row(struct top *top, const struct walk *walk,
		    struct top_function *its)
{
	const struct function *function =
		node_function(&walk->path, walk->node);
	const struct top_row *row = key_map_intern(
		&top->row_index, row_key(function), &top->rows,
		(struct top_row){ .function = (uint32_t)walk->node->target });

	if (!row)
		return false;
	its->row = (uint32_t)(row - top->rows.items) + 1;
	its->first = row->function;
	while (its->first && walk->path.functions.items[its->first - 1].guid ==
				     function->guid)
		its->first--;
	return key_map_get(&top->row_index, function->guid) != NO_INDEX ||
	       key_map_put(&top->row_index, function->guid, its->row - 1);
}

static enum ctxprof_status add_functions(struct top *top,
					 const struct tape *tape,
					 struct ctxprof_error *err)
{
	struct top_function *functions =
		calloc(tape->profile.functions.count + 1, sizeof(*functions));
	struct query_scales scales = query_scales_of(&top->answer->maps);
	struct walk walk;
	bool fine = functions;

	walk_start(&walk, tape, WALK_LEAVE, sizeof(struct query_weight));
	while (fine && walk_next(&walk)) {
		struct top_function *its;
		struct top_row *row;

		if (!node_is_context(walk.node))
			continue;
		its = &functions[walk.node->target];
		if (!walk.leaving) {
			fine = its->row || add_row(top, &walk, its);
			functions[its->first].open++;
			continue;
		}
		row = &top->rows.items[its->row - 1];
		counts_add(&row->entries, walk_cells(&walk), 1);
		query_weight_add(&row->work,
				 query_weigh_leaving(&scales, &walk),
				 !--functions[its->first].open);
	}
	free(functions);
	query_flow_release(&scales.flow);
	return walk_end(&walk, fine, err) ?: query_maps_check(scales.maps, err);
}

/* The rows need all contexts, but the answer keeps only their functions. */
static enum ctxprof_status weigh_functions(struct top *top,
					   struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	struct tape tape = { 0 };
	const enum ctxprof_status status =
		db_view_load_tape(answer->scope.view, DB_LOAD_HASHES, &tape,
				  err)
			?: add_functions(top, &tape, err);

	answer->profile = tape.profile;
	tape.profile = (struct profile){ 0 };
	tape_release(&tape);
	return status;
}

static bool credit(struct top *top, const struct query_source_function *source)
{
	struct profile *profile = &top->answer->profile;
	const struct top_row added = {
		.function = (uint32_t)profile->functions.count
	};
	struct top_row *row = key_map_intern(&top->row_index, source->guid,
					     &top->rows, added);

	if (!row || (row->function == added.function &&
		     !array_push(&profile->functions,
				 (struct function){ .guid = source->guid })))
		return false;
	row->entries = row->entries ?: source->inlined_entries;
	counts_add(&row->work.own[QUERY_COST], &source->cost, 1);
	return true;
}

/* The cost of inlined code goes to the function whose source it is. */
static enum ctxprof_status credit_inlined(struct top *top,
					  struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const struct profile *profile = &answer->profile;
	struct query_coverage coverage = { .maps = &answer->maps,
					   .without_lines = true };

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const struct query_evidence evidence = {
			.code = query_maps_code(&answer->maps,
						node_function(profile, node)),
			.counters = node_cells(profile, node),
		};
		const struct query_source_function *before =
			query_coverage_function(&coverage,
						node_guid(profile, node));
		const uint64_t inlined = before ? before->cost : 0;
		struct query_source_function *own;
		uint64_t *cost;

		if (!evidence.code)
			continue;
		query_coverage_add(&coverage, &evidence);
		own = query_coverage_function(&coverage, evidence.code->guid);
		if (!own)
			break;
		cost = &top->rows
				.items[key_map_get(
					&top->row_index,
					row_key(node_function(profile, node)))]
				.work.own[QUERY_COST];
		*cost = count_add(*cost - query_flow_cost(&coverage.flow),
				  own->cost - inlined);
		own->cost = inlined;
	}
	array_each(source, &coverage.functions)
		query_maps_expect(&answer->maps, credit(top, source));
	query_coverage_release(&coverage);
	return query_maps_check(&answer->maps, err);
}

enum ctxprof_status top_load(struct top *top, struct ctxprof_error *err)
{
	struct query_answer *answer = top->answer;
	const struct top_settings *settings = top->settings;
	const bool contextual = top->kind & KIND_CONTEXTUAL;
	const bool weighed = top->by >= BY_COST;
	const bool by_guid = weighed && !settings->contexts;
	const unsigned flags = (by_guid ? 0 : DB_LOAD_UNSORTED) |
			       (contextual ? DB_LOAD_HASHES : 0);
	struct profile *profile = &answer->profile;

	if (top->by == BY_ENTRIES)
		TRY(query_need_entries(top->kind, err));
	if (top->by == BY_COST)
		TRY(query_maps_need(&answer->maps, err));
	if (contextual && by_guid && top->by == BY_WEIGHT &&
	    !settings->ask.csir)
		return weigh_functions(top, err);
	if (contextual && (settings->contexts || top->by == BY_DIVERGENCE))
		TRY(db_view_load_all(answer->scope.view, flags, profile, err));
	else
		TRY(db_view_load_totals(answer->scope.view, flags, profile,
					err));
	if (!by_guid)
		TRY(query_match_builds(&answer->maps, profile, err));
	query_keep_csir(profile, settings->ask.csir);
	if (contextual && (settings->contexts || top->by == BY_DIVERGENCE))
		query_namer_find_folds(&answer->namer, profile, profile);
	if (weighed && !by_guid)
		TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	if (by_guid) {
		const struct tape totals = tape_over(profile);

		TRY(add_functions(top, &totals, err));
	}
	if (by_guid && top->by == BY_COST)
		TRY(credit_inlined(top, err));
	if (top->by == BY_DIVERGENCE) {
		TRY(query_summary_init(&top->summary, profile, err));
		query_summary_diverge(&top->summary, profile);
	}
	return CTXPROF_OK;
}

/* A row whose name does not show why it was found comes after the others. */
static void offer(struct top *top, const struct top_row *row, size_t position)
{
	const bool reverse = top->ranking.reverse;
	uint64_t key = top_shared_part(top, row),
		 second = ~top_row_guid(top, row);

	if (top->summary.functions) {
		key = query_percent_key(
			top->summary.functions[row->function].divergence);
		second = row->work.own[QUERY_SUM];
	}
	if (top->fits && top->fits[row->function] == QUERY_FIT_DETAIL) {
		second = reverse ? ~key : key;
		key = reverse ? UINT64_MAX : 0;
	}
	query_ranking_offer(&top->ranking, key, second, position);
}

/* Adds up the total, and offers the rows that reach `min_share` of `whole`. */
static void sweep(struct top *top, double min_share, uint64_t whole)
{
	struct top_row row;

	top->total = 0;
	for (size_t i = 0; i < row_count(top); i++) {
		if (!top_get_row(top, i, &row))
			continue;
		top->total = count_add(top->total, top_own_part(top, &row));
		if (!(row.work.own[QUERY_SUM] || top_shared_part(top, &row)) ||
		    query_percent(top_shared_part(top, &row), whole) <
			    min_share ||
		    (top->fits && !top->fits[row.function]))
			continue;
		offer(top, &row, i);
	}
}

enum ctxprof_status top_rank(struct top *top, struct ctxprof_error *err)
{
	double min_share = top->settings->min_share;

	if (min_share < 0)
		min_share = top->summary.functions ? DIVERGENCE_MIN_SHARE : 0;
	/* A cut-off needs the total first; no row has a share of nothing. */
	if (min_share > 0)
		sweep(top, min_share, 0);
	sweep(top, min_share, top->total);
	return query_ranking_finish(&top->ranking, err);
}
