/* The formats of `export`: from its settings to each writer's own options. */
#include "query/export/export.h"

#include "query/csir.h"
#include "query/export/callgrind.h"
#include "query/export/lcov.h"
#include "query/focus.h"
#include "query/pgo/pgo.h"
#include "query/picture/picture.h"
#include "query/symbol.h"
#include "store/db/rollup_send.h"
#include "store/format/instrprof/export.h"
#include "store/format/instrprof/remap.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

static void note(void *context, const char *sentence)
{
	const struct export *export = context;

	if (export->answer->local)
		cli_say("%s", sentence);
}

/* Gives functions the names that the rules of --remap find in --for. */
static enum ctxprof_status apply_rules(struct export *export,
				       struct ctxprof_error *err)
{
	struct profile *profile = &export->tape.profile;

	if (!export->settings->binaries.count)
		return fail(err, CTXPROF_USAGE,
			    "%s: name, type and encoding lines need the new "
			    "symbols, so give --for BINARY",
			    export->settings->remap);
	if (!query_remap_match(&export->remap, &profile->names,
			       &export->linked.symbols, &export->renames))
		return fail_nomem(err);
	if (export->answer->local)
		cli_say("the rules renamed %zu function%s",
			export->renames.list.count,
			cli_plural(export->renames.list.count));
	/* A contextual profile's tables have the old names: the plan does it.
	 */
	if (profile->series.kind & KIND_CONTEXTUAL)
		return CTXPROF_OK;
	TRY(instrprof_rename(profile, &export->renames, err));
	names_clear(&export->renames);
	return CTXPROF_OK;
}

/* For `--for` to give symbols alone, its binaries need no function table. */
static enum ctxprof_status read_targets(struct export *export,
					struct pgo_options *options,
					struct ctxprof_error *err)
{
	const struct export_settings *settings = export->settings;

	if (settings->remap)
		TRY(query_remap_load(&export->remap, settings->remap, err));
	if (!export->remap.rules.list.count && !export->needs_symbols)
		return CTXPROF_OK;
	TRY(pgo_linked_read(&export->linked, options->binaries,
			    options->binary_count, err));
	options->binaries = export->linked.with_tables.items;
	options->binary_count = export->linked.with_tables.count;
	return export->remap.rules.list.count ? apply_rules(export, err)
					      : CTXPROF_OK;
}

/* Applies --for and --path-map; `flatten` also makes the profile ordinary. */
static enum ctxprof_status retarget(struct export *export, bool flatten,
				    struct ctxprof_error *err)
{
	const struct export_settings *settings = export->settings;
	struct pgo_options options = {
		.renames = &export->renames,
		.binaries = settings->binaries.items,
		.binary_count = settings->binaries.count,
		.path_maps = settings->path_maps.items,
		.path_map_count = settings->path_maps.count,
	};
	struct tape fitted = { 0 };
	struct pgo_report report = { 0 };
	enum ctxprof_status status;
	char *rest = report.text;

	TRY(read_targets(export, &options, err));
	if (!flatten && !options.binary_count && !options.path_map_count)
		return CTXPROF_OK;
	status = (flatten ? pgo_flatten : pgo_retarget)(&fitted, &export->tape,
							&options, &report, err);
	tape_release(&export->tape);
	export->tape = fitted;
	while (rest && *rest)
		note(export, strsep(&rest, "\n"));
	return status;
}

static enum ctxprof_status prepare_ctxp(struct export *export,
					struct ctxprof_error *err)
{
	struct format_fit *fit = &export->fit;

	fit->totals = (enum format_totals)export->settings->totals;
	TRY(retarget(export, false, err));
	TRY(format_fit(&export->tape, fit, err));
	export->total = (struct query_maybe){ tape_sum(&export->tape), true };
	if (export->answer->local && fit->too_deep)
		cli_say("%" PRIu64 " contexts were deeper than clang can "
			"read, and are now unhandled",
			fit->too_deep);
	if (export->answer->local && fit->conflicts)
		cli_say("%" PRIu64 " GUID%s, such as 0x%016" PRIx64
			", had several shapes; all but one, with %" PRIu64
			" entries, were left out",
			fit->conflicts, cli_plural(fit->conflicts),
			fit->first_conflict, fit->dropped_entries);
	return CTXPROF_OK;
}

