#include "query/render/ordinary.h"

#include "store/model/memprof.h"

#include <inttypes.h>
#include <stdlib.h>

/* The children of a flat context, all tallies, are the nodes that follow it. */
static const struct node *next_tally(const struct profile *profile,
				     uint32_t node, uint32_t *at, bool bits)
{
	while (node != NO_INDEX && ++*at < profile->ends[node]) {
		const struct node *tally = &profile->nodes.items[*at];

		if ((tally->kind == NODE_BIT) == bits &&
		    *node_cells(profile, tally))
			return tally;
	}
	return NULL;
}

void render_json_values(struct query_answer *answer, uint32_t node)
{
	const struct profile *profile = &answer->profile;
	struct json_writer *json = &answer->json;
	const struct node *tally;

	json_begin_array(json, "values");
	for (uint32_t at = node;
	     (tally = next_tally(profile, node, &at, false));) {
		json_begin_object(json, NULL);
		json_put_text(json, "kind", query_node_kind_name(tally));
		json_put_count(json, "site", tally->site);
		if (tally->kind == NODE_VALUE_SIZE)
			json_put_count(json, "size", tally->target);
		else
			query_json_function(json, &answer->namer,
					    tally->target);
		json_put_count(json, "count", *node_cells(profile, tally));
		json_end_object(json);
	}
	json_end_array(json);

	json_begin_array(json, "bitmap");
	for (uint32_t at = node;
	     (tally = next_tally(profile, node, &at, true));)
		json_put_count(json, NULL, tally->target);
	json_end_array(json);
}

static void add_value(struct grid *grid, struct query_answer *answer,
		      const struct node *tally)
{
	char text[48];

	snprintf(text, sizeof(text), "  %s %" PRIu32,
		 query_node_kind_name(tally), tally->site);
	grid_text(grid, text);
	grid_count(grid, *node_cells(&answer->profile, tally));
	snprintf(text, sizeof(text), "%" PRIu64, tally->target);
	if (tally->kind == NODE_VALUE_SIZE)
		grid_end_row(grid, text, NULL);
	else
		query_grid_end_name(grid, &answer->namer, tally->target);
}

enum ctxprof_status render_print_values(struct query_answer *answer,
					uint32_t node,
					struct ctxprof_error *err)
{
	const struct profile *profile = &answer->profile;
	struct grid grid = { .headings = { "<  SITE", "COUNT", "VALUE" } };
	struct query_ranking order = { 0 };
	FILE *out = answer->screen.out;
	const struct node *tally;
	enum ctxprof_status status;
	bool any = false;

	for (uint32_t at = node; (tally = next_tally(profile, node, &at, true));
	     any = true)
		fprintf(out, "%s %" PRIu64, any ? "" : "  MC/DC bits ",
			tally->target);
	if (any)
		fputc('\n', out);

	/* By site, and within a site the commonest first. */
	for (uint32_t at = node;
	     (tally = next_tally(profile, node, &at, false));)
		query_ranking_offer(
			&order, ~((uint64_t)tally->kind << 32 | tally->site),
			*node_cells(profile, tally), at);
	status = query_ranking_finish(&order, err);
	array_each(rank, &order.list)
		add_value(&grid, answer, &profile->nodes.items[rank->position]);
	if (order.list.count)
		fputc('\n', out);
	free(order.list.items);
	return grid_print(&grid, &answer->screen, err) ?: status;
}

static const struct {
	enum metadata_type type;
	const char *member, *title;
} site_kinds[] = {
	{ METADATA_ALLOCATION, "allocations", "allocation site" },
	{ METADATA_CALL_SITE, "call_sites", "call site" },
};

/* The sites of one function under one type. */
struct sites {
	const struct metadata *metadata;
	enum metadata_type type;
	uint64_t guid;
	size_t at;
	struct memprof_site site;
};

