/* Where a profile's counts belong, and how users pick among those places. */
#ifndef STORE_MODEL_SERIES_H
#define STORE_MODEL_SERIES_H

#include "store/base/clock.h"
#include "store/base/id.h"
#include "store/base/limits.h"
#include "store/model/kind.h"

/* Change the texts through the functions below, which keep them canonical. */
struct ctxprof_series {
	char service[CTXPROF_MAX_SERVICE + 1];
	char build[CTXPROF_MAX_BUILD + 1];	 /* "" when unknown */
	char labels[CTXPROF_MAX_LABEL_TEXT + 1]; /* "k=v,k=v", sorted by key */
	uint32_t kind;
	struct ctxprof_id origin; /* the store that it was rolled up from */
};

/* These fail with CTXPROF_LIMIT, or CTXPROF_CORRUPT for malformed text. */
enum ctxprof_status ctxprof_series_set_service(struct ctxprof_series *series,
					       struct ctxprof_span service,
					       struct ctxprof_error *err);

/* A build id in hex, which is lowered, or any other name for the build. */
enum ctxprof_status ctxprof_series_set_build(struct ctxprof_series *series,
					     struct ctxprof_span build,
					     struct ctxprof_error *err);

/* Add "k=v,k=v". A key that is there already takes the new value. */
enum ctxprof_status ctxprof_series_add_labels(struct ctxprof_series *series,
					      struct ctxprof_span labels,
					      struct ctxprof_error *err);

/* Take the service, build and labels that `given` has. */
enum ctxprof_status ctxprof_series_override(struct ctxprof_series *series,
					    const struct ctxprof_series *given,
					    struct ctxprof_error *err);

/* Step through labels: start with `*rest = series->labels`. */
bool ctxprof_labels_next(const char **rest, struct ctxprof_span *key,
			 struct ctxprof_span *value);

int ctxprof_series_compare(const struct ctxprof_series *a,
			   const struct ctxprof_series *b);

/* Selects the series that have no build. */
#define CTXPROF_NO_BUILD "unknown"

/*
 * Whether `series` has the service, build and labels that `wanted` has. Four or
 * more leading digits of a build id select it.
 */
bool ctxprof_series_matches(const struct ctxprof_series *series,
			    const struct ctxprof_series *wanted);

/* One UTC hour of a series, or a day once its hours have been rolled up. */
struct ctxprof_window {
	uint64_t start;
	uint64_t length;
};

static inline struct ctxprof_window ctxprof_hour_of(uint64_t time)
{
	return (struct ctxprof_window){ time - time % CTXPROF_HOUR,
					CTXPROF_HOUR };
}

/* Facts about a sum of profiles. A zeroed one covers none. */
struct ctxprof_stats {
	uint64_t profiles;
	uint64_t first, last; /* the time covered */
	uint64_t folded;      /* entries counted in an ancestor */
	uint64_t spilled;     /* entries counted flat for lack of memory */
	bool saturated;
};

void ctxprof_stats_add(struct ctxprof_stats *stats,
		       const struct ctxprof_stats *from);

#endif