static enum ctxprof_status write_ctxp(struct export *export, FILE *out,
				      struct ctxprof_error *err)
{
	TRY(prepare_ctxp(export, err));
	return ctxp_write(&export->tape, &export->fit, out, err);
}

static enum ctxprof_status write_yaml(struct export *export, FILE *out,
				      struct ctxprof_error *err)
{
	TRY(prepare_ctxp(export, err));
	return ctxp_yaml_write(&export->tape, &export->fit, out, err);
}

static bool matches_any(const struct cli_words *patterns, struct span name,
			struct buffer *scratch)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i];

		if (!fnmatch(pattern, name.text, 0) ||
		    !fnmatch(pattern, query_symbol_of(name).text, 0) ||
		    !fnmatch(pattern, query_short_name(scratch, 0, name).text,
			     0) ||
		    !fnmatch(pattern, query_display_name(scratch, 0, name).text,
			     0))
			return true;
	}
	return false;
}

static bool keep_function(void *context, struct span name)
{
	struct export *export = context;
	const struct export_settings *settings = export->settings;
	struct buffer *scratch = &export->answer->namer.scratch;
	const bool keep = (!settings->functions.count ||
			   matches_any(&settings->functions, name, scratch)) &&
			  !matches_any(&settings->no_functions, name, scratch);

	export->kept |= keep;
	return keep;
}

static enum ctxprof_status write_records(struct export *export,
					 __typeof__(profdata_write) *write,
					 FILE *out, struct ctxprof_error *err)
{
	const struct export_settings *settings = export->settings;
	struct profile *profile = &export->tape.profile;
	const bool filtered =
		settings->functions.count || settings->no_functions.count;
	const struct instrprof_options options = {
		.release = (unsigned)settings->release,
		.sparse = settings->sparse,
		.marked = true,
		.keep = filtered ? keep_function : NULL,
		.note = note,
		.context = export,
	};

	TRY(retarget(export, profile->series.kind & KIND_CONTEXTUAL, err));
	if (settings->across_libraries)
		TRY(instrprof_resolve_calls(profile, err));
	if (export->remap.renames.list.count)
		TRY(instrprof_rename(profile, &export->remap.renames, err));
	TRY(write(profile, &options, out, err));
	if (filtered && !export->kept)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no function passes the filters");
	return query_namer_check(&export->answer->namer, err);
}

static enum ctxprof_status write_profdata(struct export *export, FILE *out,
					  struct ctxprof_error *err)
{
	return write_records(export, profdata_write, out, err);
}

static enum ctxprof_status write_proftext(struct export *export, FILE *out,
					  struct ctxprof_error *err)
{
	return write_records(export, proftext_write, out, err);
}

static enum ctxprof_status write_order(struct export *export, FILE *out,
				       struct ctxprof_error *err)
{
	export->needs_symbols = true;
	TRY(retarget(export, false, err));
	query_keep_csir(&export->tape.profile, false);
	return pgo_order_write(&export->tape, &export->linked, out, err);
}

/* Applies --path and --invert, and looks up the code of every function. */
static enum ctxprof_status focus(struct export *export, struct tape *tape,
				 struct ctxprof_error *err)
{
	const struct export_delivery *delivery = &export->settings->delivery;
	struct query_answer *answer = export->answer;
	enum ctxprof_status status = CTXPROF_OK;
	uint8_t *chosen = NULL;

	if (delivery->focus && (*delivery->focus || !delivery->invert))
		status = query_choose_path(&answer->namer,
					   export->base ? NULL : &answer->maps,
					   tape, delivery->focus, &chosen, err);
	if (!status && delivery->invert)
		status = query_invert(tape, chosen, &answer->maps, err);
	else if (!status && chosen)
		status = query_focus(tape, chosen, err);
	if (!status && export->picture.maps)
		array_each(function, &tape->profile.functions)
			query_maps_code(&answer->maps, function);
	free(chosen);
	return status ?: query_maps_check(&answer->maps, err);
}

