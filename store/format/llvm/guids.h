/*
 * The GUIDs of a raw profile's names. Each object file has a block of names,
 * and the programs of one project share most of their objects, so remembering
 * blocks spares most of the MD5 that a new program would cost.
 */
#ifndef STORE_FORMAT_LLVM_GUIDS_H
#define STORE_FORMAT_LLVM_GUIDS_H

#include "store/format/llvm/input.h"

struct ctxprof_known_block {
	uint64_t digest[2];
	size_t first; /* in `guids` */
};

/* A zeroed cache is empty. */
struct ctxprof_guids {
	CTXPROF_ARRAY(struct ctxprof_known_block) blocks;
	CTXPROF_ARRAY(uint64_t) guids;
	struct ctxprof_index index; /* of `blocks` */
};

/* Add a section of names to `names`. */
enum ctxprof_status ctxprof_guids_read(struct ctxprof_guids *cache,
				       struct ctxprof_llvm_input in,
				       struct ctxprof_names *names);

void ctxprof_guids_release(struct ctxprof_guids *cache);

#endif
