/*
 * From what a user selects to a sum that means something. The command line, the
 * HTTP API and the library all come through here, so this is the one place that
 * says what may be added to what.
 */
#ifndef STORE_SCOPE_H
#define STORE_SCOPE_H

#include "store/db/view.h"
#include "store/model/table.h"

/* A zeroed selector selects everything. */
struct selector {
	struct series series; /* its service, build and labels */
	struct db_period period;
	const char *kind; /* as kind_format() spells it */
	uint64_t half_life;

	bool has_id; /* only the series with that `id` */
	uint64_t id;
};

/* The series that match and have a window in the period, maybe none. */
enum ctxprof_status scope_select(struct db_snapshot *snapshot,
				 const struct selector *selector,
				 struct db_series_list *list,
				 struct ctxprof_error *err);

/* Whether nothing that is known of a reject puts it outside the selection. */
bool selector_covers(const struct selector *selector,
		     const struct db_reject *reject);

/* Whether counter 0 counts a function's entries; in plain IR it need not. */
static inline bool kind_has_entries(uint32_t kind)
{
	return !(kind & KIND_IR) || kind & (KIND_ENTRY_FIRST | KIND_ENTRY_ONLY);
}

/* Whether counts are scaled from samples, so that 0 need not mean never. */
static inline bool kind_is_estimate(uint32_t kind)
{
	return kind & (KIND_SAMPLED | KIND_ESTIMATED);
}

enum scope_need {
	SCOPE_NEED_CONTEXTS = 1 << 0, /* pass over ordinary series */
	SCOPE_NEED_ONE_BUILD = 1 << 1,
	SCOPE_NEED_NO_SUM = 1 << 2, /* each series stays apart: no view */

	/* A period with no end also has the older windows changed in it. */
	SCOPE_NEED_LATE = 1 << 3,
};

/* Selected series, and their sum. A zeroed scope is closed. */
struct scope {
	struct db_snapshot *snapshot;
	struct db_series_list series;
	size_t passed_over; /* ordinary series */
	struct db_period period;
	struct db_view *view;
	uint32_t kind;
	uint64_t module; /* of the shared library that the build named, or 0 */

	ARRAY(uint64_t) modules; /* see scope_list_modules() */

	/* What scope_lookup() last gave. */
	ARRAY(struct db_total) totals;
	ARRAY(uint64_t) sums;
};

/*
 * Fails with CTXPROF_NOT_FOUND if nothing is selected, and CTXPROF_AMBIGUOUS if
 * it cannot be added; both name the choices. Close the scope in any case.
 */
enum ctxprof_status scope_open(struct scope *scope,
			       struct db_snapshot *snapshot,
			       const struct selector *selector, unsigned needs,
			       struct ctxprof_error *err);
void scope_close(struct scope *scope);

/* 1 if its series all number their nodes alike, or else at least their builds.
 */
size_t scope_builds(const struct scope *scope);

/* Fill `modules` with those that have counts, from the newest build back. */
enum ctxprof_status scope_list_modules(struct scope *scope,
				       struct ctxprof_error *err);

/* Whether their tables or source maps have a function, run or not. */
enum ctxprof_status scope_defines(struct scope *scope, uint64_t guid,
				  bool *defined, struct ctxprof_error *err);

/* As table_visit(), for the table of each. */
enum ctxprof_status scope_each_definition(struct scope *scope,
					  definition_visitor *visit,
					  void *context,
					  struct ctxprof_error *err);

/* Append the modules of a series that have counts in a period. */
enum ctxprof_status scope_series_modules(struct db_snapshot *snapshot,
					 const struct db_stored_series *series,
					 struct db_period period,
					 keyed_array *modules,
					 struct ctxprof_error *err);

/* A module's id as the leading digits of its build id. Returns `text`. */
#define MODULE_TEXT 17
const char *module_format(char text[MODULE_TEXT], uint64_t module);

/* Shapes from two modules are the same code if their hashes agree. */
static inline bool function_alike(const struct function *a,
				  const struct function *b)
{
	return function_same(a, b) ||
	       (a->hashed && b->hashed && a->hash == b->hash &&
		a->guid == b->guid && a->counters == b->counters);
}

/*
 * The totals of `guid`, those alike added up, and only those with `*hash`
 * unless that is NULL. They last until the scope's next use. Fails with
 * CTXPROF_NOT_FOUND for an unknown GUID, and with CTXPROF_MISMATCH, listing the
 * hashes that there are, for an unknown hash.
 */
enum ctxprof_status scope_lookup(struct scope *scope, uint64_t guid,
				 const uint64_t *hash,
				 const struct db_total **totals, size_t *count,
				 struct ctxprof_error *err);

/*
 * Add up the functions that are alike in a profile that has its hashes. If
 * there were any, the profile ends sorted, and shapes no longer name modules.
 */
enum ctxprof_status profile_unify(struct profile *profile,
				  struct ctxprof_error *err);

#endif
