/*
 * The sum of some series over some time. A view reads only what it is asked
 * for, and hands it over as a profile: a slice of the whole sum, so that every
 * question can be written against the model alone.
 */
#ifndef STORE_DB_VIEW_H
#define STORE_DB_VIEW_H

#include "base/sort.h"
#include "store/db/snapshot.h"
#include "store/model/tape.h"

struct db_view;

struct db_selection {
	const struct db_stored_series *const *series; /* not kept */
	size_t count;
	struct db_period period;

	/*
	 * If set, a window's counts halve for each `half_life` by which it ends
	 * before the newest one selected that has begun. A count is rounded up,
	 * so that what ran still shows.
	 */
	uint64_t half_life;

	/* If set, only this module counts: see profile_keep_module(). */
	uint64_t module;
};

/* Adds whatever it is given: the caller decides what may rightly be added. */
enum ctxprof_status db_view_open(struct db_view **out,
				 struct db_snapshot *snapshot,
				 const struct db_selection *selection,
				 struct ctxprof_error *err);
void db_view_close(struct db_view *view);

const struct stats *db_view_stats(const struct db_view *view);

/*
 * A function's counters, summed over its contexts. It has only its identity
 * and maybe its hash, which then is its shape too: db_snapshot_hash tells.
 */
struct db_total {
	struct function function;
	const uint64_t *counters;
};

/*
 * The fast path: one total for each shape of `guid`, none if it is unknown.
 * They last until the view's next use.
 */
enum ctxprof_status db_view_lookup(struct db_view *view, uint64_t guid,
				   const struct db_total **totals,
				   size_t *count, struct ctxprof_error *err);

/*
 * Append the modules that have counts, each with the dictionary that has them.
 * Those of one dictionary are in the order of their arrival.
 */
enum ctxprof_status db_view_modules(struct db_view *view, keyed_array *modules,
				    struct ctxprof_error *err);

/* What to load beside counts. */
enum db_load {
	DB_LOAD_NAMES = 1 << 0, /* of the functions and targets loaded */
	DB_LOAD_HASHES = 1 << 1,
	DB_LOAD_TABLES = 1 << 2, /* of those functions' modules */
	DB_LOAD_METADATA = 1 << 3,

	/* db_view_load_function: the children of its contexts. */
	DB_LOAD_CHILDREN = 1 << 4,
	/* The same: links and call values that target it, with their paths. */
	DB_LOAD_EDGES = 1 << 5,
	/* The same: not the contexts of the function, only those edges. */
	DB_LOAD_ONLY_EDGES = 1 << 6,
	/* db_view_load_tree: flat contexts beside the roots. */
	DB_LOAD_FLAT = 1 << 7,

	/* Save the time of sorting; parents still come before children. */
	DB_LOAD_UNSORTED = 1 << 8,

	/* db_view_load_function: everything below its contexts. */
	DB_LOAD_SUBTREES = 1 << 9,
	/* With that: the subtrees of the functions that links there lead to. */
	DB_LOAD_LINKED = 1 << 10,

	/* The same: the links to every function on those paths. */
	DB_LOAD_FOLDS = 1 << 11,
};

/*
 * Each of these fills an empty profile and sorts it. The profile has the view's
 * stats and what its series have in common, and needs no snapshot afterwards.
 */
enum ctxprof_status db_view_load_all(struct db_view *view, unsigned flags,
				     struct profile *profile,
				     struct ctxprof_error *err);

/* The same onto a tape, which ends finished. An ordinary view makes it
 * `in_memory`. */
enum ctxprof_status db_view_load_tape(struct db_view *view, unsigned flags,
				      struct tape *tape,
				      struct ctxprof_error *err);

/* One flat context for each function, holding its total. No tallies. */
enum ctxprof_status db_view_load_totals(struct db_view *view, unsigned flags,
					struct profile *profile,
					struct ctxprof_error *err);

/*
 * Each context of `guid`, and the contexts on the path down to it. Those that
 * are there only as a path have cells of zero.
 */
enum ctxprof_status db_view_load_function(struct db_view *view, uint64_t guid,
					  unsigned flags,
					  struct profile *profile,
					  struct ctxprof_error *err);

/* The same for several functions at once. */
enum ctxprof_status db_view_load_functions(struct db_view *view,
					   const uint64_t *guids, size_t count,
					   unsigned flags,
					   struct profile *profile,
					   struct ctxprof_error *err);

/*
 * Asked about a context once it and its siblings are in `profile`, with their
 * cells and weights. Roots have depth 0.
 */
typedef bool db_expander(void *context, const struct profile *profile,
			 uint32_t node, uint32_t depth);

/*
 * The roots, or only those of `guid` unless that is NULL, and then the children
 * of each context that `expand` agrees to. `weights` are those of the whole
 * trees, loaded or not. With DB_LOAD_HASHES a known hash is the shape, so
 * `expand` sees one context for the same code in several modules. The view must
 * not be of one module.
 */
enum ctxprof_status db_view_load_tree(struct db_view *view,
				      const uint64_t *guid, db_expander *expand,
				      void *context, unsigned flags,
				      struct profile *profile,
				      struct ctxprof_error *err);

/*
 * Load what `flags` ask for, into a profile that has counts but no names. The
 * keys of `also`, unless that is NULL, are further GUIDs to name.
 */
enum ctxprof_status db_view_annotate(struct db_view *view, unsigned flags,
				     struct profile *profile,
				     const keyed_array *also,
				     struct ctxprof_error *err);

#endif
