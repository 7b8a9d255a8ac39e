/* source: the lines of a function or file, with their counts and branches. */
#include "base/guid.h"
#include "query/focus.h"
#include "query/inlined.h"
#include "query/render/listing.h"

#include <stdlib.h>

struct source_settings {
	struct query_ask ask;
	const char *file, *path, *base_path;
	struct selector base;
	struct cli_words source_dirs;
	bool all_lines;
};

#define FIELD(name) .offset = offsetof(struct source_settings, name)

static const struct cli_option options[] = {
	{ "file", "FILE", "a source file, by the end of its path",
	  cli_option_text, FIELD(file) },
	{ "path", "CONTEXT", "count only that context and those below it",
	  cli_option_text, FIELD(path) },
	{ "base-path", "CONTEXT", "show that context's counts alongside",
	  cli_option_text, FIELD(base_path) },
	{ "all-lines", NULL, "in JSON too, list the lines without a count",
	  cli_option_flag, FIELD(all_lines) },
	{ "source-dir", "DIR", "look for files here first; may be repeated",
	  cli_option_words, FIELD(source_dirs), .local = true },
	{ 0 },
};

struct source_report {
	struct query_answer *answer;
	struct key_map guids; /* whose source is wanted */
	const char *file;     /* or NULL if it is not one file's */
	struct query_coverage sides[2];
	struct scope base_scope;
	struct query_maps base_maps;
};

static enum ctxprof_status add_functions(struct source_report *report,
					 const query_guids *guids,
					 struct ctxprof_error *err)
{
	array_each(guid, guids)
		if (!key_map_put(&report->guids, *guid, 0))
			return fail_nomem(err);
	return CTXPROF_OK;
}

/* An operand means a file if there is one of that name. */
static enum ctxprof_status find_subject(struct source_report *report,
					struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct cli_call *call = answer->call;
	const struct source_settings *settings = call->settings;
	const char *word =
		call->operand_count ? *call->operands : settings->file;
	query_guids guids = { 0 };
	enum ctxprof_status status;

	if (call->operand_count + !!settings->file +
		    (settings->ask.name || settings->ask.guid) !=
	    1)
		return fail(err, CTXPROF_USAGE,
			    "source needs one function or file");
	TRY(query_answer_open(answer, SCOPE_NEED_CONTEXTS, err));
	TRY(query_maps_need(&answer->maps, err));
	if (word)
		query_maps_file_functions(&answer->maps, word, &report->guids);
	if (report->guids.entries.count) {
		report->file = word;
		return CTXPROF_OK;
	}
	if (settings->file)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no code comes from a file '%s'", word);
	status = query_answer_functions(answer, &guids, err)
			 ?: add_functions(report, &guids, err);
	free(guids.items);
	if (status == CTXPROF_NOT_FOUND && word && strpbrk(word, "./"))
		return fail_in(err, "no code comes from such a file");
	return status;
}

/* Only all of main()'s tree tells which calls were still running, if any were.
 */
static enum ctxprof_status add_unfinished(struct db_view *view,
					  struct key_map *hosts,
					  struct ctxprof_error *err)
{
	const uint64_t main_guid = guid_of(span_of("main"));
	const struct db_total *totals;
	uint64_t processes = 0;
	size_t count;

	TRY(db_view_lookup(view, main_guid, &totals, &count, err));
	for (size_t i = 0; i < count; i++)
		counts_add(&processes, totals[i].counters, 1);
	if (processes && processes < db_view_stats(view)->profiles &&
	    !key_map_put(hosts, main_guid, 0))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status count_side(struct source_report *report,
				      struct query_coverage *coverage,
				      const char *path,
				      struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct query_maps *maps = coverage->maps;
	struct profile *profile = &answer->profile;
	struct key_map hosts = { 0 };
	uint8_t *chosen = NULL;
	struct tape loaded;
	enum ctxprof_status status;

	coverage->guids = &report->guids;
	query_find_hosts(maps, &report->guids, &hosts);
	status = add_unfinished(maps->scope->view, &hosts, err)
			 ?: query_load_set(maps->scope->view, &hosts,
					   DB_LOAD_SUBTREES | DB_LOAD_LINKED,
					   profile, err);
	loaded = tape_over(profile);
	if (!status && path) {
		status = query_choose_path(&answer->namer, maps, &loaded, path,
					   &chosen, err);
		if (status == CTXPROF_NOT_FOUND)
			error_prefix(err, "it never ran there");
	}
	status = status ?: query_coverage_fill(coverage, &loaded, chosen, err);
	key_map_release(&hosts);
	free(chosen);
	return status;
}

static enum ctxprof_status show(struct source_report *report,
				struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct source_settings *settings = answer->call->settings;
	struct render_listing listing = {
		.answer = answer,
		.test = &report->sides[0],
		.source_dirs = answer->local ? &settings->source_dirs
					     : answer->served_dirs,
		.all_lines = settings->all_lines,
	};
	struct selector base = settings->ask.selector;

	TRY(find_subject(report, err));
	listing.file = report->file;
	report->sides[0].maps = report->sides[1].maps = &answer->maps;
	TRY(count_side(report, &report->sides[0], settings->path, err));
	if (query_selector_narrows(&settings->base)) {
		report->base_maps.scope = &report->base_scope;
		report->sides[1].maps = &report->base_maps;
		if (query_rebase(&base, &settings->base, err) ||
		    scope_open(&report->base_scope, answer->snapshot, &base,
			       SCOPE_NEED_CONTEXTS, err) ||
		    query_maps_need(&report->base_maps, err))
			return fail_in(err, "the base");
	}
	if (report->base_maps.scope || settings->base_path) {
		listing.base = &report->sides[1];
		if (count_side(report, &report->sides[1],
			       settings->base_path ?: settings->path, err))
			return fail_in(err, "the base");
	}
	return render_listing(&listing, err);
}

static enum ctxprof_status source(struct query_answer *answer,
				  struct ctxprof_error *err)
{
	struct source_report report = { .answer = answer };
	const enum ctxprof_status status = show(&report, err);

	query_coverage_release(&report.sides[0]);
	query_coverage_release(&report.sides[1]);
	query_maps_release(&report.base_maps);
	scope_close(&report.base_scope);
	key_map_release(&report.guids);
	return status;
}

const struct query_question query_ask_source = {
	.verb = {
		.name = "source",
		.operands = "[FUNCTION|FILE]",
		.max_operands = 1,
		.summary = "show source lines with their counts and branches",
		.details =
			"A --base option puts another context, build or period alongside, and\n"
			"the branches that differ most are marked.\n",
		.groups = { { query_function_options, 0 }, { options, 0 },
			    { query_base_options,
			      offsetof(struct source_settings, base) },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct source_settings),
		.run = query_question_run,
	},
	.answer = source,
};
