/*
 * Matching callsites across builds. One new call renumbers all that follow it,
 * so two callsites of a function are the same if they have the same callee, and
 * the same rank among its calls to that callee. Each then takes the number that
 * it has in the newest build; those that only older ones have come after.
 */
#ifndef QUERY_SOURCE_MATCH_H
#define QUERY_SOURCE_MATCH_H

#include "query/source/maps.h"

/* The common number of a callsite in one shape of a function. */
uint32_t query_match_site(struct query_maps *maps,
			  const struct function *caller, uint32_t site);

/* What is known of a callsite, given its common number; or NULL. */
const struct query_site *query_matched_site(struct query_maps *maps,
					    uint64_t caller, uint32_t number);

/*
 * Give all callsites of a profile their common numbers, and add up the contexts
 * that then are alike, as profile_unify() does. The profile needs its hashes.
 */
enum ctxprof_status query_match_builds(struct query_maps *maps,
				       struct profile *profile,
				       struct ctxprof_error *err);

/*
 * Without source maps only the calls that were made are known. Renumber those
 * of `profile` after those of `model`, where a function of another module made
 * calls to one callee from as many callsites. Neither has been unified.
 */
enum ctxprof_status query_match_by_calls(struct profile *profile,
					 const struct profile *model,
					 struct ctxprof_error *err);

#endif
