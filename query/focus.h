/* The part of a tree that a path picks, and other ways to root the tree. */
#ifndef QUERY_FOCUS_H
#define QUERY_FOCUS_H

#include "query/namer.h"
#include "query/weight.h"

/* Where a context stands: on the way down the path, or at or below its end. */
struct query_place {
	const char *rest; /* of the path; NULL if the context is off it */
	uint32_t level;	  /* from 1 at the path's end; 0 above that */
};

/* Set the first members and zero the rest. free(places.items) releases it. */
struct query_walk {
	struct query_namer *namer;
	const char *path; /* "" ends at every root */

	/* Set if the profile has not been through query_match_builds(). */
	struct query_maps *unmatched;

	bool anywhere; /* the path's first step need not be a root */
	ARRAY(struct query_place) places; /* by node, as far as known */
	const char *stuck; /* the least of the path that was ever left */
	bool failed;
};

/* For a profile that is still being loaded. */
struct query_place query_walk_to(struct query_walk *walk,
				 const struct profile *profile, uint32_t node);

/* Whether the path has a first step, and no root of the profile fits that. */
bool query_starts_anywhere(struct query_walk *walk,
			   const struct profile *profile);

/*
 * Fill `places`, starting the path at a root or, if none fits, anywhere. Fails
 * with CTXPROF_NOT_FOUND if it ends nowhere.
 */
enum ctxprof_status query_walk(struct query_walk *walk,
			       const struct profile *profile,
			       struct ctxprof_error *err);

/*
 * Give an array by node, which the caller frees: whether it is at or below the
 * end of `path`. The profile has not been through query_match_builds().
 */
enum ctxprof_status query_choose(struct query_namer *namer,
				 struct query_maps *maps,
				 const struct profile *profile,
				 const char *path, bool **chosen,
				 struct ctxprof_error *err);

/* Make the path's ends the roots, adding up those of one function. */
enum ctxprof_status query_focus(struct profile *profile,
				const struct query_walk *walk,
				struct ctxprof_error *err);

/*
 * Make the path's ends the roots and put their callers below them, each with
 * the entries and the weight that it caused. An empty path does so for the own
 * work of every context. A node's site is then a callsite of its own function.
 */
enum ctxprof_status query_invert(struct profile *profile,
				 struct query_weight **weights,
				 const struct query_walk *walk,
				 struct ctxprof_error *err);

#endif
