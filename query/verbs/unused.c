/* unused: the functions that never ran, and the files that they are in. */
#include "query/answer.h"
#include "query/filter.h"
#include "query/source/coverage.h"
#include "query/summary.h"

#include "base/guid.h"

#include <stdlib.h>

struct unused_settings {
	struct query_ask ask;
	bool by_file, all_files;
	const char *filter, *match;
};

static const struct cli_option options[] = {
	{ "files", NULL, "list files instead of functions", cli_option_flag,
	  .offset = offsetof(struct unused_settings, by_file) },
	{ "all-files", NULL, "list only files, and also those of which all ran",
	  cli_option_flag,
	  .offset = offsetof(struct unused_settings, all_files) },
	{ "match", "TEXT", "only names that contain TEXT, in any letter case",
	  cli_option_text, .offset = offsetof(struct unused_settings, match) },
	{ "filter", "TEXT", "only files whose path contains TEXT",
	  cli_option_text, .offset = offsetof(struct unused_settings, filter) },
	{ 0 },
};

struct known_function {
	uint64_t guid;
	const char *file; /* "" if unknown */
	uint32_t line;
	bool may_have_run;
};

struct known_file {
	const char *path;
	uint64_t functions, unused;
};

struct unused_census {
	struct query_answer *answer;
	ARRAY(struct known_function) functions;
	ARRAY(struct known_file) files;
	struct key_map index, file_index;
	struct arena arena;
	uint64_t matched, unused;
};

static struct known_function *intern(struct unused_census *census,
				     uint64_t guid)
{
	return key_map_intern(
		&census->index, guid, &census->functions,
		(struct known_function){ .guid = guid, .file = "" });
}

static bool set_file(struct unused_census *census,
		     struct known_function *function, const char *path)
{
	char *copy = *function->file || !path ? NULL
					      : arena_new(&census->arena, char,
							  strlen(path) + 1);

	if (copy)
		function->file = memcpy(copy, path, strlen(path) + 1);
	return *function->file || !path || copy;
}

/* Clang counts nothing in some functions, and others are only lent to a file.
 */
static enum ctxprof_status add_definition(void *context,
					  const struct definition *definition,
					  struct ctxprof_error *err)
{
	struct known_function *function = intern(context, definition->guid);

	if (!function || !set_file(context, function, definition->unit->source))
		return fail_nomem(err);
	if (definition->raw->flags &
	    (RAW_DEFINITION_UNCOUNTED | RAW_DEFINITION_BORROWED))
		function->may_have_run = true;
	return CTXPROF_OK;
}

/* A function that was never entered may still have run where it was inlined. */
static enum ctxprof_status add_source(struct unused_census *census,
				      struct ctxprof_error *err)
{
	struct query_answer *answer = census->answer;
	struct query_coverage coverage = { .maps = &answer->maps,
					   .without_lines = true };
	const struct tape loaded = tape_over(&answer->profile);
	enum ctxprof_status status =
		query_coverage_fill(&coverage, &loaded, NULL, err);

	for (size_t i = 0; !status && i < coverage.functions.count; i++) {
		const struct query_source_function *source =
			&coverage.functions.items[i];
		struct known_function *function = intern(census, source->guid);

		if (!function) {
			status = fail_nomem(err);
			break;
		}
		function->may_have_run = source->ran || source->unsure;
		if (source->file != NO_INDEX) {
			function->file =
				coverage.files.items[source->file].path;
			function->line = source->line;
		}
	}
	query_coverage_release(&coverage);
	return status;
}

static enum ctxprof_status take_census(struct unused_census *census,
				       struct ctxprof_error *err)
{
	struct query_answer *answer = census->answer;
	const struct profile *profile = &answer->profile;
	const bool mapped = query_maps_list(&answer->maps);

	TRY((mapped ? db_view_load_all : db_view_load_totals)(
		answer->scope.view, DB_LOAD_HASHES, &answer->profile, err));
	if (mapped)
		TRY(add_source(census, err));
	TRY(scope_each_definition(&answer->scope, add_definition, census, err));
	if (answer->scope.kind & KIND_CONTEXTUAL && !census->functions.count)
		return fail(err, CTXPROF_NOT_FOUND,
			    "only the function table tells what never ran. If "
			    "ctxprof-cc built the program, run 'ctxprof-ingest "
			    "symbols BINARY'");
	array_each(node, &profile->nodes) {
		struct known_function *function;

		if (!node_is_context(node))
			continue;
		function = intern(census, node_guid(profile, node));
		if (!function)
			return fail_nomem(err);
		function->may_have_run |= query_node_sum(profile, node) ||
					  node_function(profile, node)->mark;
	}
	array_each(function, &census->functions)
		if (!*function->file &&
		    !set_file(census, function,
			      query_namer_definition(&answer->namer,
						     function->guid)
				      .file))
			return fail_nomem(err);
	return CTXPROF_OK;
}

static int compare_functions(const void *left, const void *right)
{
	const struct known_function *a = left, *b = right;

	return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->guid, b->guid);
}