/* A contextual profile has no such records, and so nothing left to draw. */
static enum ctxprof_status keep_csir(struct tape *tape, bool csir,
				     struct ctxprof_error *err)
{
	if (csir && tape->runs.count)
		return tape_replace(tape, &(struct tape){ 0 }, true, err);
	query_keep_csir(&tape->profile, csir);
	return CTXPROF_OK;
}

static enum ctxprof_status prepare_picture(struct export *export,
					   struct ctxprof_error *err)
{
	const struct export_settings *settings = export->settings;
	const struct query_maybe by = settings->delivery.by;
	struct picture_options *options = &export->picture;
	struct query_answer *answer = export->answer;

	/* Source maps know functions by their old names and modules. */
	const bool mapped = !settings->binaries.count &&
			    !settings->path_maps.count &&
			    query_maps_complete(&answer->maps);

	options->measure = by.given ? (enum picture_measure)by.value
			   : mapped ? PICTURE_COST
				    : PICTURE_SUM;
	options->maps = mapped || options->measure == PICTURE_COST
				? &answer->maps
				: NULL;
	options->baseline = export->base;
	options->inverted = settings->delivery.invert;
	if (options->measure == PICTURE_ENTRIES)
		TRY(query_need_entries(export->tape.profile.series.kind, err));
	if (options->measure == PICTURE_COST)
		TRY(query_maps_need(&answer->maps, err));
	TRY(keep_csir(&export->tape, answer->ask->csir, err));
	TRY(retarget(export, false, err));
	TRY(focus(export, &export->tape, err));
	return export->base ? focus(export, export->base, err) : CTXPROF_OK;
}

static enum ctxprof_status write_pprof(struct export *export, FILE *out,
				       struct ctxprof_error *err)
{
	return picture_pprof_write(&export->tape, &export->picture, out, err);
}

static enum ctxprof_status write_folded(struct export *export, FILE *out,
					struct ctxprof_error *err)
{
	note(export, PICTURE_CAVEAT);
	return picture_folded_write(&export->tape, &export->picture, out, err);
}

static enum ctxprof_status write_svg(struct export *export, FILE *out,
				     struct ctxprof_error *err)
{
	return picture_svg_write(&export->tape, &export->picture, out, err);
}

static enum ctxprof_status prepare_callgrind(struct export *export,
					     struct ctxprof_error *err)
{
	struct query_answer *answer = export->answer;

	answer->namer.symbols[0] = &export->tape.profile.names;
	query_keep_csir(&export->tape.profile, false);
	TRY(focus(export, &export->tape, err));
	TRY(query_call_graph_init(&export->graph, &export->tape, &answer->maps,
				  err));
	return query_maps_check(&answer->maps, err);
}

static enum ctxprof_status write_callgrind(struct export *export, FILE *out,
					   struct ctxprof_error *err)
{
	return export_callgrind(&export->tape.profile, &export->graph,
				&export->answer->namer, out, err);
}

static enum ctxprof_status prepare_lcov(struct export *export,
					struct ctxprof_error *err)
{
	const char *path = export->settings->delivery.focus;
	struct query_answer *answer = export->answer;
	enum ctxprof_status status = query_maps_need(&answer->maps, err);
	uint8_t *chosen = NULL;
	size_t outdated = 0;

	export->coverage.maps = &answer->maps;
	if (!status && path)
		status = query_choose_path(&answer->namer, &answer->maps,
					   &export->tape, path, &chosen, err);
	status = status
			 ?: query_coverage_fill(&export->coverage,
						&export->tape, chosen, err);
	free(chosen);
	array_each(file, &export->coverage.files)
		outdated += file->outdated;
	if (outdated)
		note(export, "the counts of files that have changed since are "
			     "left out");
	if (kind_is_estimate(answer->scope.kind))
		note(export, "counts are estimates from samples: a line with 0 "
			     "may have run");
	return status;
}

