/*
 * What stays the same between the raw profiles of one program: its functions,
 * their names, and where their counters lie. Working that out costs far more
 * than reading counters, so a reader keeps the layouts that it meets.
 */
#ifndef STORE_FORMAT_LLVM_LAYOUT_H
#define STORE_FORMAT_LLVM_LAYOUT_H

#include "store/format/llvm/address.h"
#include "store/format/llvm/guids.h"

/* Counters that follow one another both in a file and in the profile. */
struct ctxprof_run {
	size_t from; /* in the section of counters */
	uint32_t cell, length;
	bool repeat; /* an earlier run has filled these cells */
};

/* A record with more than counters: values, a bitmap or a time stamp. */
struct ctxprof_extra {
	struct ctxprof_segment_record record;
	uint32_t context;
};

/* How to read one segment. All its offsets have been checked. */
struct ctxprof_plan {
	uint64_t header[CTXPROF_PROFRAW_FIELDS]; /* which vouches for them */
	CTXPROF_ARRAY(struct ctxprof_run) runs;
	CTXPROF_ARRAY(struct ctxprof_extra) extras;
	struct ctxprof_addresses addresses;
};

struct ctxprof_layout {
	/*
	 * Has a context for each function, and the counts of the last file. Its
	 * `layout` is a hash of all that stays the same, or 0 until it is made.
	 */
	struct ctxprof_profile profile;
	char build[CTXPROF_MAX_BUILD + 1];
	struct ctxprof_annex *annex; /* the part that no run changes */
	bool annex_grew; /* the last run added to that of the profile */
	CTXPROF_ARRAY(struct ctxprof_plan) plans;

	uint64_t used; /* the file that last had it */
	bool repeated; /* more than one did */
	size_t memory;
	size_t names_claimed; /* by records, while it is being made */
};

#define CTXPROF_LAYOUTS_REMEMBERED 256

/* A zeroed cache is empty. */
struct ctxprof_layouts {
	CTXPROF_ARRAY(struct ctxprof_layout *) list;
	uint64_t file; /* the caller counts files here */
	uint64_t keys[CTXPROF_LAYOUTS_REMEMBERED]; /* of layouts made lately */
	size_t made;
	struct ctxprof_guids guids;
};

/*
 * Find or make the layout of segments of one kind, with a plan for each. It
 * lasts at least until `file` changes.
 */
enum ctxprof_status ctxprof_layouts_get(struct ctxprof_layouts *layouts,
					const struct ctxprof_segment *segments,
					size_t count,
					struct ctxprof_layout **out,
					struct ctxprof_error *err);

void ctxprof_layouts_release(struct ctxprof_layouts *layouts);

#endif
