/* export: choosing what to write, and checking that it can be trusted. */
#include "query/export/export.h"

#include "store/format/instrprof/export.h"

#include <inttypes.h>
#include <stdlib.h>

static enum ctxprof_status parse_totals(void *field, const char *text,
					struct ctxprof_error *err)
{
	return query_option_either("true", "stored", field, text, err);
}

static enum ctxprof_status parse_release(void *field, const char *text,
					 struct ctxprof_error *err)
{
	uint64_t *release = field;

	if (parse_u64(span_of(text), release) && *release >= LLVM_OLDEST &&
	    *release <= LLVM_NEWEST)
		return CTXPROF_OK;
	return fail(err, CTXPROF_USAGE,
		    "expected a release from %d to %d, not '%s'", LLVM_OLDEST,
		    LLVM_NEWEST, text);
}

#define FIELD(name) .offset = offsetof(struct export_settings, name)

static const struct cli_option options[] = {
	{ "min-profiles", "N", "fail if fewer profiles are covered",
	  cli_option_number, FIELD(min_profiles) },
	{ "max-rejected", "N", "fail if more inputs were rejected",
	  query_option_maybe, FIELD(max_rejected) },
	{ "max-fall", "PERCENT",
	  "fail if counts fell more since FILE was written", cli_option_percent,
	  FIELD(max_fall), .local = true },
	{ "half-life", "DURATION", "halve a window's counts for each such age",
	  cli_option_duration, FIELD(ask.selector.half_life) },
	{ "totals", "true|stored", "ctxp, yaml: true counts, or the plain sums",
	  parse_totals, FIELD(totals) },
	{ "llvm", "N", "profdata: the LLVM release that will read it",
	  parse_release, FIELD(release) },
	{ "sparse", NULL, "profdata: leave out functions that never ran",
	  cli_option_flag, FIELD(sparse) },
	{ "function", "PATTERN",
	  "profdata: only these functions; may be repeated", cli_option_words,
	  FIELD(functions) },
	{ "no-function", "PATTERN", "profdata: not these functions",
	  cli_option_words, FIELD(no_functions) },
	{ "across-libraries", NULL,
	  "profdata: name call targets in other modules", cli_option_flag,
	  FIELD(across_libraries) },
	{ "remap", "FILE", "profdata: rename by 'OLD NEW' or by C++ rules",
	  cli_option_text, FIELD(remap), .local = true },
	{ "for", "BINARY", "keep only what fits this build; may be repeated",
	  cli_option_words, FIELD(binaries), .local = true },
	{ "path-map", "OLD=NEW", "rename statics whose path starts with OLD",
	  cli_option_words, FIELD(path_maps) },
	{ 0 },
};

static enum ctxprof_status check_options(const struct query_answer *answer,
					 const struct export_settings *settings,
					 struct ctxprof_error *err)
{
	const struct export_delivery *delivery = &settings->delivery;
	const struct {
		const char *name;
		bool given;
		unsigned takes;
	} uses[] = {
		{ "totals", settings->totals, EXPORT_TAKES_TOTALS },
		{ "llvm", settings->release, EXPORT_TAKES_RECORDS },
		{ "sparse", settings->sparse, EXPORT_TAKES_RECORDS },
		{ "function", settings->functions.count, EXPORT_TAKES_RECORDS },
		{ "no-function", settings->no_functions.count,
		  EXPORT_TAKES_RECORDS },
		{ "across-libraries", settings->across_libraries,
		  EXPORT_TAKES_RECORDS },
		{ "remap", settings->remap, EXPORT_TAKES_RECORDS },
		{ "for", settings->binaries.count, EXPORT_TAKES_TARGET },
		{ "path-map", settings->path_maps.count, EXPORT_TAKES_TARGET },
		{ "by", delivery->by.given, EXPORT_TAKES_MEASURE },
		{ "invert", delivery->invert, EXPORT_TAKES_MEASURE },
		{ "path", delivery->focus, EXPORT_TAKES_PATH },
		{ "cs", settings->ask.csir, EXPORT_TAKES_MEASURE },
		{ "half-life", settings->ask.selector.half_life,
		  EXPORT_TAKES_DECAY },
		{ "max-fall", settings->max_fall < 100, EXPORT_TAKES_FALL },
	};
	const bool to_file = delivery->path && strcmp(delivery->path, "-");

	if (!delivery->format)
		return fail(err, CTXPROF_USAGE, "export needs --format");
	for (size_t i = 0; i < ARRAY_LENGTH(uses); i++)
		if (uses[i].given && !(delivery->format->takes & uses[i].takes))
			return fail(err, CTXPROF_USAGE,
				    "--%s does not apply to %s", uses[i].name,
				    delivery->format->name);
	if (!to_file && settings->max_fall < 100)
		return fail(err, CTXPROF_USAGE,
			    "--max-fall compares with the file that -o "
			    "replaces, so it needs -o");
	if (!to_file && answer->local && answer->as_json)
		return fail(err, CTXPROF_USAGE,
			    "--json reports on stdout, so it needs -o");
	return CTXPROF_OK;
}

