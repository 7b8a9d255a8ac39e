#include "query/render/difference.h"

struct score {
	const char *member, *label;
	double percent;
};

#define SCORES 5

static void list_scores(const struct query_comparison *comparison,
			struct score scores[SCORES])
{
	const double *values = comparison->value_overlaps;

	scores[0] = (struct score){ "overlap", "overlap", comparison->overlap };
	scores[1] = (struct score){ "context_overlap", "  of contexts",
				    comparison->context_overlap };
	scores[2] = (struct score){ "call_overlap", "  of indirect calls",
				    values[0] };
	scores[3] = (struct score){ "size_overlap", "  of sizes", values[1] };
	scores[4] =
		(struct score){ "vtable_overlap", "  of vtables", values[2] };
}

static void json_movers(struct query_answer *answer,
			const struct query_comparison *comparison)
{
	struct json_writer *json = &answer->json;

	json_put_count(json, "mover_count", comparison->movers.offered);
	json_begin_array(json, "movers");
	array_each(rank, &comparison->movers.list) {
		const struct query_mover *mover =
			&comparison->all.items[rank->position];
		const uint64_t base = mover->sums[QUERY_BASE];
		const uint64_t test = mover->sums[QUERY_TEST];
		const double before =
			query_share_of(comparison, QUERY_BASE, base);
		const double after =
			query_share_of(comparison, QUERY_TEST, test);

		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, mover->guid);
		json_put_count(json, "base_sum", base);
		json_put_count(json, "test_sum", test);
		json_put_real(json, "base_share", before);
		json_put_real(json, "test_share", after);
		json_put_real(json, "change", after - before);
		json_put_real(json, "lost",
			      query_overlap_lost(comparison, mover));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_side(struct query_answer *answer,
		      const struct query_comparison *comparison,
		      enum query_side side)
{
	const struct query_ranking *only = &comparison->only[side];
	struct json_writer *json = &answer->json;

	json_begin_object(json, query_side_name(side));
	query_json_coverage(json, &comparison->profiles[side]->stats);
	json_put_count(json, "sum", comparison->summaries[side].sum);
	json_put_count(json, "functions", comparison->functions[side]);
	json_end_object(json);

	json_put_count(json, side ? "came_count" : "went_count", only->offered);
	json_begin_array(json, side ? "came" : "went");
	array_each(rank, &only->list) {
		json_begin_object(json, NULL);
		query_json_path(json, &answer->namer, &comparison->paths,
				(uint32_t)rank->position);
		json_put_count(json, "weight", rank->key);
		json_put_real(json, "share",
			      query_share_of(comparison, side, rank->key));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_roots(struct query_answer *answer,
		       const struct query_comparison *comparison)
{
	struct json_writer *json = &answer->json;

	query_json_measure(json, comparison->measure);
	json_put_count(json, "root_count", comparison->roots.count);
	json_begin_array(json, "roots");
	for (size_t i = 0; i < comparison->roots.count; i++) {
		const struct query_root *root = &comparison->roots.items[i];

		if (!query_page_has(comparison->page, i))
			continue;
		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, root->guid);
		for (enum query_side side = 0; side < QUERY_SIDES; side++) {
			json_begin_object(json, query_side_name(side));
			json_put_count(json, "entries", root->entries[side]);
			json_put_count(json, "weight", root->weights[side]);
			json_put_real(json, "per_entry",
				      query_root_work(root, side));
			json_end_object(json);
		}
		json_put_real(json, "rise", query_root_rise(root));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_diff(struct query_answer *answer,
		      const struct query_comparison *comparison,
		      uint64_t shared)
{
	struct json_writer *json = &answer->json;
	struct score scores[SCORES];

	list_scores(comparison, scores);
	json_begin_object(json, NULL);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent < 0)
			json_put_null(json, scores[i].member);
		else
			json_put_real(json, scores[i].member,
				      scores[i].percent);
	json_put_count(json, "shared_profiles", shared);
	json_roots(answer, comparison);
	json_movers(answer, comparison);
	json_side(answer, comparison, QUERY_BASE);
	json_side(answer, comparison, QUERY_TEST);
	query_json_steps(json, &answer->namer, &comparison->paths);
	json_end_object(json);
}

static enum ctxprof_status print_ranking(struct query_answer *answer,
					 struct grid *grid,
					 const struct query_ranking *ranking,
					 struct ctxprof_error *err)
{
	if (ranking->offered)
		fputc('\n', answer->screen.out);
	TRY(grid_print(grid, &answer->screen, err));
	query_answer_rest(answer, ranking->page, ranking->offered);
	return CTXPROF_OK;
}

static enum ctxprof_status
print_movers(struct query_answer *answer,
	     const struct query_comparison *comparison,
	     struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "LOST", "CHANGE", "BASE", "TEST",
					   "<FILE", "FUNCTION" } };

	array_each(rank, &comparison->movers.list) {
		const struct query_mover *mover =
			&comparison->all.items[rank->position];
		const double before = query_share_of(comparison, QUERY_BASE,
						     mover->sums[QUERY_BASE]);
		const double after = query_share_of(comparison, QUERY_TEST,
						    mover->sums[QUERY_TEST]);

		grid_percent(&grid, query_overlap_lost(comparison, mover));
		grid_change(&grid, after - before);
		grid_percent(&grid, before);
		grid_percent(&grid, after);
		query_grid_location(
			&grid, &answer->namer,
			query_namer_definition(&answer->namer, mover->guid));
		query_grid_end_name(&grid, &answer->namer, mover->guid);
	}
	return print_ranking(answer, &grid, &comparison->movers, err);
}

static enum ctxprof_status print_only(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      enum query_side side,
				      struct ctxprof_error *err)
{
	struct grid grid = { .headings = { "SHARE", "<CALLED AT",
					   side ? "CONTEXTS THAT CAME"
						: "CONTEXTS THAT WENT" } };

	array_each(rank, &comparison->only[side].list) {
		grid_percent(&grid,
			     query_share_of(comparison, side, rank->key));
		query_grid_location(
			&grid, &answer->namer,
			query_namer_callsite(&answer->namer, &comparison->paths,
					     (uint32_t)rank->position));
		query_grid_end_path(&grid, &answer->namer, &comparison->paths,
				    (uint32_t)rank->position);
	}
	return print_ranking(answer, &grid, &comparison->only[side], err);
}

static enum ctxprof_status
print_roots(struct query_answer *answer,
	    const struct query_comparison *comparison,
	    struct ctxprof_error *err)
{
	struct grid grid = { .headings = {
				     "CHANGE %", "BASE", "TEST",
				     comparison->measure == QUERY_COST
					     ? "COST FOR EACH ENTRY OF"
					     : "COUNTS FOR EACH ENTRY OF" } };

	for (size_t i = 0; i < comparison->roots.count; i++) {
		const struct query_root *root = &comparison->roots.items[i];

		if (!query_page_has(comparison->page, i))
			continue;
		if (root->entries[QUERY_BASE] && root->entries[QUERY_TEST])
			grid_change(&grid, query_root_rise(root));
		else
			grid_text(&grid, "");
		for (enum query_side side = 0; side < QUERY_SIDES; side++)
			query_grid_ratio(&grid, root->weights[side],
					 root->entries[side]);
		query_grid_end_name(&grid, &answer->namer, root->guid);
	}
	return print_ranking(
		answer, &grid,
		&(struct query_ranking){ .page = comparison->page,
					 .offered = comparison->roots.count },
		err);
}

static enum ctxprof_status print_diff(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      uint64_t shared,
				      struct ctxprof_error *err)
{
	char coverage[QUERY_COVERAGE_TEXT];
	char sum[CLI_COUNT_TEXT], count[CLI_COUNT_TEXT];
	FILE *out = answer->screen.out;
	struct score scores[SCORES];

	for (enum query_side side = 0; side < QUERY_SIDES; side++)
		fprintf(out, "%s  %s\n      %s counts in %s function%s\n",
			query_side_name(side),
			query_format_coverage(
				coverage, &comparison->profiles[side]->stats),
			cli_format_count(sum, comparison->summaries[side].sum),
			cli_format_count(count, comparison->functions[side]),
			cli_plural(comparison->functions[side]));
	if (shared)
		fprintf(out,
			"both sides share %s profile%s, so they seem more "
			"alike than they are\n",
			cli_format_count(count, shared), cli_plural(shared));
	fputc('\n', out);
	list_scores(comparison, scores);
	for (size_t i = 0; i < SCORES; i++)
		if (scores[i].percent >= 0)
			fprintf(out, "%-20s%7.3f%%\n", scores[i].label,
				scores[i].percent);
	TRY(print_roots(answer, comparison, err));
	TRY(print_movers(answer, comparison, err));
	TRY(print_only(answer, comparison, QUERY_TEST, err));
	return print_only(answer, comparison, QUERY_BASE, err);
}

enum ctxprof_status render_difference(struct query_answer *answer,
				      const struct query_comparison *comparison,
				      uint64_t shared,
				      struct ctxprof_error *err)
{
	if (!answer->as_json)
		return print_diff(answer, comparison, shared, err);
	json_diff(answer, comparison, shared);
	return CTXPROF_OK;
}
