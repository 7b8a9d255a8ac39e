#include "query/answer.h"

#include "base/file.h"
#include "query/remap.h"

#include <stdlib.h>
#include <sys/param.h>

#define REMOTE_ROWS 1000

enum ctxprof_status query_option_maybe(void *field, const char *text,
				       struct ctxprof_error *err)
{
	struct query_maybe *maybe = field;

	maybe->given = true;
	return cli_option_number(&maybe->value, text, err);
}

enum ctxprof_status query_option_either(const char *first, const char *second,
					void *field, const char *text,
					struct ctxprof_error *err)
{
	const char *const names[] = { first, second };

	return cli_option_choose(text, (const void *)names, ARRAY_LENGTH(names),
				 sizeof(*names), field, err);
}

static enum ctxprof_status parse_series(void *field, const char *text,
					struct ctxprof_error *err)
{
	struct selector *selector = field;

	selector->has_id = true;
	return cli_option_number(&selector->id, text, err);
}

#define FIELD(name) .offset = offsetof(struct query_ask, name)

const struct cli_option query_ask_options[] = {
	{ "kind", "KIND", "the kind of profile, as 'list' spells it",
	  cli_option_text, FIELD(selector.kind) },
	{ "series", "N", "only the series with this id in 'list --json'",
	  parse_series, FIELD(selector) },
	{ "json", NULL, "answer in JSON", cli_option_flag, FIELD(json) },
	{ 0 },
};

const struct cli_option query_limit_options[] = {
	{ "limit", "N", "show at most N rows; 0 shows all", query_option_maybe,
	  FIELD(limit), .letter = 'n' },
	{ "offset", "N", "skip the first N rows", cli_option_number,
	  FIELD(offset) },
	{ 0 },
};

const struct cli_option query_csir_options[] = {
	{ "cs", NULL, "count the context-sensitive (CSIR) records instead",
	  cli_option_flag, FIELD(csir) },
	{ 0 },
};

static enum ctxprof_status parse_guid(void *field, const char *text,
				      struct ctxprof_error *err)
{
	uint64_t guid;

	if (strcmp(text, "-"))
		TRY(cli_option_number(&guid, text, err));
	return cli_option_text(field, text, err);
}

const struct cli_option query_function_options[] = {
	{ "guid", "GUID", "decimal or 0x hex; - reads a list from stdin",
	  parse_guid, FIELD(guid) },
	{ "name", "NAME", "a symbol, or a demangled name", cli_option_text,
	  FIELD(name) },
	{ "remap", "FILE", "also find a symbol under its former names",
	  cli_option_text, FIELD(remap), .local = true },
	{ 0 },
};

enum ctxprof_status query_answer_snapshot(struct query_answer *answer,
					  struct ctxprof_error *err)
{
	if (!answer->db)
		TRY(db_open(&answer->db, answer->call->db, DB_READ, err));
	TRY(db_snapshot_open(&answer->snapshot, answer->db, err));
	answer->namer.snapshot = answer->snapshot;
	if (db_snapshot_info(answer->snapshot)->outdated)
		cli_say("%s has store format version 1, so each query copies "
			"all "
			"of it; 'ctxprof-ingest compact' migrates it",
			db_path(answer->db));
	return CTXPROF_OK;
}

enum ctxprof_status query_answer_open(struct query_answer *answer,
				      unsigned needs, struct ctxprof_error *err)
{
	if (answer->scope.view)
		return CTXPROF_OK;
	TRY(query_answer_snapshot(answer, err));
	TRY(scope_open(&answer->scope, answer->snapshot, &answer->ask->selector,
		       needs, err));
	if (answer->scope.kind & KIND_ESTIMATED) {
		answer->json.preface.key = "samples";
		answer->json.preface.count =
			db_view_stats(answer->scope.view)->samples;
	}
	return CTXPROF_OK;
}

void query_answer_let_go(struct query_answer *answer)
{
	scope_close(&answer->scope);
	db_snapshot_close(answer->snapshot);
	answer->snapshot = answer->namer.snapshot = NULL;
}

struct query_page query_answer_page(const struct query_answer *answer,
				    uint64_t in_text, uint64_t in_json)
{
	const struct query_ask *ask = answer->ask;
	uint64_t limit = answer->as_json ? in_json : in_text;

	if (ask->limit.given)
		limit = ask->limit.value;
	else if (!limit && !answer->local)
		limit = REMOTE_ROWS;
	return (struct query_page){ ask->offset, limit };
}

static enum ctxprof_status parse_list(struct bytes text, query_guids *guids,
				      struct ctxprof_error *err)
{
	struct lines lines;
	struct span line;
	uint64_t guid;

