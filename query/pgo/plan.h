/* Deciding, for each function of a profile, whether an export may keep it. */
#ifndef QUERY_PGO_PLAN_H
#define QUERY_PGO_PLAN_H

#include "query/pgo/pgo.h"
#include "query/pgo/variants.h"
#include "store/model/walk.h"

enum pgo_fate {
	PGO_FATE_KEPT,
	PGO_FATE_CHANGED,
	PGO_FATE_GONE,
	PGO_FATE_NO_TABLE,
	PGO_FATE_AMBIGUOUS,
};

struct pgo_verdict {
	enum pgo_fate fate;
	uint64_t guid;			   /* after renaming */
	const struct pgo_variant *counted; /* NULL without a table */
	const struct pgo_variant *target;  /* NULL without binaries */
};

/* What the compiler will go by when it matches a function to its counts. */
enum pgo_matching {
	PGO_MATCH_GUID,
	PGO_MATCH_GUID_AND_HASH,
};

struct pgo_plan {
	const struct tape *tape;
	const struct pgo_options *options;
	enum pgo_matching matching;

	struct pgo_verdict *verdicts; /* by position in `functions` */
	struct pgo_variants counted;  /* the profile's tables */
	struct pgo_variants targets;  /* the binaries' */
	struct series series;	      /* that the result is to have */

	struct names names;   /* by new GUID */
	struct names renamed; /* new names, by old GUID */
	struct buffer scratch;
};

/*
 * Set the first three fields, and zero the rest. Fails with CTXPROF_NOT_FOUND
 * if nothing would be kept. Release the plan after a failure too.
 */
enum ctxprof_status pgo_plan_make(struct pgo_plan *plan,
				  struct pgo_report *report,
				  struct ctxprof_error *err);
void pgo_plan_release(struct pgo_plan *plan);

/* The GUID that `guid` has after renaming. */
uint64_t pgo_plan_guid(const struct pgo_plan *plan, uint64_t guid);

/* Judge one version of a function against the binaries, if there are any. */
void pgo_plan_match(const struct pgo_plan *plan, uint64_t hash,
		    uint32_t counters, struct pgo_verdict *verdict);

/* Give `tape` its series, stats and names, and finish it. Only one in memory
 * gets the names of its tallies too. */
enum ctxprof_status pgo_plan_finish(const struct pgo_plan *plan,
				    struct tape *tape, bool filled,
				    struct ctxprof_error *err);

/* The part of pgo_plan_make that weighs the verdicts and words them. */
enum ctxprof_status pgo_plan_report(const struct pgo_plan *plan,
				    struct pgo_report *report,
				    struct ctxprof_error *err);

#endif