static enum ctxprof_status write_lcov(struct export *export, FILE *out,
				      struct ctxprof_error *err)
{
	return export_lcov(&export->coverage, out, err);
}

struct unit_writer {
	FILE *out;
	uint64_t *total;
};

static enum ctxprof_status write_unit(void *context, const struct tape *unit,
				      enum db_rollup_next next,
				      struct ctxprof_error *err)
{
	const struct unit_writer *writer = context;

	*writer->total = count_add(*writer->total, tape_sum(unit));
	return ctxraw_write_tape(unit, next != DB_NEXT_NONE, writer->out, err);
}

static enum ctxprof_status write_ctxraw(struct export *export, FILE *out,
					struct ctxprof_error *err)
{
	struct query_answer *answer = export->answer;
	struct unit_writer writer = { out, &export->total.value };

	export->total.given = true;
	return db_snapshot_roll_up_tapes(
		answer->snapshot, &answer->scope.series, answer->scope.period,
		write_unit, &writer, err);
}

#define BINARY "application/octet-stream"
#define TEXT "text/plain; charset=utf-8"

#define SYMBOLS (DB_LOAD_NAMES | DB_LOAD_HASHES | DB_LOAD_TABLES)
#define SUMMED (EXPORT_TAKES_TARGET | EXPORT_TAKES_DECAY)

/* What the formats of one family have in common. */
#define CONTEXTS                                             \
	.needs = SCOPE_NEED_CONTEXTS | SCOPE_NEED_ONE_BUILD, \
	.load = DB_LOAD_HASHES,                              \
	.takes = SUMMED | EXPORT_TAKES_TOTALS | EXPORT_TAKES_FALL
#define RECORDS                             \
	.load = SYMBOLS | DB_LOAD_METADATA, \
	.takes = SUMMED | EXPORT_TAKES_RECORDS | EXPORT_TAKES_FALL
#define PICTURE                                            \
	.prepare = prepare_picture, .load = DB_LOAD_NAMES, \
	.takes = SUMMED | EXPORT_TAKES_MEASURE | EXPORT_TAKES_PATH

static const struct export_format formats[] = {
	{ "profdata", "profile.profdata", BINARY, write_profdata, RECORDS },
	{ "proftext", "profile.proftext", TEXT, write_proftext, RECORDS },
	{ "ctxp", "profile.ctxp", BINARY, write_ctxp, CONTEXTS },
	{ "yaml", "profile.yaml", TEXT, write_yaml, CONTEXTS },
	{ "order", "profile.order", TEXT, write_order,
	  .load = SYMBOLS | DB_LOAD_METADATA, .takes = SUMMED },
	{ "pprof", "profile.pb.gz", BINARY, write_pprof, PICTURE },
	{ "folded", "profile.folded", TEXT, write_folded, PICTURE },
	{ "svg", "profile.svg", "image/svg+xml", write_svg, PICTURE },
	{ "callgrind", "callgrind.out", TEXT, write_callgrind,
	  prepare_callgrind, .load = DB_LOAD_NAMES | DB_LOAD_HASHES,
	  .takes = EXPORT_TAKES_DECAY | EXPORT_TAKES_PATH },
	{ "lcov", "lcov.info", TEXT, write_lcov, prepare_lcov,
	  .needs = SCOPE_NEED_CONTEXTS, .load = DB_LOAD_HASHES,
	  .takes = EXPORT_TAKES_PATH },
	{ "ctxraw", "profile.ctxraw", BINARY, write_ctxraw,
	  .needs = SCOPE_NEED_NO_SUM | SCOPE_NEED_LATE,
	  .takes = EXPORT_TAKES_FALL },
};

enum ctxprof_status export_option_format(void *field, const char *text,
					 struct ctxprof_error *err)
{
	size_t choice = 0;

	TRY(cli_option_choose(text, formats, ARRAY_LENGTH(formats),
			      sizeof(*formats), &choice, err));
	*(const struct export_format **)field = &formats[choice];
	return CTXPROF_OK;
}
