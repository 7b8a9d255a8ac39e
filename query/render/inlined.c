#include "query/render/inlined.h"

void render_json_inlined(struct query_answer *answer,
			 const struct query_inlined *inlined)
{
	const struct query_page page = query_answer_page(answer, 0, 0);
	struct json_writer *json = &answer->json;

	if (!inlined->hosts.count) {
		json_put_null(json, "inlined");
		return;
	}
	json_begin_object(json, "inlined");
	json_put_count(json, "entries", inlined->entries);
	json_put_count(json, "cost", inlined->cost);
	json_put_count(json, "host_count", inlined->hosts.count);
	json_begin_array(json, "hosts");
	array_each(host, &inlined->hosts) {
		if (!query_page_has(page,
				    (uint64_t)(host - inlined->hosts.items)))
			continue;
		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, host->guid);
		query_json_location(json, "callsite_file", "callsite_line",
				    host->call);
		json_put_count(json, "entries", host->entries);
		json_put_count(json, "cost", host->cost);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

enum ctxprof_status render_print_inlined(struct query_answer *answer,
					 const struct query_inlined *inlined,
					 struct ctxprof_error *err)
{
	const struct query_page page = query_answer_page(answer, 10, 0);
	struct grid grid = { .headings = { "  COST", "ENTRIES", "<AT",
					   "INLINED INTO" } };

	array_each(host, &inlined->hosts) {
		if (!query_page_has(page,
				    (uint64_t)(host - inlined->hosts.items)))
			continue;
		grid_count(&grid, host->cost);
		grid_count(&grid, host->entries);
		query_grid_location(&grid, &answer->namer, host->call);
		query_grid_end_name(&grid, &answer->namer, host->guid);
	}
	if (inlined->hosts.count)
		fputc('\n', answer->screen.out);
	TRY(grid_print(&grid, &answer->screen, err));
	query_answer_rest(answer, page, inlined->hosts.count);
	return CTXPROF_OK;
}
