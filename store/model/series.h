/* Where a profile's counts belong, and how users pick among those places. */
#ifndef STORE_MODEL_SERIES_H
#define STORE_MODEL_SERIES_H

#include "base/clock.h"
#include "base/id.h"
#include "base/limits.h"
#include "store/model/kind.h"

/* Change the texts through the functions below, which keep them canonical. */
struct series {
	char service[MAX_SERVICE + 1];
	char build[MAX_BUILD + 1];	 /* "" when unknown */
	char labels[MAX_LABEL_TEXT + 1]; /* "k=v,k=v", sorted by key */
	uint32_t kind;
	struct id origin; /* the store that it was rolled up from */
};

/* These fail with CTXPROF_LIMIT, or CTXPROF_CORRUPT for malformed text. */
enum ctxprof_status series_set_service(struct series *series,
				       struct span service,
				       struct ctxprof_error *err);

/* A build id in hex, which is lowered, or any other name for the build. */
enum ctxprof_status series_set_build(struct series *series, struct span build,
				     struct ctxprof_error *err);

/* Add "k=v,k=v". A key that is there already takes the new value. */
enum ctxprof_status series_add_labels(struct series *series, struct span labels,
				      struct ctxprof_error *err);

/* Take the service, build and labels that `given` has. */
enum ctxprof_status series_override(struct series *series,
				    const struct series *given,
				    struct ctxprof_error *err);

/* Step through labels: start with `*rest = series->labels`. */
bool labels_next(const char **rest, struct span *key, struct span *value);

/* Their names are all but their origins. */
int series_compare_names(const struct series *a, const struct series *b);
int series_compare(const struct series *a, const struct series *b);

uint64_t series_hash(const struct series *series);

/* Selects the series that have no build. */
#define NO_BUILD "unknown"

/*
 * Whether `series` has the service, build and labels that `wanted` has. Four or
 * more leading digits of a build id select it.
 */
bool series_matches(const struct series *series, const struct series *wanted);

/* One UTC hour of a series, or a day once its hours have been rolled up. */
struct window {
	uint64_t start;
	uint64_t length;
};

static inline struct window hour_of(uint64_t time)
{
	return (struct window){ time - time % HOUR, HOUR };
}

static inline struct window day_of(uint64_t time)
{
	return (struct window){ time - time % DAY, DAY };
}

/* The year 2020. A clock that is before it has not been set. */
#define EARLIEST_TIME (18262 * DAY)

/* Clocks that differ by no more than this agree. */
#define CLOCK_TOLERANCE (5 * MINUTE)

/* What is known of a sum of profiles. A zeroed one covers none. */
struct stats {
	uint64_t profiles;
	uint64_t first, last; /* the time covered */
	uint64_t folded;      /* entries counted in an ancestor */
	uint64_t spilled;     /* entries counted flat for lack of memory */
	uint64_t samples;     /* from which estimates were scaled */
	bool saturated;
};

void stats_add(struct stats *stats, const struct stats *from);

#endif
