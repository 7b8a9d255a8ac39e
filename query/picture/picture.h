/*
 * Exports for people: pprof, folded stacks and flame graphs.
 *
 * All three show the same tree: contexts with the same functions on their path
 * are one frame, whatever their callsites and shapes. Flat contexts, and so all
 * functions of an ordinary profile, are stacks of one frame.
 *
 * The writers take a finished tape with its names. They leave it to the caller
 * to check `out`.
 */
#ifndef QUERY_PICTURE_PICTURE_H
#define QUERY_PICTURE_PICTURE_H

#include "query/weight.h"

#include <stdio.h>

/* Folded stacks have no room for this, so their user must be told apart. */
#define PICTURE_CAVEAT "width is execution counts, not time"

enum picture_measure {
	PICTURE_SUM,
	PICTURE_ENTRIES,
	PICTURE_COST,
	PICTURE_MEASURES
};

/* Zeroed options are the defaults. */
struct picture_options {
	enum picture_measure measure;

	/*
	 * If set, cost is known, and inlined functions have frames wherever it
	 * is shown. The code of all functions has been looked up already.
	 */
	struct query_maps *maps;

	bool inverted; /* both sides have been through query_invert() */

	/*
	 * Compare with this profile. A flame graph then has the mean of both
	 * widths, and colours by the change in share. Folded stacks have two
	 * counts, the baseline's first, and pprof has it as its "diff base";
	 * both scale it to the same total.
	 */
	const struct tape *baseline;
};

/* Gzipped, with the sample types "entries", "counts" and "cost", and lines. */
enum ctxprof_status picture_pprof_write(const struct tape *tape,
					const struct picture_options *options,
					FILE *out, struct ctxprof_error *err);

/* A line such as "main;parse;next 42" for each stack that has a count. */
enum ctxprof_status picture_folded_write(const struct tape *tape,
					 const struct picture_options *options,
					 FILE *out, struct ctxprof_error *err);

/* One file with its own script, for zooming and searching. */
enum ctxprof_status picture_svg_write(const struct tape *tape,
				      const struct picture_options *options,
				      FILE *out, struct ctxprof_error *err);

#endif
