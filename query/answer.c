#include "query/answer.h"

#include "store/base/file.h"

#include <stdlib.h>

enum ctxprof_status ctxprof_option_maybe(void *field, const char *text,
					 struct ctxprof_error *err)
{
	struct ctxprof_maybe *maybe = field;

	maybe->given = true;
	return ctxprof_option_number(&maybe->value, text, err);
}

#define FIELD(name) .offset = offsetof(struct ctxprof_ask, name)

const struct ctxprof_option ctxprof_ask_options[] = {
	{ "kind", "KIND", "the kind of profile, as 'list' spells it",
	  ctxprof_option_text, FIELD(selector.kind) },
	{ "json", NULL, "answer in JSON", ctxprof_option_flag, FIELD(json) },
	{ 0 },
};

const struct ctxprof_option ctxprof_limit_options[] = {
	{ "limit", "N", "show at most N rows; 0 shows all",
	  ctxprof_option_maybe, FIELD(limit), .letter = 'n' },
	{ 0 },
};

const struct ctxprof_option ctxprof_pass_options[] = {
	{ "cs", NULL, "count the context-sensitive (CSIR) records instead",
	  ctxprof_option_flag, FIELD(sensitive) },
	{ 0 },
};

static enum ctxprof_status parse_guid(void *field, const char *text,
				      struct ctxprof_error *err)
{
	uint64_t guid;

	if (strcmp(text, "-"))
		CTXPROF_TRY(ctxprof_option_number(&guid, text, err));
	return ctxprof_option_text(field, text, err);
}

const struct ctxprof_option ctxprof_function_options[] = {
	{ "guid", "GUID", "decimal or 0x hex; - reads a list from stdin",
	  parse_guid, FIELD(guid) },
	{ "name", "NAME", "a symbol, or a demangled name", ctxprof_option_text,
	  FIELD(name) },
	{ 0 },
};

enum ctxprof_status ctxprof_answer_snapshot(struct ctxprof_answer *answer,
					    struct ctxprof_error *err)
{
	if (!answer->db)
		CTXPROF_TRY(ctxprof_db_open(&answer->db, answer->call->db,
					    CTXPROF_DB_READ, err));
	CTXPROF_TRY(ctxprof_snapshot_open(&answer->snapshot, answer->db, err));
	answer->namer.snapshot = answer->snapshot;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_answer_open(struct ctxprof_answer *answer,
					unsigned needs,
					struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_answer_snapshot(answer, err));
	return ctxprof_scope_open(&answer->scope, answer->snapshot,
				  &answer->ask->selector, needs, err);
}

void ctxprof_answer_let_go(struct ctxprof_answer *answer)
{
	ctxprof_scope_close(&answer->scope);
	ctxprof_snapshot_close(answer->snapshot);
	answer->snapshot = answer->namer.snapshot = NULL;
}

uint64_t ctxprof_answer_limit(const struct ctxprof_answer *answer,
			      uint64_t rows)
{
	if (answer->ask->limit.given)
		return answer->ask->limit.value;
	return answer->as_json ? 0 : rows;
}

static enum ctxprof_status parse_list(struct ctxprof_bytes text,
				      ctxprof_guids *guids,
				      struct ctxprof_error *err)
{
	struct ctxprof_lines lines;
	struct ctxprof_span line;
	uint64_t guid;

