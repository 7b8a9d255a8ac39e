/*
 * The names of raw profiles, by GUID. Each object file has a block of names,
 * and the programs of one project share most of their objects, so remembering
 * blocks spares most of the unpacking and MD5 that a new program would cost.
 */
#ifndef STORE_FORMAT_INSTRPROF_GUIDS_H
#define STORE_FORMAT_INSTRPROF_GUIDS_H

#include "store/format/instrprof/input.h"

struct instrprof_known_block {
	uint64_t digest[2];
};

/* A zeroed cache is empty. */
struct instrprof_guids {
	ARRAY(struct instrprof_known_block) blocks;
	struct hash_index index; /* of `blocks` */
	struct names names;	 /* of all those blocks */
	struct names block;	 /* of the one being read */

	uint32_t profile;	  /* counts those begun */
	ARRAY(uint32_t) taken_by; /* by name: the last profile to take it */
	size_t guess;		  /* the name after the last one taken */
	bool useless;		  /* the last profile met no block again */
};

/* Begin the names of another profile. */
void instrprof_guids_begin(struct instrprof_guids *cache);

/* Learn a section of names. */
enum ctxprof_status instrprof_guids_read(struct instrprof_guids *cache,
					 struct instrprof_input in);

/*
 * Append the name of a GUID to the profile's `names`, which are left to be
 * indexed. Sets `*first` unless it was taken before.
 */
enum ctxprof_status instrprof_guids_take(struct instrprof_guids *cache,
					 uint64_t guid, struct names *names,
					 bool *first,
					 struct ctxprof_error *err);

void instrprof_guids_release(struct instrprof_guids *cache);

#endif
