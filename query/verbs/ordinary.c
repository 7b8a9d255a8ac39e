#include "query/verbs/ordinary.h"

#include "store/model/annex_memprof.h"

#include <inttypes.h>
#include <stdlib.h>

/* The children of a flat context, all tallies, are the nodes that follow it. */
static const struct ctxprof_node *
next_tally(const struct ctxprof_profile *profile, uint32_t node, uint32_t *at,
	   bool bits)
{
	while (node != CTXPROF_NONE && ++*at < profile->ends[node]) {
		const struct ctxprof_node *tally = &profile->nodes.items[*at];

		if ((tally->kind == CTXPROF_NODE_BIT) == bits &&
		    *ctxprof_node_cells(profile, tally))
			return tally;
	}
	return NULL;
}

void ctxprof_json_values(struct ctxprof_answer *answer, uint32_t node)
{
	const struct ctxprof_profile *profile = &answer->profile;
	struct ctxprof_json *json = &answer->json;
	const struct ctxprof_node *tally;

	ctxprof_json_array(json, "values");
	for (uint32_t at = node;
	     (tally = next_tally(profile, node, &at, false));) {
		ctxprof_json_object(json, NULL);
		ctxprof_json_text(json, "kind", ctxprof_node_kind_name(tally));
		ctxprof_json_count(json, "site", tally->site);
		if (tally->kind == CTXPROF_NODE_VALUE_SIZE)
			ctxprof_json_count(json, "size", tally->target);
		else
			ctxprof_json_function(json, &answer->namer,
					      tally->target);
		ctxprof_json_count(json, "count",
				   *ctxprof_node_cells(profile, tally));
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);

	ctxprof_json_array(json, "bitmap");
	for (uint32_t at = node;
	     (tally = next_tally(profile, node, &at, true));)
		ctxprof_json_count(json, NULL, tally->target);
	ctxprof_json_end_array(json);
}

static void add_value(struct ctxprof_grid *grid, struct ctxprof_answer *answer,
		      const struct ctxprof_node *tally)
{
	char text[48];

	snprintf(text, sizeof(text), "  %s %" PRIu32,
		 ctxprof_node_kind_name(tally), tally->site);
	ctxprof_grid_text(grid, text);
	ctxprof_grid_count(grid, *ctxprof_node_cells(&answer->profile, tally));
	snprintf(text, sizeof(text), "%" PRIu64, tally->target);
	if (tally->kind == CTXPROF_NODE_VALUE_SIZE)
		ctxprof_grid_end_row(grid, text, NULL);
	else
		ctxprof_grid_end_name(grid, &answer->namer, tally->target);
}

enum ctxprof_status ctxprof_print_values(struct ctxprof_answer *answer,
					 uint32_t node,
					 struct ctxprof_error *err)
{
	const struct ctxprof_profile *profile = &answer->profile;
	struct ctxprof_grid grid = { .headings = { "<  SITE", "COUNT",
						   "VALUE" } };
	struct ctxprof_ranking order = { 0 };
	FILE *out = answer->screen.out;
	const struct ctxprof_node *tally;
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
		ctxprof_ranking_offer(
			&order, ~((uint64_t)tally->kind << 32 | tally->site),
			*ctxprof_node_cells(profile, tally), at);
	status = ctxprof_ranking_finish(&order, err);
	ctxprof_array_each(rank, &order.list)
		add_value(&grid, answer, &profile->nodes.items[rank->position]);
	if (order.list.count)
		fputc('\n', out);
	free(order.list.items);
	return ctxprof_grid_print(&grid, &answer->screen, err) ?: status;
}

static const struct {
	enum ctxprof_topic topic;
	const char *member, *title;
} topics[] = {
	{ CTXPROF_FACT_ALLOCATION, "allocations", "allocation site" },
	{ CTXPROF_FACT_CALL_SITE, "call_sites", "call site" },
};

/* The sites of one function under one topic. */
struct sites {
	const struct ctxprof_annex *annex;
	enum ctxprof_topic topic;
	uint64_t guid;
	size_t at;
	struct ctxprof_memprof_site site;
};

