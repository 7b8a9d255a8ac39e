/*
 * From the counts of old builds to what the compiler and linker of the next one
 * can use. Every tape given here is finished, and was loaded with its names
 * and tables; every `out` starts empty, ends finished, and is the caller's to
 * release, after a failure too.
 */
#ifndef QUERY_PGO_PGO_H
#define QUERY_PGO_PGO_H

#include "query/pgo/linked.h"
#include "store/model/tape.h"

#include <stdio.h>

/* Zeroed options keep every function, under the name that it has. */
struct pgo_options {
	/* Keep only what fits these modules, which ctxprof-cc built. */
	const char *const *binaries;
	size_t binary_count;

	/* "OLD=NEW": the first OLD that starts a static's path becomes NEW. */
	const char *const *path_maps;
	size_t path_map_count;

	/* New names by the old GUID, before those maps; may be NULL. */
	const struct names *renames;
};

/*
 * What the user should be told, in whole lines: the share of counts kept, and
 * the functions left out. Empty if there is nothing to say.
 */
struct pgo_report {
	char text[4096];
};

/*
 * Apply the options and keep the profile's kind, as for CTXP. The contexts of
 * a changed function go, and their unchanged callees become unhandled, or flat
 * if it was the root that changed. With `binaries`, several builds become one.
 */
enum ctxprof_status pgo_retarget(struct tape *out, const struct tape *tape,
				 const struct pgo_options *options,
				 struct pgo_report *report,
				 struct ctxprof_error *err);

/*
 * Apply the options and give an ordinary profile, in memory. From a contextual
 * one, that is what `-fprofile-generate -mllvm -pgo-instrument-entry` would
 * have counted; builds add up where their hashes agree.
 */
enum ctxprof_status pgo_flatten(struct tape *out, const struct tape *tape,
				const struct pgo_options *options,
				struct pgo_report *report,
				struct ctxprof_error *err);

/*
 * Write a symbol ordering file for lld from a profile of any kind: first the
 * functions of its temporal traces, in the order of their first use; then the
 * others that ran, each behind its main caller, the hottest group first.
 */
enum ctxprof_status pgo_order_write(const struct tape *tape,
				    const struct pgo_linked *linked, FILE *out,
				    struct ctxprof_error *err);

#endif
