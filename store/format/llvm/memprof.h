/* The memory profile section of an indexed file. */
#ifndef STORE_FORMAT_LLVM_MEMPROF_H
#define STORE_FORMAT_LLVM_MEMPROF_H

#include "store/format/llvm/input.h"
#include "store/model/annex_memprof.h"

/* What each version of the section brought. */
enum ctxprof_memprof_version {
	CTXPROF_MEMPROF_NUMBERED = 1, /* the first had no version number */
	CTXPROF_MEMPROF_STACKS,	      /* in a table of their own */
	CTXPROF_MEMPROF_ARRAYS,	      /* for frames and stacks */
	CTXPROF_MEMPROF_CALLEES,      /* and a summary, and data accesses */
	CTXPROF_MEMPROF_NEWEST = CTXPROF_MEMPROF_CALLEES
};

/* A GUID, a line, a column, and whether it was inlined. */
#define CTXPROF_MEMPROF_FRAME_SIZE 17

static inline bool ctxprof_memprof_has_data(const struct ctxprof_annex *annex)
{
	return ctxprof_annex_count(annex, CTXPROF_FACT_DATA_ACCESS) ||
	       ctxprof_annex_count(annex, CTXPROF_FACT_DATA_COLD);
}

/* These leave the annex to be sealed. */
enum ctxprof_status ctxprof_memprof_read(struct ctxprof_llvm_input in,
					 struct ctxprof_annex **annex);
enum ctxprof_status ctxprof_memprof_read_data(struct ctxprof_llvm_input in,
					      struct ctxprof_annex **annex);

/* These append to a whole file, and set its `failed` when memory is out. */
void ctxprof_memprof_write(const struct ctxprof_annex *annex,
			   enum ctxprof_memprof_version version,
			   struct ctxprof_buffer *file);
void ctxprof_memprof_write_data(const struct ctxprof_annex *annex,
				struct ctxprof_buffer *file);

#endif