	CTXPROF_TRY(ctxprof_lines_init(&lines, text, err));
	while (ctxprof_lines_next(&lines, &line)) {
		if (*line.text == '#')
			continue;
		if (!ctxprof_parse_u64(line, &guid))
			return ctxprof_fail(
				err, CTXPROF_USAGE,
				"line %zu: expected a decimal or 0x "
				"GUID, not '%.*s'",
				lines.number, (int)line.length, line.text);
		if (!ctxprof_array_push(guids, guid))
			return ctxprof_fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_list(ctxprof_guids *guids,
				     struct ctxprof_error *err)
{
	struct ctxprof_buffer text = { 0 };
	const bool failed = ctxprof_file_load("-", &text, NULL, err) ||
			    parse_list(ctxprof_buffer_bytes(&text), guids, err);

	ctxprof_buffer_release(&text);
	return failed ? ctxprof_fail_in(err, "standard input") : CTXPROF_OK;
}

static enum ctxprof_status add_function(struct ctxprof_answer *answer,
					const char *word, ctxprof_guids *guids,
					struct ctxprof_error *err)
{
	uint64_t guid;

	if (!ctxprof_parse_u64(ctxprof_span_trim(ctxprof_span_of(word)), &guid))
		return ctxprof_find_name(&answer->scope, word, guids, err);
	return ctxprof_array_push(guids, guid) ? CTXPROF_OK
					       : ctxprof_fail_nomem(err);
}

enum ctxprof_status ctxprof_answer_functions(struct ctxprof_answer *answer,
					     ctxprof_guids *guids,
					     struct ctxprof_error *err)
{
	const struct ctxprof_ask *ask = answer->ask;
	const struct ctxprof_call *call = answer->call;
	const bool listed = ask->guid && !strcmp(ask->guid, "-");

	if (!ask->guid && !ask->name && !call->operand_count)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "which function? Give --guid or --name");
	if (listed && !answer->local)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "guid: expected a decimal or 0x number");
	/* Standard input may be slow: read it before holding the store. */
	if (listed) {
		ctxprof_ticker_stop(&answer->ticker);
		CTXPROF_TRY(read_list(guids, err));
	}
	CTXPROF_TRY(ctxprof_answer_open(answer, 0, err));
	if (ask->guid && !listed)
		CTXPROF_TRY(add_function(answer, ask->guid, guids, err));
	if (ask->name)
		CTXPROF_TRY(ctxprof_find_name(&answer->scope, ask->name, guids,
					      err));
	for (size_t i = 0; i < call->operand_count; i++)
		CTXPROF_TRY(
			add_function(answer, call->operands[i], guids, err));
	return CTXPROF_OK;
}

void ctxprof_answer_rest(struct ctxprof_answer *answer,
			 const struct ctxprof_ranking *ranking)
{
	char count[CTXPROF_COUNT_TEXT];

	if (ranking->offered > ranking->list.count)
		fprintf(answer->screen.out,
			"and %s more; --limit 0 shows all\n",
			ctxprof_format_count(
				count, ranking->offered - ranking->list.count));
}

enum ctxprof_status ctxprof_need_entries(uint32_t kind,
					 struct ctxprof_error *err)
{
	if (ctxprof_kind_has_entries(kind))
		return CTXPROF_OK;
	return ctxprof_fail(
		err, CTXPROF_USAGE,
		"these profiles do not count entries: go by sum, or "
		"build with -mllvm -pgo-instrument-entry");
}

void ctxprof_json_entries(struct ctxprof_json *json, uint32_t kind,
			  uint64_t entries)
{
	if (ctxprof_kind_has_entries(kind))
		ctxprof_json_count(json, "entries", entries);
	else
		ctxprof_json_null(json, "entries");
}

void ctxprof_grid_entries(struct ctxprof_grid *grid, uint32_t kind,
			  uint64_t entries)
{
	if (ctxprof_kind_has_entries(kind))
		ctxprof_grid_count(grid, entries);
	else
		ctxprof_grid_text(grid, "");
}

void ctxprof_json_hash(struct ctxprof_json *json,
		       const struct ctxprof_function *function, uint32_t kind)
{
	uint64_t hash;

	if (ctxprof_function_hash(function, kind, &hash))
		ctxprof_json_hex(json, "hash", hash);
	else
		ctxprof_json_null(json, "hash");
}

void ctxprof_json_coverage(struct ctxprof_json *json,
			   const struct ctxprof_stats *stats)
{
	ctxprof_json_count(json, "profiles", stats->profiles);
	ctxprof_json_time(json, "first", stats->first);
	ctxprof_json_time(json, "last", stats->last);
}

const char *ctxprof_format_coverage(char text[CTXPROF_COVERAGE_TEXT],
				    const struct ctxprof_stats *stats)
{
	char count[CTXPROF_COUNT_TEXT];
	char first[CTXPROF_TIME_TEXT], last[CTXPROF_TIME_TEXT];
	const int used = snprintf(text, CTXPROF_COVERAGE_TEXT, "%s profile%s",
				  ctxprof_format_count(count, stats->profiles),
				  ctxprof_plural(stats->profiles));

	if (stats->last)
		snprintf(text + used, CTXPROF_COVERAGE_TEXT - (size_t)used,
			 " from %s to %s",
			 ctxprof_format_time(first, stats->first),
			 ctxprof_format_time(last, stats->last));
	return text;
}

void ctxprof_json_series(struct ctxprof_json *json,
			 const struct ctxprof_series *series)
{
	const char *rest = series->labels;
	struct ctxprof_span key, value;

	ctxprof_json_text(json, "service", series->service);
	ctxprof_json_text(json, "build", series->build);
	ctxprof_json_object(json, "labels");
	while (ctxprof_labels_next(&rest, &key, &value)) {
		ctxprof_json_key(json, key);
		ctxprof_json_span(json, NULL, value);
	}
	ctxprof_json_end_object(json);
}
