/*
 * Which version of the indexed format a profile's compiler needs. A compiler
 * reads no version newer than its own, and clang's front end also takes from
 * the version how to hash a function, so there an older one is wrong too.
 */
#ifndef STORE_FORMAT_INSTRPROF_VERSION_H
#define STORE_FORMAT_INSTRPROF_VERSION_H

#include "store/format/instrprof/export.h"

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* A version word has the kind in its top bits, and the version below 2^32. */
#define INSTRPROF_KIND_SHIFT 55

/* What each version of the indexed format brought. */
enum instrprof_indexed {
	INDEXED_HASHES = 2, /* several to a name */
	INDEXED_VALUES,
	INDEXED_SUMMARY,
	INDEXED_LOGICAL = 7, /* more counters in the front end */
	INDEXED_MEMPROF,
	INDEXED_BINARY_IDS,
	INDEXED_TRACES,
	INDEXED_BITMAPS,
	INDEXED_VTABLES,
	INDEXED_SHORT_HASH, /* the front end's has only 60 bits */
	INDEXED_PACKED,	    /* bitmaps, and a field for GPUs */
	INDEXED_NEWEST = INDEXED_PACKED
};

/*
 * Note in the metadata that the compiler of a profile, which has its functions
 * and its kind, writes a version from `first` to `last`. False without memory.
 */
bool instrprof_add_versions(struct profile *profile, unsigned first,
			    unsigned last);

/* The same for a profile from an indexed file of that version. */
bool instrprof_add_indexed_version(struct profile *profile, unsigned version);

/* The version for the options' release, or else for the profile's compiler. */
enum ctxprof_status instrprof_version(const struct profile *profile,
				      const struct instrprof_options *options,
				      unsigned *version,
				      struct ctxprof_error *err);

#endif
