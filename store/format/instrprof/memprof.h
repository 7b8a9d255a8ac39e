/* The memory profile section of an indexed file. */
#ifndef STORE_FORMAT_INSTRPROF_MEMPROF_H
#define STORE_FORMAT_INSTRPROF_MEMPROF_H

#include "store/format/instrprof/input.h"
#include "store/model/memprof.h"

/* What each version of the section brought. */
enum memprof_version {
	MEMPROF_NUMBERED = 1, /* the first had no version number */
	MEMPROF_STACKS,	      /* in a table of their own */
	MEMPROF_ARRAYS,	      /* for frames and stacks */
	MEMPROF_CALLEES,      /* and a summary, and data accesses */
	MEMPROF_NEWEST = MEMPROF_CALLEES
};

/* Sites share stacks in a file, so a small one may stand for many frames. */
#define MEMPROF_MAX_FRAMES (UINT32_C(1) << 26)

/* A GUID, a line, a column, and whether it was inlined. */
#define MEMPROF_FRAME_SIZE 17

static inline bool memprof_has_data(const struct metadata *metadata)
{
	return metadata_count(metadata, METADATA_DATA_ACCESS) ||
	       metadata_count(metadata, METADATA_DATA_COLD);
}

/* These leave the metadata to be sealed. */
enum ctxprof_status memprof_read(struct instrprof_input in,
				 struct metadata **metadata);
enum ctxprof_status memprof_read_data(struct instrprof_input in,
				      struct metadata **metadata);

/* These append to a whole file, and set its `failed` when memory is out. */
void memprof_write(const struct metadata *metadata,
		   enum memprof_version version, bool brief,
		   struct buffer *file);
void memprof_write_data(const struct metadata *metadata, struct buffer *file);

#endif
