/* export: choosing what to write, vouching for it, and putting it in place. */
#include "query/verbs/export.h"

#include "query/summary.h"
#include "store/base/file.h"
#include "store/format/format.h"
#include "store/format/llvm/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static enum ctxprof_status choose(const char *first, const char *second,
				  void *field, const char *text,
				  struct ctxprof_error *err)
{
	const char *const names[] = { first, second };

	return ctxprof_option_choose(text, (const void *)names, 2,
				     sizeof(*names), field, err);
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

	if (ctxprof_parse_u64(ctxprof_span_of(text), release) &&
	    *release >= CTXPROF_LLVM_OLDEST && *release <= CTXPROF_LLVM_NEWEST)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_USAGE,
			    "expected a release from %d to %d, not '%s'",
			    CTXPROF_LLVM_OLDEST, CTXPROF_LLVM_NEWEST, text);
}

const struct ctxprof_option ctxprof_delivery_options[] = {
	{ "format", "FORMAT", "what to write", ctxprof_option_format,
	  .offset = offsetof(struct ctxprof_delivery, format) },
	{ "output", "FILE", "replace FILE instead of writing to stdout",
	  ctxprof_option_text,
	  .offset = offsetof(struct ctxprof_delivery, path), .letter = 'o',
	  .local = true },
	{ "by", "MEASURE", "a picture's widths: sum or entries", parse_by,
	  .offset = offsetof(struct ctxprof_delivery, by) },
	{ 0 },
};

#define FIELD(name) .offset = offsetof(struct ctxprof_export_settings, name)

static const struct ctxprof_option options[] = {
	{ "min-profiles", "N", "fail if fewer profiles are covered",
	  ctxprof_option_number, FIELD(min_profiles) },
	{ "max-rejected", "N", "fail if more inputs were rejected",
	  ctxprof_option_maybe, FIELD(max_rejected) },
	{ "max-fall", "PERCENT",
	  "fail if counts fell more since FILE was written",
	  ctxprof_option_percent, FIELD(max_fall), .local = true },
	{ "half-life", "DURATION", "halve a window's counts for each such age",
	  ctxprof_option_duration, FIELD(ask.selector.half_life) },
	{ "totals", "true|stored", "ctxp, yaml: true counts, or the plain sums",
	  parse_totals, FIELD(totals) },
	{ "llvm", "N", "profdata: the LLVM release that will read it",
	  parse_release, FIELD(release) },
	{ "sparse", NULL, "profdata: leave out functions that never ran",
	  ctxprof_option_flag, FIELD(sparse) },
	{ "function", "PATTERN",
	  "profdata: only these functions; may be repeated",
	  ctxprof_option_words, FIELD(functions) },
	{ "no-function", "PATTERN", "profdata: not these functions",
	  ctxprof_option_words, FIELD(no_functions) },
	{ "across-libraries", NULL,
	  "profdata: name call targets in other modules", ctxprof_option_flag,
	  FIELD(across_libraries) },
	{ "remap", "FILE", "profdata: rename by lines of 'OLD NEW'",
	  ctxprof_option_text, FIELD(remap), .local = true },
	{ "for", "BINARY", "keep only what fits this build; may be repeated",
	  ctxprof_option_words, FIELD(binaries), .local = true },
	{ "path-map", "OLD=NEW", "rename statics whose path starts with OLD",
	  ctxprof_option_words, FIELD(path_maps) },
	{ 0 },
};

static enum ctxprof_status
check_options(const struct ctxprof_answer *answer,
	      const struct ctxprof_export_settings *settings,
	      struct ctxprof_error *err)
{
	const struct ctxprof_delivery *delivery = &settings->delivery;
	const struct {
		const char *name;
		bool given;
		unsigned takes;
	} uses[] = {
		{ "totals", settings->totals, CTXPROF_TAKES_TOTALS },
		{ "llvm", settings->release, CTXPROF_TAKES_RECORDS },
		{ "sparse", settings->sparse, CTXPROF_TAKES_RECORDS },
		{ "function", settings->functions.count,
		  CTXPROF_TAKES_RECORDS },
		{ "no-function", settings->no_functions.count,
		  CTXPROF_TAKES_RECORDS },
		{ "across-libraries", settings->across_libraries,
		  CTXPROF_TAKES_RECORDS },
		{ "remap", settings->remap, CTXPROF_TAKES_RECORDS },
		{ "for", settings->binaries.count, CTXPROF_TAKES_TARGET },
		{ "path-map", settings->path_maps.count, CTXPROF_TAKES_TARGET },
		{ "by", delivery->by, CTXPROF_TAKES_MEASURE },
		{ "cs", settings->ask.sensitive, CTXPROF_TAKES_MEASURE },
		{ "half-life", settings->ask.selector.half_life,
		  CTXPROF_TAKES_DECAY },
		{ "max-fall", settings->max_fall < 100, CTXPROF_TAKES_FALL },
	};
	const bool to_file = delivery->path && strcmp(delivery->path, "-");

