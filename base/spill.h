/*
 * Bytes that may be too many for memory. Once they are, all but the latest lie
 * in a temporary file. What that cannot take stays in memory after all.
 */
#ifndef BASE_SPILL_H
#define BASE_SPILL_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdio.h>

/* A zeroed spill is empty. A failure stays, so a run of calls needs one check.
 */
struct spill {
	struct buffer tail; /* append here, and then call spill_settle() */
	uint64_t filed;	    /* the bytes before those; if any, `fd` is open */
	int fd;
	int error;	   /* an errno */
	bool without_file; /* no more goes there; its owner may set this */
};

void spill_release(struct spill *spill);

enum ctxprof_status spill_check(const struct spill *spill,
				struct ctxprof_error *err);

static inline uint64_t spill_size(const struct spill *spill)
{
	return spill->filed + spill->tail.size;
}

/* Move the tail to the file if it is long. False after any failure. */
bool spill_settle(struct spill *spill);

/* Replace a word that was appended whole. */
void spill_patch32(struct spill *spill, uint64_t offset, uint32_t value);

enum ctxprof_status spill_read(const struct spill *spill, uint64_t offset,
			       void *to, size_t size,
			       struct ctxprof_error *err);

/* Visit all of it in order, until `visit` returns false. */
enum ctxprof_status spill_each_block(const struct spill *spill,
				     bool (*visit)(void *context,
						   struct bytes block),
				     void *context, struct ctxprof_error *err);

/* Write all of it. A failed write to `out` is left for its owner to find. */
enum ctxprof_status spill_copy(const struct spill *spill, FILE *out,
			       struct ctxprof_error *err);

#endif
