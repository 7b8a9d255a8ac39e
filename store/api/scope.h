/*
 * From what a user selects to a sum that means something. The command line, the
 * HTTP API and the library all come through here, so this is the one place that
 * says what may be added to what.
 */
#ifndef STORE_API_SCOPE_H
#define STORE_API_SCOPE_H

#include "store/db/view.h"

/* A zeroed selector selects everything. */
struct ctxprof_selector {
	struct ctxprof_series series; /* its service, build and labels */
	struct ctxprof_period period;
	const char *kind; /* as ctxprof_kind_format() spells it */
	uint64_t half_life;
};

/* The series that match and have a window in the period, maybe none. */
enum ctxprof_status ctxprof_select(struct ctxprof_snapshot *snapshot,
				   const struct ctxprof_selector *selector,
				   struct ctxprof_series_list *list,
				   struct ctxprof_error *err);

/* Whether nothing that is known of a reject puts it outside the selection. */
bool ctxprof_selector_covers(const struct ctxprof_selector *selector,
			     const struct ctxprof_reject *reject);

/* Whether counter 0 counts a function's entries; in plain IR it need not. */
static inline bool ctxprof_kind_has_entries(uint32_t kind)
{
	return !(kind & CTXPROF_KIND_IR) ||
	       kind & (CTXPROF_KIND_ENTRY_FIRST | CTXPROF_KIND_ENTRY_ONLY);
}

enum ctxprof_need {
	CTXPROF_NEED_CONTEXTS = 1 << 0, /* pass over ordinary series */
	CTXPROF_NEED_ONE_BUILD = 1 << 1,
	CTXPROF_NEED_NO_SUM = 1 << 2, /* each series stays apart: no view */
};

/* Selected series, and their sum. A zeroed scope is closed. */
struct ctxprof_scope {
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_series_list series;
	struct ctxprof_view *view;
	uint32_t kind;

	/* What ctxprof_scope_lookup() last gave. */
	CTXPROF_ARRAY(struct ctxprof_total) totals;
	CTXPROF_ARRAY(uint64_t) sums;
};

/*
 * Fails with CTXPROF_NOT_FOUND if nothing is selected, and CTXPROF_AMBIGUOUS if
 * it cannot be added; both name the choices. Close the scope in any case.
 */
enum ctxprof_status ctxprof_scope_open(struct ctxprof_scope *scope,
				       struct ctxprof_snapshot *snapshot,
				       const struct ctxprof_selector *selector,
				       unsigned needs,
				       struct ctxprof_error *err);
void ctxprof_scope_close(struct ctxprof_scope *scope);

/* Shapes from two modules are the same code if their hashes agree. */
static inline bool ctxprof_function_alike(const struct ctxprof_function *a,
					  const struct ctxprof_function *b)
{
	return ctxprof_function_same(a, b) ||
	       (a->hashed && b->hashed && a->hash == b->hash &&
		a->guid == b->guid && a->counters == b->counters);
}

/*
 * The totals of `guid`, those alike added up, and only those with `*hash`
 * unless that is NULL. They last until the scope's next use. Fails with
 * CTXPROF_NOT_FOUND for an unknown GUID, and with CTXPROF_MISMATCH, listing the
 * hashes that there are, for an unknown hash.
 */
enum ctxprof_status ctxprof_scope_lookup(struct ctxprof_scope *scope,
					 uint64_t guid, const uint64_t *hash,
					 const struct ctxprof_total **totals,
					 size_t *count,
					 struct ctxprof_error *err);

/*
 * Add up the functions that are alike in a profile that has its hashes. If
 * there were any, the profile ends sorted, and shapes no longer name modules.
 */
enum ctxprof_status ctxprof_profile_unify(struct ctxprof_profile *profile,
					  struct ctxprof_error *err);

#endif
