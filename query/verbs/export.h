/* Exports: export.c selects, checks and delivers; formats.c writes. */
#ifndef QUERY_VERBS_EXPORT_H
#define QUERY_VERBS_EXPORT_H

#include "query/answer.h"

struct ctxprof_export;

/* Options that only some formats have a use for. */
enum ctxprof_takes {
	CTXPROF_TAKES_TOTALS = 1 << 0,
	CTXPROF_TAKES_RECORDS = 1 << 1, /* --llvm, --sparse, filters, --remap */
	CTXPROF_TAKES_TARGET = 1 << 2,	/* --for and --path-map */
	CTXPROF_TAKES_MEASURE = 1 << 3, /* a picture: --by, --cs, a base */
	CTXPROF_TAKES_DECAY = 1 << 4,
	CTXPROF_TAKES_FALL = 1 << 5, /* we can read it back */
};

struct ctxprof_export_format {
	const char *name;
	const char *file_name;
	const char *content_type;
	enum ctxprof_status (*write)(struct ctxprof_export *export, FILE *out,
				     struct ctxprof_error *err);
	unsigned needs; /* enum ctxprof_need */
	unsigned load;	/* enum ctxprof_load */
	unsigned takes; /* enum ctxprof_takes */
};

/* Its field is a pointer to a format. */
ctxprof_option_parser ctxprof_option_format;

/* What to write and where. */
struct ctxprof_delivery {
	const struct ctxprof_export_format *format;
	const char *path;
	size_t by; /* 0 for the sum of all counters, 1 for entries */
};

extern const struct ctxprof_option ctxprof_delivery_options[];

struct ctxprof_export_settings {
	struct ctxprof_ask ask;
	struct ctxprof_delivery delivery;

	uint64_t min_profiles;
	struct ctxprof_maybe max_rejected;
	double max_fall; /* 100 allows any */

	size_t totals; /* enum ctxprof_totals */
	uint64_t release;
	bool sparse, across_libraries;
	struct ctxprof_words functions, no_functions;
	const char *remap;
	struct ctxprof_words binaries, path_maps;
};

/* An export under way. Unless it needs no sum, the answer has its profile. */
struct ctxprof_export {
	struct ctxprof_answer *answer;
	const struct ctxprof_export_settings *settings;
	const struct ctxprof_profile *base;
	bool kept; /* some function passed the filters */
};

/* Show how the answer's profile differs from `base`, in a picture's format. */
enum ctxprof_status ctxprof_draw_difference(
	struct ctxprof_answer *answer, const struct ctxprof_delivery *delivery,
	const struct ctxprof_profile *base, struct ctxprof_error *err);

#endif
