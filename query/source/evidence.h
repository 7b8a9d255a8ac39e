/*
 * Which calls may not have returned, as far as the tree of contexts tells: see
 * query/source/flow.h. A call is in doubt if, anywhere below it, a function was
 * left by exit(), longjmp() or an exception, or was still running when the
 * profile was written.
 */
#ifndef QUERY_SOURCE_EVIDENCE_H
#define QUERY_SOURCE_EVIDENCE_H

#include "query/source/flow.h"
#include "query/source/maps.h"
#include "store/model/walk.h"

/* Some contexts of one shape of a function, added up. */
struct query_evidence {
	const struct query_code *code; /* NULL if it is unknown, or has none */
	uint64_t *counters;
	struct query_site_evidence *sites;
	uint64_t elsewhere;
};

/*
 * By function, for the contexts that are `chosen` by their numbers in a walk,
 * or all. The tape has everything below those and behind their links, and has
 * not been through query_match_builds(). NULL after a failure, which `maps`
 * has.
 */
struct query_evidence *query_gather_evidence(struct query_maps *maps,
					     const struct tape *tape,
					     const uint8_t *chosen,
					     struct arena *arena);

#endif
