/* The formats of `export`: from its settings to each writer's own options. */
#include "query/verbs/export.h"

#include "query/pass.h"
#include "query/pgo/pgo.h"
#include "query/picture/picture.h"
#include "query/symbol.h"
#include "store/base/file.h"
#include "store/format/contextual.h"
#include "store/format/llvm/export.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

static void note(void *context, const char *sentence)
{
	const struct ctxprof_export *export = context;

	if (export->answer->local)
		ctxprof_say("%s", sentence);
}

/* Applies --for and --path-map; `flatten` also makes the profile ordinary. */
static enum ctxprof_status fit_target(struct ctxprof_export *export,
				      bool flatten, struct ctxprof_error *err)
{
	const struct ctxprof_export_settings *settings = export->settings;
	const struct ctxprof_pgo_options options = {
		.binaries = settings->binaries.items,
		.binary_count = settings->binaries.count,
		.path_maps = settings->path_maps.items,
		.path_map_count = settings->path_maps.count,
	};
	struct ctxprof_profile *profile = &export->answer->profile;
	struct ctxprof_profile fitted = { 0 };
	struct ctxprof_pgo_report report = { 0 };
	enum ctxprof_status status;
	char *rest = report.text;

	if (!flatten && !options.binary_count && !options.path_map_count)
		return CTXPROF_OK;
	status = (flatten ? ctxprof_pgo_flatten : ctxprof_pgo_fit)(
		&fitted, profile, &options, &report, err);
	ctxprof_profile_release(profile);
	*profile = fitted;
	while (rest && *rest)
		note(export, strsep(&rest, "\n"));
	return status;
}

static enum ctxprof_status fit_contexts(struct ctxprof_export *export,
					struct ctxprof_fit *fit,
					struct ctxprof_error *err)
{
	fit->totals = (enum ctxprof_totals)export->settings->totals;
	CTXPROF_TRY(fit_target(export, false, err));
	CTXPROF_TRY(ctxprof_profile_fit(&export->answer->profile, fit, err));
	if (export->answer->local && fit->too_deep)
		ctxprof_say("%" PRIu64 " contexts were deeper than clang can "
			    "read, and are now unhandled",
			    fit->too_deep);
	if (export->answer->local && fit->conflicts)
		ctxprof_say(
			"%" PRIu64 " GUID%s, such as 0x%016" PRIx64
			", had several shapes; the lesser ones, with %" PRIu64
			" entries, were left out",
			fit->conflicts, ctxprof_plural(fit->conflicts),
			fit->first_conflict, fit->dropped_entries);
	return CTXPROF_OK;
}

static enum ctxprof_status write_ctxp(struct ctxprof_export *export, FILE *out,
				      struct ctxprof_error *err)
{
	struct ctxprof_fit fit = { 0 };

	CTXPROF_TRY(fit_contexts(export, &fit, err));
	return ctxprof_ctxp_write(&export->answer->profile, &fit, out, err);
}

static enum ctxprof_status write_yaml(struct ctxprof_export *export, FILE *out,
				      struct ctxprof_error *err)
{
	struct ctxprof_fit fit = { 0 };

	CTXPROF_TRY(fit_contexts(export, &fit, err));
	return ctxprof_yaml_write(&export->answer->profile, &fit, out, err);
}

static bool matches_any(const struct ctxprof_words *patterns,
			struct ctxprof_span name,
			struct ctxprof_buffer *scratch)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];

		if (!fnmatch(pattern, name.text, 0) ||
		    !fnmatch(pattern, ctxprof_symbol_of(name).text, 0) ||
		    !fnmatch(pattern, ctxprof_short_name(scratch, 0, name).text,
			     0) ||
		    !fnmatch(pattern,
			     ctxprof_display_name(scratch, 0, name).text, 0))
			return true;
	}
	return false;
}

static bool keep_function(void *context, struct ctxprof_span name)
{
	struct ctxprof_export *export = context;
	const struct ctxprof_export_settings *settings = export->settings;
	struct ctxprof_buffer *scratch = &export->answer->namer.scratch;
	const bool keep = (!settings->functions.count ||
			   matches_any(&settings->functions, name, scratch)) &&
			  !matches_any(&settings->no_functions, name, scratch);

	export->kept |= keep;
	return keep;
}

