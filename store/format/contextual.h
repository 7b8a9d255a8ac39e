/*
 * Writing contextual profiles. A failed write to `out` is left for its owner to
 * find, as output_commit does.
 */
#ifndef STORE_FORMAT_CONTEXTUAL_H
#define STORE_FORMAT_CONTEXTUAL_H

#include "base/sort.h"
#include "store/model/walk.h"

#include <stdio.h>

/* Clang reads contexts by recursion, and crashes at a depth of 5,000. */
#define FORMAT_CLANG_DEPTH 1000

/* Clang multiplies a root's whole tree by its TotalRootEntryCount. */
enum format_totals {
	FORMAT_TOTALS_TRUE,   /* 1, with sampled trees scaled to match */
	FORMAT_TOTALS_STORED, /* all entries, beside the plain sums */
};

/* What format_fit is to do, and what it did. Set `totals` and zero the rest. */
struct format_fit {
	enum format_totals totals;

	uint64_t too_deep;	  /* contexts that were moved to Unhandled */
	uint64_t conflicts;	  /* GUIDs of which a shape was left out */
	uint64_t first_conflict;  /* the lowest of those */
	uint64_t dropped_entries; /* into the shapes left out */

	keyed_array entries; /* all those of sampled roots, by function */
};

/*
 * Reduce a finished tape to what CTXP and its YAML can hold and clang can use.
 * Links no longer count. A context below an unhandled one, or
 * deeper than FORMAT_CLANG_DEPTH, becomes an unhandled context of its root, so
 * per-function totals hold.
 *
 * Clang reads out of bounds if a GUID has two shapes, so one stays: that of a
 * root, then the one entered most often, then the last in order. So do those
 * with its counter count, unless their hashes are known to differ. What the
 * others called is kept, as unhandled or flat.
 *
 * Fails with CTXPROF_NOT_FOUND if nothing was counted, since such a profile
 * makes every function cold. On failure the tape is fit only to be released.
 */
enum ctxprof_status format_fit(struct tape *tape, struct format_fit *fit,
			       struct ctxprof_error *err);
void format_fit_release(struct format_fit *fit);

/* The TotalRootEntryCount to write for the root that a walk is at. */
uint64_t format_fit_total(const struct format_fit *fit,
			  const struct walk *root);

enum ctxprof_status ctxp_write(const struct tape *fitted,
			       const struct format_fit *fit, FILE *out,
			       struct ctxprof_error *err);

enum ctxprof_status ctxp_yaml_write(const struct tape *fitted,
				    const struct format_fit *fit, FILE *out,
				    struct ctxprof_error *err);

/*
 * Write all of a contextual profile: its id, series, stats, links, names and
 * tables, and as a roll-up its origin, window and revision. A roll-up may also
 * be ordinary, and is then in memory.
 * A bundle is several in a row, all but the last with `more`.
 */
enum ctxprof_status ctxraw_write_tape(const struct tape *tape, bool more,
				      FILE *out, struct ctxprof_error *err);
enum ctxprof_status ctxraw_write(const struct profile *sorted, bool more,
				 FILE *out, struct ctxprof_error *err);

#endif
