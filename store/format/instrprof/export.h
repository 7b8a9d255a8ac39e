/* Writing an ordinary profile for clang, rustc and llvm-cov. */
#ifndef STORE_FORMAT_INSTRPROF_EXPORT_H
#define STORE_FORMAT_INSTRPROF_EXPORT_H

#include "store/model/profile.h"

#include <stdio.h>

/* The releases of LLVM whose formats we know. */
#define LLVM_OLDEST 11
#define LLVM_NEWEST 23

/* Zeroed options write everything, for the compiler that made the profile. */
struct instrprof_options {
	unsigned release; /* of the LLVM that will read it */
	bool sparse;	  /* leave out functions that never ran */

	/* Where no release suits all inputs, note it and take the newest. */
	bool never_ask;

	bool marked; /* as a store's export: see export_mark.h */
	bool without_traces;
	bool without_vtable_names; /* in an indexed file */

	/* Of a memory profile: its version, or 0 for that of the release. */
	unsigned memprof_version;
	bool memprof_brief; /* only the fields that tell hot from cold */

	/* Whether to write a function; `name` is followed by a NUL. */
	bool (*keep)(void *context, struct span name);

	/* Takes a sentence about something left out, such as a rival shape. */
	void (*note)(void *context, const char *sentence);
	void *context;
};

/*
 * Write the flat contexts of a sorted profile, whose kind is ordinary and whose
 * functions all have names. Where shapes share a name and hash, the one with
 * the greatest sum of counts is written, and the others are noted.
 *
 * Without a release, profdata_write() fails with CTXPROF_AMBIGUOUS if none
 * suits all the inputs. Nothing is written on failure, and errors of the stream
 * are left for its owner to find.
 */
enum ctxprof_status profdata_write(const struct profile *sorted,
				   const struct instrprof_options *options,
				   FILE *out, struct ctxprof_error *err);
enum ctxprof_status proftext_write(const struct profile *sorted,
				   const struct instrprof_options *options,
				   FILE *out, struct ctxprof_error *err);

/*
 * Give their callees to the indirect calls that went from one module of a
 * process into another, which LLVM leaves without, and sort the profile again.
 */
enum ctxprof_status instrprof_resolve_calls(struct profile *sorted,
					    struct ctxprof_error *err);

#endif