static enum ctxprof_status remap(struct ctxprof_profile *profile,
				 const char *path, struct ctxprof_error *err)
{
	struct ctxprof_buffer text = { 0 };
	const bool failed = ctxprof_file_load(path, &text, NULL, err) ||
			    ctxprof_profile_remap(
				    profile, ctxprof_buffer_bytes(&text), err);

	ctxprof_buffer_release(&text);
	return failed ? ctxprof_fail_in(err, "%s", path) : CTXPROF_OK;
}

static enum ctxprof_status
write_records(struct ctxprof_export *export,
	      __typeof__(ctxprof_profdata_write) *write, FILE *out,
	      struct ctxprof_error *err)
{
	const struct ctxprof_export_settings *settings = export->settings;
	struct ctxprof_profile *profile = &export->answer->profile;
	const bool filtered =
		settings->functions.count || settings->no_functions.count;
	const struct ctxprof_llvm_options options = {
		.release = (unsigned)settings->release,
		.sparse = settings->sparse,
		.keep = filtered ? keep_function : NULL,
		.note = note,
		.context = export,
	};

	CTXPROF_TRY(fit_target(
		export, profile->series.kind & CTXPROF_KIND_CONTEXTUAL, err));
	if (settings->across_libraries)
		CTXPROF_TRY(ctxprof_profile_resolve_calls(profile, err));
	if (settings->remap)
		CTXPROF_TRY(remap(profile, settings->remap, err));
	CTXPROF_TRY(write(profile, &options, out, err));
	if (filtered && !export->kept)
		return ctxprof_fail(err, CTXPROF_NOT_FOUND,
				    "no function passes the filters");
	return ctxprof_namer_check(&export->answer->namer, err);
}

static enum ctxprof_status write_profdata(struct ctxprof_export *export,
					  FILE *out, struct ctxprof_error *err)
{
	return write_records(export, ctxprof_profdata_write, out, err);
}

static enum ctxprof_status write_proftext(struct ctxprof_export *export,
					  FILE *out, struct ctxprof_error *err)
{
	return write_records(export, ctxprof_proftext_write, out, err);
}

static enum ctxprof_status write_order(struct ctxprof_export *export, FILE *out,
				       struct ctxprof_error *err)
{
	CTXPROF_TRY(fit_target(export, false, err));
	ctxprof_profile_keep_pass(&export->answer->profile, false);
	return ctxprof_order_write(&export->answer->profile, out, err);
}

static enum ctxprof_status draw(struct ctxprof_export *export,
				__typeof__(ctxprof_svg_write) *write, FILE *out,
				struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = &export->answer->profile;
	const struct ctxprof_picture_options options = {
		.entries = export->settings->delivery.by,
		.baseline = export->base,
	};

	if (options.entries)
		CTXPROF_TRY(ctxprof_need_entries(profile->series.kind, err));
	ctxprof_profile_keep_pass(profile, export->answer->ask->sensitive);
	CTXPROF_TRY(fit_target(export, false, err));
	return write(profile, &options, out, err);
}

static enum ctxprof_status write_pprof(struct ctxprof_export *export, FILE *out,
				       struct ctxprof_error *err)
{
	return draw(export, ctxprof_pprof_write, out, err);
}

static enum ctxprof_status write_folded(struct ctxprof_export *export,
					FILE *out, struct ctxprof_error *err)
{
	note(export, CTXPROF_PICTURE_CAVEAT);
	return draw(export, ctxprof_folded_write, out, err);
}

static enum ctxprof_status write_svg(struct ctxprof_export *export, FILE *out,
				     struct ctxprof_error *err)
{
	return draw(export, ctxprof_svg_write, out, err);
}

/* One window of one series, as a roll-up that names where it came from. */
static enum ctxprof_status
write_window(struct ctxprof_answer *answer,
	     const struct ctxprof_stored_series *series,
	     const struct ctxprof_sum *sum, bool more, FILE *out,
	     struct ctxprof_error *err)
{
	const struct ctxprof_window window = sum->window;
	const struct ctxprof_selection selection = {
		.series = &series,
		.count = 1,
		.period = { window.start, window.start + window.length },
	};
	struct ctxprof_profile *profile = &answer->profile;
	struct ctxprof_view *view;
	enum ctxprof_status status;

