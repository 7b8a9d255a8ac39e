/* Deciding, for each function of a profile, whether an export may keep it. */
#ifndef QUERY_PGO_PLAN_H
#define QUERY_PGO_PLAN_H

#include "query/pgo/catalog.h"
#include "query/pgo/pgo.h"

enum ctxprof_fate {
	CTXPROF_FATE_KEPT,
	CTXPROF_FATE_CHANGED,
	CTXPROF_FATE_GONE,
	CTXPROF_FATE_NO_TABLE,
	CTXPROF_FATE_AMBIGUOUS,
};

struct ctxprof_verdict {
	enum ctxprof_fate fate;
	uint64_t guid;			       /* after renaming */
	const struct ctxprof_variant *counted; /* NULL without a table */
	const struct ctxprof_variant *target;  /* NULL without binaries */
};

/* What the compiler will go by when it matches a function to its counts. */
enum ctxprof_matching {
	CTXPROF_MATCH_GUID,
	CTXPROF_MATCH_GUID_AND_HASH,
};

struct ctxprof_plan {
	const struct ctxprof_profile *profile;
	const struct ctxprof_pgo_options *options;
	enum ctxprof_matching matching;

	struct ctxprof_verdict *verdicts; /* by position in `functions` */
	struct ctxprof_catalog counted;	  /* the profile's tables */
	struct ctxprof_catalog targets;	  /* the binaries' */
	struct ctxprof_series series;	  /* that the result is to have */

	struct ctxprof_names names;   /* by new GUID */
	struct ctxprof_names renamed; /* new names, by old GUID */
	struct ctxprof_buffer scratch;
};

/*
 * Set the first three fields, and zero the rest. Fails with CTXPROF_NOT_FOUND
 * if nothing would be kept. Release the plan after a failure too.
 */
enum ctxprof_status ctxprof_plan_make(struct ctxprof_plan *plan,
				      struct ctxprof_pgo_report *report,
				      struct ctxprof_error *err);
void ctxprof_plan_release(struct ctxprof_plan *plan);

/* The GUID that `guid` has after renaming. */
uint64_t ctxprof_plan_guid(const struct ctxprof_plan *plan, uint64_t guid);

/* Judge one version of a function against the binaries, if there are any. */
void ctxprof_plan_match(const struct ctxprof_plan *plan, uint64_t hash,
			uint32_t counters, struct ctxprof_verdict *verdict);

/* Give `out` its series, stats and the names that it uses, and sort it. */
enum ctxprof_status ctxprof_plan_finish(const struct ctxprof_plan *plan,
					struct ctxprof_profile *out,
					struct ctxprof_error *err);

/* The part of ctxprof_plan_make that weighs the verdicts and words them. */
enum ctxprof_status ctxprof_plan_report(const struct ctxprof_plan *plan,
					struct ctxprof_pgo_report *report,
					struct ctxprof_error *err);

#endif
