/*
 * A limit on the work that a server does for one request. Growing an array,
 * reading a record and writing an answer are charged to the thread's quota.
 * Once that is used up or cancelled they fail as if memory were out, so the
 * work unwinds along paths that it has anyway. Its result must then be dropped.
 */
#ifndef BASE_QUOTA_H
#define BASE_QUOTA_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct quota {
	uint64_t left;		      /* in bytes */
	const atomic_bool *cancelled; /* or NULL */
	bool exceeded;
};

/* Charge this thread's work to `quota` from now on; with NULL, to nothing. */
void quota_apply(struct quota *quota);

/* False if the work has to stop. */
bool quota_charge(uint64_t bytes);

#endif
