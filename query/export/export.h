/* Writing an export in one of the formats, and putting it in place. */
#ifndef QUERY_EXPORT_EXPORT_H
#define QUERY_EXPORT_EXPORT_H

#include "query/answer.h"
#include "query/call_graph.h"
#include "query/pgo/linked.h"
#include "query/picture/picture.h"
#include "query/remap.h"
#include "query/source/coverage.h"
#include "store/format/contextual.h"

struct export;

/* Options that only some formats have a use for. */
enum export_takes {
	EXPORT_TAKES_TOTALS = 1 << 0,
	EXPORT_TAKES_RECORDS = 1 << 1, /* --llvm, --sparse, filters, --remap */
	EXPORT_TAKES_TARGET = 1 << 2,  /* --for and --path-map */
	EXPORT_TAKES_MEASURE =
		1 << 3, /* a picture: --by, --invert, --cs, a base */
	EXPORT_TAKES_DECAY = 1 << 4,
	EXPORT_TAKES_FALL = 1 << 5, /* we can read it back */
	EXPORT_TAKES_PATH = 1 << 6,
};

struct export_format {
	const char *name;
	const char *file_name;
	const char *content_type;
	enum ctxprof_status (*write)(struct export *export, FILE *out,
				     struct ctxprof_error *err);

	/* What has to be done while the store is at hand, or NULL. */
	enum ctxprof_status (*prepare)(struct export *export,
				       struct ctxprof_error *err);

	unsigned needs; /* enum scope_need */
	unsigned load;	/* enum db_load */
	unsigned takes; /* enum export_takes */
};

/* Its field is a pointer to a format. */
cli_option_parser export_option_format;

/* What to write and where. */
struct export_delivery {
	const struct export_format *format;
	const char *path;
	struct query_maybe by; /* enum picture_measure */
	const char *focus;     /* --path */
	bool invert;
};

extern const struct cli_option export_delivery_options[];

struct export_settings {
	struct query_ask ask;
	struct export_delivery delivery;

	uint64_t min_profiles;
	struct query_maybe max_rejected;
	double max_fall; /* 100 allows any */

	size_t totals; /* enum format_totals */
	uint64_t release;
	bool sparse, across_libraries;
	struct cli_words functions, no_functions;
	const char *remap;
	struct cli_words binaries, path_maps;
};

/* An export under way. Unless it needs no sum, `tape` has the selection. */
struct export
{
	struct query_answer *answer;
	const struct export_settings *settings;
	struct tape tape;
	struct tape *base; /* of a difference, or NULL */
	struct query_call_graph graph;
	struct format_fit fit;
	struct picture_options picture;
	struct query_coverage coverage;
	struct query_maybe
		total; /* of the counters written, if that is known */
	bool kept;     /* some function passed the filters */

	/* What --remap and --for give, once a format has asked for it. */
	struct query_remap remap;
	bool needs_symbols; /* those of --for, even without rules */
	struct pgo_linked linked;
	struct names renames; /* by the rules, and not yet applied */
};

/* Write it to its file, to standard output or into the answer. */
enum ctxprof_status export_deliver(struct export *export,
				   struct ctxprof_error *err);

/* Draw how two finished tapes differ. All but their names may be replaced. */
enum ctxprof_status export_draw_difference(
	struct query_answer *answer, const struct export_delivery *delivery,
	struct tape *base, struct tape *test, struct ctxprof_error *err);

#endif