static struct sites sites_of(const struct metadata *metadata,
			     enum metadata_type type, uint64_t guid)
{
	return (struct sites){
		.metadata = metadata,
		.type = type,
		.guid = guid,
		.at = metadata_seek(metadata, type, guid),
	};
}

static bool next_site(struct sites *sites)
{
	return memprof_next(sites->metadata, sites->type, &sites->at,
			    &sites->site) &&
	       sites->site.function == sites->guid;
}

bool render_memprof_knows(const struct metadata *metadata, uint64_t guid)
{
	for (size_t i = 0; i < ARRAY_LENGTH(site_kinds); i++) {
		struct sites sites =
			sites_of(metadata, site_kinds[i].type, guid);

		if (next_site(&sites))
			return true;
	}
	return false;
}

static void json_site(struct query_answer *answer,
		      const struct memprof_site *site)
{
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	json_begin_array(json, "frames");
	for (size_t i = 0; i < site->frame_count; i++) {
		const struct memprof_frame *frame = &site->frames[i];

		json_begin_object(json, NULL);
		query_json_function(json, &answer->namer, frame->function);
		json_put_count(json, "line", frame->line);
		json_put_count(json, "column", frame->column);
		json_put_bool(json, "inlined", frame->inlined);
		json_end_object(json);
	}
	json_end_array(json);
	if (site->present) {
		json_begin_object(json, "fields");
		for (size_t i = 0; i < MEMPROF_FIELDS; i++)
			if (site->present >> i & 1)
				json_put_count(json, memprof_fields[i].name,
					       site->fields[i]);
		json_end_object(json);
	}
	if (site->callee_count) {
		json_begin_array(json, "callees");
		for (size_t i = 0; i < site->callee_count; i++) {
			json_begin_object(json, NULL);
			query_json_function(json, &answer->namer,
					    site->callees[i]);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_end_object(json);
}

void render_json_memprof(struct query_answer *answer,
			 const struct metadata *metadata, uint64_t guid)
{
	for (size_t i = 0; i < ARRAY_LENGTH(site_kinds); i++) {
		struct sites sites =
			sites_of(metadata, site_kinds[i].type, guid);

		json_begin_array(&answer->json, site_kinds[i].member);
		while (next_site(&sites))
			json_site(answer, &sites.site);
		json_end_array(&answer->json);
	}
}

static void print_name(struct query_answer *answer, const char *lead,
		       uint64_t guid)
{
	fprintf(answer->screen.out, "    %s ", lead);
	cli_print_text(answer->screen.out,
		       span_of(query_namer_get(&answer->namer, guid,
					       QUERY_NAME_DISPLAY)));
}

static void print_site(struct query_answer *answer,
		       const struct memprof_site *site)
{
	FILE *out = answer->screen.out;
	char count[CLI_COUNT_TEXT];

	for (size_t i = 0; i < site->frame_count; i++) {
		const struct memprof_frame *frame = &site->frames[i];

		print_name(answer, i ? "from" : "in", frame->function);
		fprintf(out, ", line +%" PRIu64 ", column %" PRIu64 "%s\n",
			frame->line, frame->column,
			frame->inlined ? ", inlined" : "");
	}
	for (size_t i = 0; i < site->callee_count; i++) {
		print_name(answer, "calls", site->callees[i]);
		fputc('\n', out);
	}
	for (size_t i = 0; i < MEMPROF_FIELDS; i++)
		if (site->present >> i & 1)
			fprintf(out, "      %-27s %s\n", memprof_fields[i].name,
				cli_format_count(count, site->fields[i]));
}

void render_print_memprof(struct query_answer *answer,
			  const struct metadata *metadata, uint64_t guid)
{
	for (size_t i = 0; i < ARRAY_LENGTH(site_kinds); i++) {
		struct sites sites =
			sites_of(metadata, site_kinds[i].type, guid);

		while (next_site(&sites)) {
			fprintf(answer->screen.out, "\n  %s\n",
				site_kinds[i].title);
			print_site(answer, &sites.site);
		}
	}
}
