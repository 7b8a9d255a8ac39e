/*
 * Which version of the indexed format a profile's compiler needs. A compiler
 * reads no version newer than its own, and clang's front end also takes from
 * the version how to hash a function, so there an older one is wrong too.
 */
#ifndef STORE_FORMAT_LLVM_VERSION_H
#define STORE_FORMAT_LLVM_VERSION_H

#include "store/model/profile.h"

#define CTXPROF_LLVM_INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* A version word has the kind in its top bits, and the version below 2^32. */
#define CTXPROF_LLVM_KIND_SHIFT 55

/* What each version of the indexed format brought. */
enum ctxprof_indexed {
	CTXPROF_INDEXED_HASHES = 2, /* several to a name */
	CTXPROF_INDEXED_VALUES,
	CTXPROF_INDEXED_SUMMARY,
	CTXPROF_INDEXED_LOGICAL = 7, /* more counters in the front end */
	CTXPROF_INDEXED_MEMPROF,
	CTXPROF_INDEXED_BINARY_IDS,
	CTXPROF_INDEXED_TRACES,
	CTXPROF_INDEXED_BITMAPS,
	CTXPROF_INDEXED_VTABLES,
	CTXPROF_INDEXED_SHORT_HASH, /* the front end's has only 60 bits */
	CTXPROF_INDEXED_PACKED,	    /* bitmaps, and a field for GPUs */
	CTXPROF_INDEXED_NEWEST = CTXPROF_INDEXED_PACKED
};

/*
 * Note in the annex that the compiler of a profile, which has its functions and
 * its kind, writes a version from `first` to `last`. False without memory.
 */
bool ctxprof_llvm_add_versions(struct ctxprof_profile *profile, unsigned first,
			       unsigned last);

/* The version for a release of LLVM or, given 0, for the profile's compiler. */
enum ctxprof_status ctxprof_llvm_version(const struct ctxprof_profile *profile,
					 unsigned release, unsigned *version,
					 struct ctxprof_error *err);

#endif