static struct sites sites_of(const struct ctxprof_annex *annex,
			     enum ctxprof_topic topic, uint64_t guid)
{
	return (struct sites){
		.annex = annex,
		.topic = topic,
		.guid = guid,
		.at = ctxprof_annex_seek(annex, topic, guid),
	};
}

static bool next_site(struct sites *sites)
{
	return ctxprof_memprof_next(sites->annex, sites->topic, &sites->at,
				    &sites->site) &&
	       sites->site.function == sites->guid;
}

bool ctxprof_memprof_knows(const struct ctxprof_annex *annex, uint64_t guid)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(topics); i++) {
		struct sites sites = sites_of(annex, topics[i].topic, guid);

		if (next_site(&sites))
			return true;
	}
	return false;
}

static void json_site(struct ctxprof_answer *answer,
		      const struct ctxprof_memprof_site *site)
{
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_object(json, NULL);
	ctxprof_json_array(json, "frames");
	for (size_t i = 0; i < site->frame_count; i++) {
		const struct ctxprof_frame *frame = &site->frames[i];

		ctxprof_json_object(json, NULL);
		ctxprof_json_function(json, &answer->namer, frame->function);
		ctxprof_json_count(json, "line", frame->line);
		ctxprof_json_count(json, "column", frame->column);
		ctxprof_json_bool(json, "inlined", frame->inlined);
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
	if (site->present) {
		ctxprof_json_object(json, "fields");
		for (size_t i = 0; i < CTXPROF_MEMPROF_FIELDS; i++)
			if (site->present >> i & 1)
				ctxprof_json_count(
					json, ctxprof_memprof_fields[i].name,
					site->fields[i]);
		ctxprof_json_end_object(json);
	}
	if (site->callee_count) {
		ctxprof_json_array(json, "callees");
		for (size_t i = 0; i < site->callee_count; i++) {
			ctxprof_json_object(json, NULL);
			ctxprof_json_function(json, &answer->namer,
					      site->callees[i]);
			ctxprof_json_end_object(json);
		}
		ctxprof_json_end_array(json);
	}
	ctxprof_json_end_object(json);
}

void ctxprof_json_memprof(struct ctxprof_answer *answer,
			  const struct ctxprof_annex *annex, uint64_t guid)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(topics); i++) {
		struct sites sites = sites_of(annex, topics[i].topic, guid);

		ctxprof_json_array(&answer->json, topics[i].member);
		while (next_site(&sites))
			json_site(answer, &sites.site);
		ctxprof_json_end_array(&answer->json);
	}
}

static void print_name(struct ctxprof_answer *answer, const char *lead,
		       uint64_t guid)
{
	fprintf(answer->screen.out, "    %s ", lead);
	ctxprof_print_text(
		answer->screen.out,
		ctxprof_span_of(ctxprof_namer_get(&answer->namer, guid,
						  CTXPROF_NAME_DISPLAY)));
}

static void print_site(struct ctxprof_answer *answer,
		       const struct ctxprof_memprof_site *site)
{
	FILE *out = answer->screen.out;
	char count[CTXPROF_COUNT_TEXT];

	for (size_t i = 0; i < site->frame_count; i++) {
		const struct ctxprof_frame *frame = &site->frames[i];

		print_name(answer, i ? "from" : "in", frame->function);
		fprintf(out, ", line +%" PRIu64 ", column %" PRIu64 "%s\n",
			frame->line, frame->column,
			frame->inlined ? ", inlined" : "");
	}
	for (size_t i = 0; i < site->callee_count; i++) {
		print_name(answer, "calls", site->callees[i]);
		fputc('\n', out);
	}
	for (size_t i = 0; i < CTXPROF_MEMPROF_FIELDS; i++)
		if (site->present >> i & 1)
			fprintf(out, "      %-27s %s\n",
				ctxprof_memprof_fields[i].name,
				ctxprof_format_count(count, site->fields[i]));
}

void ctxprof_print_memprof(struct ctxprof_answer *answer,
			   const struct ctxprof_annex *annex, uint64_t guid)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(topics); i++) {
		struct sites sites = sites_of(annex, topics[i].topic, guid);

		while (next_site(&sites)) {
			fprintf(answer->screen.out, "\n  %s\n",
				topics[i].title);
			print_site(answer, &sites.site);
		}
	}
}
