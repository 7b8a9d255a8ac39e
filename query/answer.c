#include "query/answer.h"

#include "base/file.h"
#include "query/remap.h"

#include <stdlib.h>

#define REMOTE_ROWS 1000

enum ctxprof_status query_option_maybe(void *field, const char *text,
				       struct ctxprof_error *err)
{
	struct query_maybe *maybe = field;

	maybe->given = true;
	return cli_option_number(&maybe->value, text, err);
}

#define FIELD(name) .offset = offsetof(struct query_ask, name)

const struct cli_option query_ask_options[] = {
	{ "kind", "KIND", "the kind of profile, as 'list' spells it",
	  cli_option_text, FIELD(selector.kind) },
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
	return CTXPROF_OK;
}

enum ctxprof_status query_answer_open(struct query_answer *answer,
				      unsigned needs, struct ctxprof_error *err)
{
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

static enum ctxprof_status add_function(struct query_answer *answer,
					const char *word, query_guids *guids,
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
		TRY(add_function(answer, ask->guid, guids, err));
	if (ask->name)
		TRY(add_named(answer, ask->name, guids, err));
	for (size_t i = 0; i < call->operand_count; i++)
		TRY(add_function(answer, call->operands[i], guids, err));
	return CTXPROF_OK;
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
