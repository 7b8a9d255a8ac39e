/* Unnamed files in $TMPDIR, for what is too large to wait in memory. */
#ifndef INGEST_CONTENT_SCRATCH_H
#define INGEST_CONTENT_SCRATCH_H

#include "base/budget.h"
#include "base/file.h"

/* Set `disk`, which several may share, and zero the rest. */
struct scratch_file {
	struct budget *disk;
	uint64_t share;
	struct open_file file;
};

/*
 * The store may be on the same disk, so the files of one budget leave as much
 * as they take: past that, and past its limit, this fails with CTXPROF_FULL.
 */
enum ctxprof_status scratch_append(struct scratch_file *scratch,
				   struct bytes bytes,
				   struct ctxprof_error *err);

/* The same for `size` more bytes, but CTXPROF_LIMIT if they can never fit. */
enum ctxprof_status scratch_check_room(const struct budget *disk, uint64_t size,
				       struct ctxprof_error *err);

/* Leaves it empty. Accepts a zeroed one. */
void scratch_release(struct scratch_file *scratch);

#endif
