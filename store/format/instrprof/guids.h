/*
 * The GUIDs of a raw profile's names. Each object file has a block of names,
 * and the programs of one project share most of their objects, so remembering
 * blocks spares most of the MD5 that a new program would cost.
 */
#ifndef STORE_FORMAT_INSTRPROF_GUIDS_H
#define STORE_FORMAT_INSTRPROF_GUIDS_H

#include "store/format/instrprof/input.h"

struct instrprof_known_block {
	uint64_t digest[2];
	size_t first; /* in `guids` */
};

/* A zeroed cache is empty. */
struct instrprof_guids {
	ARRAY(struct instrprof_known_block) blocks;
	ARRAY(uint64_t) guids;
	struct hash_index index; /* of `blocks` */
};

/* Add a section of names to `names`. */
enum ctxprof_status instrprof_guids_read(struct instrprof_guids *cache,
					 struct instrprof_input in,
					 struct names *names);

void instrprof_guids_release(struct instrprof_guids *cache);

#endif
