/* The function symbols of the binaries that --for names. */
#ifndef QUERY_PGO_LINKED_H
#define QUERY_PGO_LINKED_H

#include "base/sort.h"
#include "store/model/names.h"

/* A zeroed one has no binaries. */
struct pgo_linked {
	/* As the compiler knew them, also those that it then inlined. */
	struct names symbols;

	/*
	 * As the linker knows them, which for a static that ThinLTO shares
	 * between objects is "SYMBOL.llvm.HASH". Keys are GUIDs in `symbols`,
	 * and values those in `final`.
	 */
	struct names final;
	keyed_array final_of;

	ARRAY(const char *) with_tables; /* the paths that ctxprof-cc built */
	bool optimised;			 /* there is another too */
};

/* Release it after a failure too. It keeps pointers to the paths. */
enum ctxprof_status pgo_linked_read(struct pgo_linked *linked,
				    const char *const *paths, size_t count,
				    struct ctxprof_error *err);
void pgo_linked_release(struct pgo_linked *linked);

#endif