static int compare_files(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return COMPARE(b->unused, a->unused) ?: strcmp(a->path, b->path);
}

/* Leaves only the unused functions, and the files that have any. */
static enum ctxprof_status tally(struct unused_census *census,
				 const struct unused_settings *settings,
				 struct ctxprof_error *err)
{
	array_each(function, &census->functions) {
		struct known_file *file;

		if (settings->filter &&
		    !strstr(function->file, settings->filter))
			continue;
		if (settings->match &&
		    !query_name_fit(&census->answer->namer, function->guid,
				    settings->match))
			continue;
		file = key_map_intern(
			&census->file_index, guid_of(span_of(function->file)),
			&census->files,
			(struct known_file){ .path = function->file });
		if (!file)
			return fail_nomem(err);
		census->matched++;
		file->functions++;
		file->unused += !function->may_have_run;
		if (!function->may_have_run)
			census->functions.items[census->unused++] = *function;
	}
	census->functions.count = settings->all_files ? 0 : census->unused;
	if (census->matched) {
		qsort(census->functions.items, census->functions.count,
		      sizeof(struct known_function), compare_functions);
		qsort(census->files.items, census->files.count,
		      sizeof(struct known_file), compare_files);
	}
	while (!settings->all_files && census->files.count &&
	       !census->files.items[census->files.count - 1].unused)
		census->files.count--;
	return CTXPROF_OK;
}

static void json_unused(const struct unused_census *census)
{
	struct query_answer *answer = census->answer;
	const struct query_page page = query_answer_page(answer, 0, 0);
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	json_put_count(json, "total", census->matched);
	json_put_count(json, "unused", census->unused);
	json_put_bool(json, "estimate", kind_is_estimate(answer->scope.kind));
	json_begin_array(json, "functions");
	for (size_t i = 0; i < census->functions.count; i++) {
		const struct known_function *function =
			&census->functions.items[i];

		if (!query_page_has(page, i))
			continue;
		json_begin_object(json, NULL);
		query_json_names(json, &answer->namer, function->guid);
		json_put_text(json, "file",
			      *function->file ? function->file : NULL);
		query_json_line(json, "line", function->line);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_count(json, "file_count", census->files.count);
	json_begin_array(json, "files");
	for (size_t i = 0; i < census->files.count; i++) {
		const struct known_file *file = &census->files.items[i];

		if (!query_page_has(page, i))
			continue;
		json_begin_object(json, NULL);
		json_put_text(json, "file", *file->path ? file->path : NULL);
		json_put_count(json, "functions", file->functions);
		json_put_count(json, "unused", file->unused);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static enum ctxprof_status print_unused(const struct unused_census *census,
					bool by_file, struct ctxprof_error *err)
{
	struct query_answer *answer = census->answer;
	const struct query_page page = query_answer_page(answer, 0, 0);
	const size_t rows =
		by_file ? census->files.count : census->functions.count;
	struct grid files = { .headings = { "UNUSED", "FUNCTIONS", "FILE" },
			      .keep_tail = true };
	struct grid functions = { .headings = { "<FILE", "FUNCTION" } };
	char unused[CLI_COUNT_TEXT], all[CLI_COUNT_TEXT];

	for (size_t i = 0; i < rows; i++) {
		if (!query_page_has(page, i))
			continue;
		if (by_file) {
			const struct known_file *file = &census->files.items[i];

			grid_count(&files, file->unused);
			grid_count(&files, file->functions);
			grid_end_row(&files,
				     *file->path ? file->path : "(unknown)",
				     NULL);
		} else {
			const struct known_function *function =
				&census->functions.items[i];

			query_grid_location(
				&functions, &answer->namer,
				(struct query_location){ function->file, "",
							 function->line });
			query_grid_end_name(&functions, &answer->namer,
					    function->guid);
		}
	}
	TRY(grid_print(by_file ? &files : &functions, &answer->screen, err));
	query_answer_rest(answer, page, rows);
	fprintf(answer->screen.out, "%s of %s function%s %s\n",
		cli_format_count(unused, census->unused),
		cli_format_count(all, census->matched),
		cli_plural(census->matched), query_never_ran(answer));
	return CTXPROF_OK;
}

static enum ctxprof_status unused(struct query_answer *answer,
				  struct ctxprof_error *err)
{
	const struct unused_settings *settings = answer->call->settings;
	struct unused_census census = { .answer = answer };
	enum ctxprof_status status = query_answer_open(answer, 0, err)
		?: take_census(&census, err) ?: tally(&census, settings, err);

	if (!status && answer->as_json)
		json_unused(&census);
	else if (!status)
		status = print_unused(
			&census, settings->by_file || settings->all_files, err);
	free(census.functions.items);
	free(census.files.items);
	key_map_release(&census.index);
	key_map_release(&census.file_index);
	arena_release(&census.arena);
	return status;
}

const struct query_question query_ask_unused = {
	.verb = {
		.name = "unused",
		.summary = "list the functions that never ran",
		.groups = { { options, 0 }, { query_limit_options, 0 },
			    QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct unused_settings),
		.run = query_question_run,
	},
	.answer = unused,
};
