/* Building a profile from what CTXP and its YAML hold, which is the same. */
#ifndef STORE_FORMAT_CTXP_FOREST_H
#define STORE_FORMAT_CTXP_FOREST_H

#include "store/model/profile.h"

struct forest_record {
	uint64_t guid;
	uint64_t total; /* of a root: its TotalRootEntryCount */
	uint64_t site;
	uint64_t counters; /* how many */
	uint32_t parent;
	uint32_t kind;
};

struct forest_root_total {
	uint32_t root;
	uint64_t total;
};

/* Start with an empty profile and the rest zeroed. */
struct forest {
	struct profile *profile;
	ARRAY(struct forest_root_total) totals;
};

/*
 * Check the limits and append a context, as the profile's last node. The caller
 * stores its counters at `*cells` before the next call.
 */
enum ctxprof_status forest_add(struct forest *forest,
			       const struct forest_record *record,
			       uint64_t **cells, struct ctxprof_error *err);

/* Give the profile its kind: sampled, if a root had unrecorded entries. */
enum ctxprof_status forest_finish(struct forest *forest,
				  struct ctxprof_error *err);

/* Leaves the profile alone. */
void forest_release(struct forest *forest);

#endif