static bool count_reject(void *context, const struct db_reject *reject)
{
	struct query_answer *answer = context;

	answer->reply.rejected +=
		selector_covers(&answer->ask->selector, reject);
	return true;
}

/* Fills the reply with what the export covers. */
static enum ctxprof_status survey(struct query_answer *answer,
				  struct ctxprof_error *err)
{
	const struct db_series_list *series = &answer->scope.series;
	enum ctxprof_status status = CTXPROF_OK;
	db_sums windows = { 0 };

	if (answer->scope.view)
		answer->reply.stats = *db_view_stats(answer->scope.view);
	for (size_t i = 0; !answer->scope.view && !status && i < series->count;
	     i++)
		status = db_snapshot_windows(answer->snapshot, series->items[i],
					     answer->scope.period, &windows,
					     err);
	array_each(window, &windows)
		stats_add(&answer->reply.stats, &window->stats);
	free(windows.items);
	return status
		       ?: db_snapshot_each_reject(answer->snapshot,
						  count_reject, answer, err);
}

static enum ctxprof_status vouch(const struct export *export,
				 struct ctxprof_error *err)
{
	const struct export_settings *settings = export->settings;
	const struct query_reply *reply = &export->answer->reply;
	char coverage[QUERY_COVERAGE_TEXT];

	export->answer->json.preface.key =
		NULL; /* the coverage has the samples */
	if (export->answer->local) {
		cli_say("the export covers %s; %" PRIu64 " rejected%s",
			query_format_coverage(coverage, &reply->stats),
			reply->rejected,
			reply->rejected ? " (see 'rejects')" : "");
		if (reply->stats.spilled)
			cli_say("%" PRIu64 " calls lost their context to the "
				"runtime's memory budget",
				reply->stats.spilled);
		if (reply->stats.saturated)
			cli_say("some counts are saturated");
	}
	if (reply->stats.profiles < settings->min_profiles)
		return fail(err, CTXPROF_MISMATCH,
			    "too few profiles: %" PRIu64
			    ", and --min-profiles is %" PRIu64,
			    reply->stats.profiles, settings->min_profiles);
	if (settings->max_rejected.given &&
	    reply->rejected > settings->max_rejected.value)
		return fail(err, CTXPROF_MISMATCH,
			    "too many rejected inputs: %" PRIu64
			    ", and --max-rejected is %" PRIu64,
			    reply->rejected, settings->max_rejected.value);
	return CTXPROF_OK;
}

static void json_report(struct query_answer *answer, const char *format)
{
	struct json_writer *json = &answer->json;

	json_begin_object(json, NULL);
	json_put_text(json, "format", format);
	query_json_coverage(json, &answer->reply.stats);
	json_put_count(json, "rejected", answer->reply.rejected);
	json_put_count(json, "spilled", answer->reply.stats.spilled);
	json_put_bool(json, "saturated", answer->reply.stats.saturated);
	json_end_object(json);
}

static enum ctxprof_status answer_export(struct query_answer *answer,
					 struct ctxprof_error *err)
{
	const struct export_settings *settings = answer->call->settings;
	const struct export_format *format = settings->delivery.format;
	struct export export = { .answer = answer, .settings = settings };
	enum ctxprof_status status = CTXPROF_OK;
	unsigned needs, flags;

	TRY(check_options(answer, settings, err));
	needs = format->needs;
	flags = format->load;
	/* Fitting to a binary makes one build of many. */
	if (settings->binaries.count)
		needs &= ~(unsigned)SCOPE_NEED_ONE_BUILD;
	if (settings->binaries.count || settings->path_maps.count)
		flags |= DB_LOAD_NAMES | DB_LOAD_HASHES | DB_LOAD_TABLES;

	TRY(query_answer_open(answer, needs, err));
	TRY(survey(answer, err));
	TRY(vouch(&export, err));
	if (answer->scope.view)
		status = db_view_load_tape(answer->scope.view, flags,
					   &export.tape, err);
	status = status ?: export_deliver(&export, err);
	answer->namer.symbols[0] = NULL;
	tape_release(&export.tape);
	if (!status && answer->local && answer->as_json)
		json_report(answer, format->name);
	return status;
}

const struct query_question query_ask_export = {
	.verb = {
		.name = "export",
		.summary = "write the selection for a compiler, a person or a store",
		.details =
			"Formats:\n"
			"  profdata, proftext  for -fprofile-use and llvm-cov\n"
			"  ctxp, yaml          for clang's -use-ctx-profile; one build\n"
			"  order               a symbol ordering file for lld\n"
			"  pprof, folded, svg  for people\n"
			"  callgrind           for KCachegrind\n"
			"  lcov                for genhtml: lines, branches and functions\n"
			"  ctxraw              for another store\n",
		.groups = { { export_delivery_options,
			      offsetof(struct export_settings, delivery) },
			    { options, 0 }, { query_csir_options, 0 },
			    QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct export_settings),
		.defaults = &(const struct export_settings){ .max_fall = 100 },
		.run = query_question_run,
	},
	.answer = answer_export,
};