	CTXPROF_TRY(
		ctxprof_view_open(&view, answer->snapshot, &selection, err));
	ctxprof_profile_clear(profile);
	status = ctxprof_view_load_all(
		view, CTXPROF_LOAD_NAMES | CTXPROF_LOAD_TABLES, profile, err);
	ctxprof_view_close(view);
	CTXPROF_TRY(status);
	profile->series = series->series;
	if (!ctxprof_id_is_set(&profile->series.origin))
		profile->series.origin = ctxprof_db_origin(
			ctxprof_snapshot_info(answer->snapshot), window);
	profile->window = window;
	profile->revision = sum->revision;
	return ctxprof_ctxraw_write(profile, more, out, err);
}

static enum ctxprof_status write_ctxraw(struct ctxprof_export *export,
					FILE *out, struct ctxprof_error *err)
{
	struct ctxprof_answer *answer = export->answer;
	const struct ctxprof_series_list *series = &answer->scope.series;
	enum ctxprof_status status = CTXPROF_OK;
	ctxprof_sums windows = { 0 };

	for (size_t i = 0; !status && i < series->count; i++) {
		windows.count = 0;
		status = ctxprof_snapshot_windows(
			answer->snapshot, series->items[i],
			answer->ask->selector.period, &windows, err);
		for (size_t j = 0; !status && j < windows.count; j++)
			status = write_window(
				answer, series->items[i], &windows.items[j],
				i + 1 < series->count || j + 1 < windows.count,
				out, err);
	}
	free(windows.items);
	return status;
}

#define BINARY "application/octet-stream"
#define TEXT "text/plain; charset=utf-8"

#define SYMBOLS (CTXPROF_LOAD_NAMES | CTXPROF_LOAD_HASHES | CTXPROF_LOAD_TABLES)
#define SUMMED (CTXPROF_TAKES_TARGET | CTXPROF_TAKES_DECAY)

/* What the formats of one family have in common. */
#define CONTEXTS                                                 \
	.needs = CTXPROF_NEED_CONTEXTS | CTXPROF_NEED_ONE_BUILD, \
	.load = CTXPROF_LOAD_HASHES,                             \
	.takes = SUMMED | CTXPROF_TAKES_TOTALS | CTXPROF_TAKES_FALL
#define RECORDS                               \
	.load = SYMBOLS | CTXPROF_LOAD_ANNEX, \
	.takes = SUMMED | CTXPROF_TAKES_RECORDS | CTXPROF_TAKES_FALL
#define PICTURE                                             \
	.load = CTXPROF_LOAD_NAMES | CTXPROF_LOAD_UNSORTED, \
	.takes = SUMMED | CTXPROF_TAKES_MEASURE

static const struct ctxprof_export_format formats[] = {
	{ "profdata", "profile.profdata", BINARY, write_profdata, RECORDS },
	{ "proftext", "profile.proftext", TEXT, write_proftext, RECORDS },
	{ "ctxp", "profile.ctxp", BINARY, write_ctxp, CONTEXTS },
	{ "yaml", "profile.yaml", TEXT, write_yaml, CONTEXTS },
	{ "order", "profile.order", TEXT, write_order, .load = SYMBOLS,
	  .takes = SUMMED },
	{ "pprof", "profile.pb.gz", BINARY, write_pprof, PICTURE },
	{ "folded", "profile.folded", TEXT, write_folded, PICTURE },
	{ "svg", "profile.svg", "image/svg+xml", write_svg, PICTURE },
	{ "ctxraw", "profile.ctxraw", BINARY, write_ctxraw,
	  .needs = CTXPROF_NEED_CONTEXTS | CTXPROF_NEED_NO_SUM,
	  .takes = CTXPROF_TAKES_FALL },
};

enum ctxprof_status ctxprof_option_format(void *field, const char *text,
					  struct ctxprof_error *err)
{
	size_t choice = 0;

	CTXPROF_TRY(ctxprof_option_choose(text, formats,
					  CTXPROF_LENGTH(formats),
					  sizeof(*formats), &choice, err));
	*(const struct ctxprof_export_format **)field = &formats[choice];
	return CTXPROF_OK;
}