	if (!delivery->format)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "export needs --format");
	for (size_t i = 0; i < CTXPROF_LENGTH(uses); i++)
		if (uses[i].given && !(delivery->format->takes & uses[i].takes))
			return ctxprof_fail(
				err, CTXPROF_USAGE, "--%s does not apply to %s",
				uses[i].name, delivery->format->name);
	if (!to_file && settings->max_fall < 100)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "--max-fall compares with the file that -o "
				    "replaces, so it needs -o");
	if (!to_file && answer->local && answer->as_json)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "--json reports on stdout, so it needs -o");
	return CTXPROF_OK;
}

static bool count_reject(void *context, const struct ctxprof_reject *reject)
{
	struct ctxprof_answer *answer = context;

	answer->reply.rejected +=
		ctxprof_selector_covers(&answer->ask->selector, reject);
	return true;
}

/* Fills the reply with what the export covers. */
static enum ctxprof_status survey(struct ctxprof_answer *answer,
				  struct ctxprof_error *err)
{
	const struct ctxprof_series_list *series = &answer->scope.series;
	enum ctxprof_status status = CTXPROF_OK;
	ctxprof_sums windows = { 0 };

	if (answer->scope.view)
		answer->reply.stats = *ctxprof_view_stats(answer->scope.view);
	for (size_t i = 0; !answer->scope.view && !status && i < series->count;
	     i++)
		status = ctxprof_snapshot_windows(
			answer->snapshot, series->items[i],
			answer->ask->selector.period, &windows, err);
	ctxprof_array_each(window, &windows)
		ctxprof_stats_add(&answer->reply.stats, &window->stats);
	free(windows.items);
	return status
		       ?: ctxprof_snapshot_each_reject(
				  answer->snapshot, count_reject, answer, err);
}

static enum ctxprof_status vouch(const struct ctxprof_export *export,
				 struct ctxprof_error *err)
{
	const struct ctxprof_export_settings *settings = export->settings;
	const struct ctxprof_reply *reply = &export->answer->reply;
	char coverage[CTXPROF_COVERAGE_TEXT];

	if (export->answer->local) {
		ctxprof_say("the export covers %s; %" PRIu64 " rejected%s",
			    ctxprof_format_coverage(coverage, &reply->stats),
			    reply->rejected,
			    reply->rejected ? " (see 'rejects')" : "");
		if (reply->stats.spilled)
			ctxprof_say("%" PRIu64
				    " calls lost their context to the "
				    "runtime's memory budget",
				    reply->stats.spilled);
		if (reply->stats.saturated)
			ctxprof_say("some counts are saturated");
	}
	if (reply->stats.profiles < settings->min_profiles)
		return ctxprof_fail(err, CTXPROF_MISMATCH,
				    "too few profiles: %" PRIu64
				    ", and --min-profiles is %" PRIu64,
				    reply->stats.profiles,
				    settings->min_profiles);
	if (settings->max_rejected.given &&
	    reply->rejected > settings->max_rejected.value)
		return ctxprof_fail(err, CTXPROF_MISMATCH,
				    "too many rejected inputs: %" PRIu64
				    ", and --max-rejected is %" PRIu64,
				    reply->rejected,
				    settings->max_rejected.value);
	return CTXPROF_OK;
}

static enum ctxprof_status total_of(const char *path, uint64_t *total,
				    struct ctxprof_error *err)
{
	struct ctxprof_profile profile = { 0 };
	const enum ctxprof_status status =
		ctxprof_profile_read_mixed(&profile, path, err);

	*total = 0;
	ctxprof_array_each(node, &profile.nodes)
		if (!status && ctxprof_node_is_context(node))
			*total = ctxprof_count_add(
				*total, ctxprof_node_sum(&profile, node));
	ctxprof_profile_release(&profile);
	return status;
}

/* Reads back both the new file and the one that it is about to replace. */
static enum ctxprof_status check_fall(const struct ctxprof_output *output,
				      double max_fall,
				      struct ctxprof_error *err)
{
	uint64_t before, after;
	char unnamed[32];

	if (max_fall >= 100 || !output->temporary || access(output->path, F_OK))
		return CTXPROF_OK;
	if (fflush(output->stream) || ferror(output->stream))
		return ctxprof_fail_errno(err, "cannot write %s", output->path);
	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d",
		 fileno(output->stream));
	if (total_of(output->path, &before, err) ||
	    total_of(output->unnamed ? unnamed : output->temporary, &after,
		     err))
		return ctxprof_fail_in(err, "--max-fall");
	if (after >= before ||
	    ctxprof_percent(before - after, before) <= max_fall)
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_MISMATCH,
			    "the total count fell by %.1f%%, from %" PRIu64
			    " to %" PRIu64 "; %s is left as it was",
			    ctxprof_percent(before - after, before), before,
			    after, output->path);
}

