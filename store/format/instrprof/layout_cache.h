/*
 * What stays the same between the raw profiles of one program: its functions,
 * their names, and where their counters lie. Working that out costs far more
 * than reading counters, so a reader keeps the layouts that it meets.
 */
#ifndef STORE_FORMAT_INSTRPROF_LAYOUT_CACHE_H
#define STORE_FORMAT_INSTRPROF_LAYOUT_CACHE_H

#include "store/format/instrprof/address.h"
#include "store/format/instrprof/guids.h"

/* Counters that follow one another both in a file and in the profile. */
struct instrprof_run {
	size_t from; /* in the section of counters */
	uint32_t cell, length;
	bool repeat; /* an earlier run has filled these cells */
};

/* A record with more than counters: values, a bitmap or a time stamp. */
struct instrprof_extra {
	struct instrprof_segment_record record;
	uint32_t context;
};

/* How to read one segment. All its offsets have been checked. */
struct instrprof_plan {
	uint64_t header[PROFRAW_FIELDS]; /* that they were checked against */
	ARRAY(struct instrprof_run) runs;
	ARRAY(struct instrprof_extra) extras;
	struct instrprof_addresses addresses;
};

struct instrprof_layout {
	/* Its key is a hash of all that stays the same, or 0 until it is made.
	 */
	struct profile_layout identity;

	/* Has a context for each function, and the counts of the last file. */
	struct profile profile;
	char build[MAX_BUILD + 1];
	struct metadata *metadata; /* the part that no run changes */
	bool metadata_grew; /* the last run added to that of the profile */
	ARRAY(struct instrprof_plan) plans;

	uint64_t used; /* the file that last had it */
	bool repeated; /* more than one did */
	size_t memory;
};

#define INSTRPROF_LAYOUTS_REMEMBERED 256

/* A zeroed cache is empty. */
struct instrprof_layouts {
	ARRAY(struct instrprof_layout *) list;
	uint64_t file; /* the caller counts files here */

	/* Of the layouts made lately. */
	uint64_t keys[INSTRPROF_LAYOUTS_REMEMBERED];
	size_t made;
	struct instrprof_guids guids;
};

/*
 * Find or make the layout of segments of one kind, with a plan for each. It
 * lasts at least until `file` changes.
 */
enum ctxprof_status
instrprof_layouts_get(struct instrprof_layouts *layouts,
		      const struct instrprof_segment *segments, size_t count,
		      struct instrprof_layout **out, struct ctxprof_error *err);

void instrprof_layouts_release(struct instrprof_layouts *layouts);

#endif
