/* export: choosing what to write, vouching for it, and putting it in place. */
#include "query/export/export.h"

#include "base/file.h"
#include "query/summary.h"
#include "store/format/format.h"
#include "store/format/instrprof/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static enum ctxprof_status choose(const char *first, const char *second,
				  void *field, const char *text,
				  struct ctxprof_error *err)
{
	const char *const names[] = { first, second };

	return cli_option_choose(text, (const void *)names, 2, sizeof(*names),
				 field, err);
}

static enum ctxprof_status parse_by(void *field, const char *text,
				    struct ctxprof_error *err)
{
	return choose("sum", "entries", field, text, err);
}

static enum ctxprof_status parse_totals(void *field, const char *text,
					struct ctxprof_error *err)
{
	return choose("true", "stored", field, text, err);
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

const struct cli_option export_delivery_options[] = {
	{ "format", "FORMAT", "what to write", export_option_format,
	  .offset = offsetof(struct export_delivery, format) },
	{ "output", "FILE", "replace FILE instead of writing to stdout",
	  cli_option_text, .offset = offsetof(struct export_delivery, path),
	  .letter = 'o', .local = true },
	{ "by", "MEASURE", "a picture's widths: sum or entries", parse_by,
	  .offset = offsetof(struct export_delivery, by) },
	{ 0 },
};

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
	{ "remap", "FILE", "profdata: rename by lines of 'OLD NEW'",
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
		{ "by", delivery->by, EXPORT_TAKES_MEASURE },
		{ "cs", settings->ask.sensitive, EXPORT_TAKES_MEASURE },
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
					     answer->ask->selector.period,
					     &windows, err);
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

static enum ctxprof_status total_of(const char *path, uint64_t *total,
				    struct ctxprof_error *err)
{
	struct profile profile = { 0 };
	const enum ctxprof_status status =
		format_read_mixed(&profile, path, err);

	*total = 0;
	array_each(node, &profile.nodes)
		if (!status && node_is_context(node))
			*total = count_add(*total,
					   query_node_sum(&profile, node));
	profile_release(&profile);
	return status;
}

/* Reads back both the new file and the one that it is about to replace. */
static enum ctxprof_status check_fall(const struct output_file *output,
				      double max_fall,
				      struct ctxprof_error *err)
{
	uint64_t before, after;
	char unnamed[32];

	if (max_fall >= 100 || !output->temporary || access(output->path, F_OK))
		return CTXPROF_OK;
	if (fflush(output->stream) || ferror(output->stream))
		return fail_errno(err, "cannot write %s", output->path);
	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d",
		 fileno(output->stream));
	if (total_of(output->path, &before, err) ||
	    total_of(output->unnamed ? unnamed : output->temporary, &after,
		     err))
		return fail_in(err, "--max-fall");
	if (after >= before ||
	    query_percent(before - after, before) <= max_fall)
		return CTXPROF_OK;
	return fail(err, CTXPROF_MISMATCH,
		    "the total count fell by %.1f%%, from %" PRIu64
		    " to %" PRIu64 "; %s is left as it was",
		    query_percent(before - after, before), before, after,
		    output->path);
}

static enum ctxprof_status write_to(struct export *export,
				    struct output_file *output,
				    struct ctxprof_error *err)
{
	const struct export_delivery *delivery = &export->settings->delivery;
	const struct export_format *format = delivery->format;

	TRY(output_open(output, delivery->path, err));
	if (isatty(fileno(output->stream)) &&
	    !strncmp(format->content_type, "application/", 12))
		return fail(err, CTXPROF_USAGE,
			    "%s is binary: give -o FILE, or use a pipe",
			    format->name);
	if (!output->temporary)
		cli_ticker_stop(&export->answer->ticker);
	TRY(format->write(export, output->stream, err));
	TRY(check_fall(output, export->settings->max_fall, err));
	return output_commit(output, err);
}

static enum ctxprof_status deliver(struct export *export,
				   struct ctxprof_error *err)
{
	const struct export_format *format = export->settings->delivery.format;
	struct query_answer *answer = export->answer;
	struct output_file output = { 0 };
	enum ctxprof_status status;

	/* Writing may wait for a pipe, so it must not hold the store. */
	if (!(format->needs & SCOPE_NEED_NO_SUM))
		query_answer_let_go(answer);
	answer->reply.content_type = format->content_type;
	answer->reply.file_name = format->file_name;
	if (!answer->local)
		return format->write(export, answer->screen.out, err);
	status = write_to(export, &output, err);
	output_release(&output);
	return status;
}

enum ctxprof_status
export_draw_difference(struct query_answer *answer,
		       const struct export_delivery *delivery,
		       const struct profile *base, struct ctxprof_error *err)
{
	const struct export_settings settings = {
		.delivery = *delivery,
		.max_fall = 100,
	};

	answer->reply.stats = answer->profile.stats;
	return deliver(&(struct export){ answer, &settings, base, false }, err);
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
	unsigned needs, flags;

	TRY(check_options(answer, settings, err));
	needs = format->needs;
	flags = format->load;
	/* Fitting to a binary makes one build of many. */
	if (settings->binaries.count)
		needs &= ~(unsigned)SCOPE_NEED_ONE_BUILD;
	if (settings->binaries.count || settings->path_maps.count)
		flags = (flags & ~(unsigned)DB_LOAD_UNSORTED) | DB_LOAD_NAMES |
			DB_LOAD_HASHES | DB_LOAD_TABLES;

	TRY(query_answer_open(answer, needs, err));
	TRY(survey(answer, err));
	TRY(vouch(&export, err));
	if (answer->scope.view)
		TRY(db_view_load_all(answer->scope.view, flags,
				     &answer->profile, err));
	TRY(deliver(&export, err));
	if (answer->local && answer->as_json)
		json_report(answer, format->name);
	return CTXPROF_OK;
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
			"  ctxraw              for another store\n",
		.groups = { { export_delivery_options,
			      offsetof(struct export_settings, delivery) },
			    { options, 0 }, { query_pass_options, 0 },
			    QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct export_settings),
		.defaults = &(const struct export_settings){ .max_fall = 100 },
		.run = query_question_run,
	},
	.answer = answer_export,
};