static enum ctxprof_status write_to(struct ctxprof_export *export,
				    struct ctxprof_output *output,
				    struct ctxprof_error *err)
{
	const struct ctxprof_delivery *delivery = &export->settings->delivery;
	const struct ctxprof_export_format *format = delivery->format;

	CTXPROF_TRY(ctxprof_output_open(output, delivery->path, err));
	if (isatty(fileno(output->stream)) &&
	    !strncmp(format->content_type, "application/", 12))
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "%s is binary: give -o FILE, or use a pipe",
				    format->name);
	if (!output->temporary)
		ctxprof_ticker_stop(&export->answer->ticker);
	CTXPROF_TRY(format->write(export, output->stream, err));
	CTXPROF_TRY(check_fall(output, export->settings->max_fall, err));
	return ctxprof_output_commit(output, err);
}

static enum ctxprof_status deliver(struct ctxprof_export *export,
				   struct ctxprof_error *err)
{
	const struct ctxprof_export_format *format =
		export->settings->delivery.format;
	struct ctxprof_answer *answer = export->answer;
	struct ctxprof_output output = { 0 };
	enum ctxprof_status status;

	/* Writing may wait for a pipe, so it must not hold the store. */
	if (!(format->needs & CTXPROF_NEED_NO_SUM))
		ctxprof_answer_let_go(answer);
	answer->reply.content_type = format->content_type;
	answer->reply.file_name = format->file_name;
	if (!answer->local)
		return format->write(export, answer->screen.out, err);
	status = write_to(export, &output, err);
	ctxprof_output_release(&output);
	return status;
}

enum ctxprof_status ctxprof_draw_difference(
	struct ctxprof_answer *answer, const struct ctxprof_delivery *delivery,
	const struct ctxprof_profile *base, struct ctxprof_error *err)
{
	const struct ctxprof_export_settings settings = {
		.delivery = *delivery,
		.max_fall = 100,
	};

	answer->reply.stats = answer->profile.stats;
	return deliver(
		&(struct ctxprof_export){ answer, &settings, base, false },
		err);
}

static void json_report(struct ctxprof_answer *answer, const char *format)
{
	struct ctxprof_json *json = &answer->json;

	ctxprof_json_object(json, NULL);
	ctxprof_json_text(json, "format", format);
	ctxprof_json_coverage(json, &answer->reply.stats);
	ctxprof_json_count(json, "rejected", answer->reply.rejected);
	ctxprof_json_count(json, "spilled", answer->reply.stats.spilled);
	ctxprof_json_bool(json, "saturated", answer->reply.stats.saturated);
	ctxprof_json_end_object(json);
}

static enum ctxprof_status answer_export(struct ctxprof_answer *answer,
					 struct ctxprof_error *err)
{
	const struct ctxprof_export_settings *settings = answer->call->settings;
	const struct ctxprof_export_format *format = settings->delivery.format;
	struct ctxprof_export export = { .answer = answer,
					 .settings = settings };
	unsigned needs, flags;

	CTXPROF_TRY(check_options(answer, settings, err));
	needs = format->needs;
	flags = format->load;
	/* Fitting to a binary makes one build of many. */
	if (settings->binaries.count)
		needs &= ~(unsigned)CTXPROF_NEED_ONE_BUILD;
	if (settings->binaries.count || settings->path_maps.count)
		flags = (flags & ~(unsigned)CTXPROF_LOAD_UNSORTED) |
			CTXPROF_LOAD_NAMES | CTXPROF_LOAD_HASHES |
			CTXPROF_LOAD_TABLES;

	CTXPROF_TRY(ctxprof_answer_open(answer, needs, err));
	CTXPROF_TRY(survey(answer, err));
	CTXPROF_TRY(vouch(&export, err));
	if (answer->scope.view)
		CTXPROF_TRY(ctxprof_view_load_all(answer->scope.view, flags,
						  &answer->profile, err));
	CTXPROF_TRY(deliver(&export, err));
	if (answer->local && answer->as_json)
		json_report(answer, format->name);
	return CTXPROF_OK;
}

const struct ctxprof_question ctxprof_ask_export = {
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
		.groups = { { ctxprof_delivery_options,
			      offsetof(struct ctxprof_export_settings, delivery) },
			    { options, 0 }, { ctxprof_pass_options, 0 },
			    CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct ctxprof_export_settings),
		.defaults = &(const struct ctxprof_export_settings){ .max_fall = 100 },
		.run = ctxprof_question_run,
	},
	.answer = answer_export,
};