	TRY(lines_init(&lines, text, err));
	while (lines_next(&lines, &line)) {
		if (*line.text == '#')
			continue;
		if (!parse_u64(line, &guid))
			return fail(err, CTXPROF_USAGE,
				    "line %zu: expected a decimal or 0x "
				    "GUID, not '%.*s'",
				    lines.number, (int)line.length, line.text);
		if (!array_push(guids, guid))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_list(query_guids *guids,
				     struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	const bool failed = file_load("-", &text, NULL, err) ||
			    parse_list(buffer_bytes(&text), guids, err);

	buffer_release(&text);
	return failed ? fail_in(err, "standard input") : CTXPROF_OK;
}

static enum ctxprof_status add_named(struct query_answer *answer,
				     const char *name, query_guids *guids,
				     struct ctxprof_error *err)
{
	struct query_remap remap = { 0 };
	enum ctxprof_status status;

	if (!answer->ask->remap)
		return query_find_name(&answer->scope, name, guids, err);
	status = query_remap_load(&remap, answer->ask->remap, err)
			 ?: query_remap_find(&remap, &answer->scope, name,
					     guids, err);
	query_remap_release(&remap);
	return status;
}

enum ctxprof_status query_answer_add_function(struct query_answer *answer,
					      const char *word,
					      query_guids *guids,
					      struct ctxprof_error *err)
{
	uint64_t guid;

	if (!parse_u64(span_trim(span_of(word)), &guid))
		return add_named(answer, word, guids, err);
	return array_push(guids, guid) ? CTXPROF_OK : fail_nomem(err);
}

enum ctxprof_status query_answer_functions(struct query_answer *answer,
					   query_guids *guids,
					   struct ctxprof_error *err)
{
	const struct query_ask *ask = answer->ask;
	const struct cli_call *call = answer->call;
	const bool listed = ask->guid && !strcmp(ask->guid, "-");

	if (!ask->guid && !ask->name && !call->operand_count)
		return fail(err, CTXPROF_USAGE,
			    "which function? Give --guid or --name");
	if (listed && !answer->local)
		return fail(err, CTXPROF_USAGE,
			    "guid: expected a decimal or 0x number");
	/* Standard input may be slow: read it before holding the store. */
	if (listed) {
		cli_ticker_stop(&answer->ticker);
		TRY(read_list(guids, err));
	}
	TRY(query_answer_open(answer, 0, err));
	if (ask->guid && !listed)
		TRY(query_answer_add_function(answer, ask->guid, guids, err));
	if (ask->name)
		TRY(add_named(answer, ask->name, guids, err));
	for (size_t i = 0; i < call->operand_count; i++)
		TRY(query_answer_add_function(answer, call->operands[i], guids,
					      err));
	return CTXPROF_OK;
}

static enum ctxprof_status ambiguous(struct query_answer *answer,
				     const query_guids *guids,
				     struct ctxprof_error *err)
{
	error_set(err, CTXPROF_AMBIGUOUS, "that means %zu functions; choose",
		  guids->count);
	for (size_t i = 0; guids->items && i < MIN(guids->count, 6); i++) {
		const uint64_t guid = guids->items[i];
		const char *symbol =
			query_namer_symbol(&answer->namer, guid).text;
		const size_t used = strlen(err->message);

		/* Statics differ by path, and overloads by parameters. */
		if (!symbol || *symbol == '_')
			symbol = query_namer_get(&answer->namer, guid,
						 QUERY_NAME_DISPLAY);
		symbol += strlen(symbol) - MIN(strlen(symbol), 120);
		snprintf(err->message + used, sizeof(err->message) - used,
			 "%s --guid 0x%016" PRIx64 " (%s)", i ? ", or" : "",
			 guid, symbol);
	}
	return CTXPROF_AMBIGUOUS;
}

static enum ctxprof_status choose(struct query_answer *answer,
				  query_guids *guids, struct ctxprof_error *err)
{
	const struct db_total *totals;
	size_t count, ran = 0;
	bool known = true;

	TRY(query_answer_functions(answer, guids, err));
	array_each(guid, guids) {
		TRY(db_view_lookup(answer->scope.view, *guid, &totals, &count,
				   err));
		if (count)
			guids->items[ran++] = *guid;
	}
	guids->count = ran ?: guids->count;
	if (guids->count != 1 || !guids->items)
		return ambiguous(answer, guids, err);
	if (!ran)
		TRY(scope_defines(&answer->scope, *guids->items, &known, err));
	return known ? CTXPROF_OK
		     : scope_lookup(&answer->scope, *guids->items, NULL,
				    &totals, &count, err);
}

enum ctxprof_status query_answer_function(struct query_answer *answer,
					  uint64_t *guid,
					  struct ctxprof_error *err)
{
	query_guids guids = { 0 };
	const enum ctxprof_status status = choose(answer, &guids, err);

	if (!status && guids.count)
		*guid = *guids.items;
	free(guids.items);
	return status;
}

void query_answer_footnote(struct query_answer *answer)
{
	if (answer->namer.folds_shown)
		fputs("* also counts the recursive calls that came back to "
		      "it\n",
		      answer->screen.out);
	answer->namer.folds_shown = false;
}

void query_answer_rest(struct query_answer *answer, struct query_page page,
		       uint64_t rows)
{
	const uint64_t end = count_add(page.offset, page.limit);
	char count[CLI_COUNT_TEXT];

	if (page.limit && rows > end)
		fprintf(answer->screen.out,
			"and %s more; --limit 0 shows all\n",
			cli_format_count(count, rows - end));
}

enum ctxprof_status query_need_entries(uint32_t kind, struct ctxprof_error *err)
{
	if (kind_has_entries(kind))
		return CTXPROF_OK;
	return fail(err, CTXPROF_USAGE,
		    "these profiles do not count entries: go by sum, or "
		    "build with -mllvm -pgo-instrument-entry");
}

void query_json_entries(struct json_writer *json, uint32_t kind,
			uint64_t entries)
{
	if (kind_has_entries(kind))
		json_put_count(json, "entries", entries);
	else
		json_put_null(json, "entries");
}

void query_grid_entries(struct grid *grid, uint32_t kind, uint64_t entries)
{
	if (kind_has_entries(kind))
		grid_count(grid, entries);
	else
		grid_text(grid, "");
}

const char *query_never_ran(struct query_answer *answer)
{
	const uint32_t kind = answer->scope.kind;

	if (kind_is_estimate(kind))
		return "not seen in the samples, but may have run";
	if (kind & (KIND_CONTEXTUAL | KIND_IR) &&
	    !query_maps_complete(&answer->maps))
		return "never ran, unless inlined before counting";
	return "never ran";
}

void query_grid_ratio(struct grid *grid, uint64_t count, uint64_t per)
{
	const double ratio = per ? (double)count / (double)per : 0;
	char text[32] = "";

	if (per && ratio >= 100) {
		grid_count(grid, count / per + (count % per >= per - per / 2));
		return;
	}
	if (per)
		snprintf(text, sizeof(text), "%.3g", ratio);
	grid_text(grid, text);
}

void query_json_measure(struct json_writer *json, enum query_measure measure)
{
	json_put_text(json, "measure", measure == QUERY_COST ? "cost" : "sum");
}

void query_json_cost(struct json_writer *json, enum query_measure measure,
		     uint64_t cost)
{
	if (measure == QUERY_COST)
		json_put_count(json, "cost", cost);
	else
		json_put_null(json, "cost");
}

void query_json_hash(struct json_writer *json, const struct function *function,
		     uint32_t kind)
{
	uint64_t hash;

	if (function_hash(function, kind, &hash))
		json_put_hex(json, "hash", hash);
	else
		json_put_null(json, "hash");
}

void query_json_coverage(struct json_writer *json, const struct stats *stats)
{
	json_put_count(json, "profiles", stats->profiles);
	json_put_count(json, "samples", stats->samples);
	json_put_time(json, "first", stats->first);
	json_put_time(json, "last", stats->last);
}

const char *query_format_coverage(char text[QUERY_COVERAGE_TEXT],
				  const struct stats *stats)
{
	char count[CLI_COUNT_TEXT];
	char first[TIME_TEXT], last[TIME_TEXT];
	int used = snprintf(text, QUERY_COVERAGE_TEXT, "%s profile%s",
			    cli_format_count(count, stats->profiles),
			    cli_plural(stats->profiles));

	if (stats->last)
		used += snprintf(
			text + used, QUERY_COVERAGE_TEXT - (size_t)used,
			" from %s to %s", format_time(first, stats->first),
			format_time(last, stats->last));
	if (stats->samples)
		snprintf(text + used, QUERY_COVERAGE_TEXT - (size_t)used,
			 " (estimates, from %s samples)",
			 cli_format_count(count, stats->samples));
	return text;
}

void query_json_series(struct json_writer *json, const struct series *series)
{
	const char *rest = series->labels;
	struct span key, value;

	json_put_text(json, "service", series->service);
	json_put_text(json, "build", series->build);
	json_begin_object(json, "labels");
	while (labels_next(&rest, &key, &value)) {
		json_put_key(json, key);
		json_put_span(json, NULL, value);
	}
	json_end_object(json);
}
