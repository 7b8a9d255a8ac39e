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
	uint8_t *starts;   /* by function, or NULL: see may_start() */
	const char *stuck; /* the least of the path that was ever left */
	bool failed;
};

/* For a profile that is still being loaded. */
struct query_place query_walk_to(struct query_walk *walk,
				 const struct profile *profile, uint32_t node);

/* Set `anywhere`: whether the path has a first step that fits no root. */
enum ctxprof_status query_walk_aim(struct query_walk *walk,
				   const struct tape *tape,
				   struct ctxprof_error *err);

/* Fill `places`. Fails with CTXPROF_NOT_FOUND if the path ends nowhere. */
enum ctxprof_status query_walk(struct query_walk *walk,
			       const struct profile *profile,
			       struct ctxprof_error *err);

/* How a node stands to a path. */
enum query_choice {
	QUERY_NOT_CHOSEN,
	QUERY_AT_END,
	QUERY_BELOW_END,
};

/*
 * As query_walk(), but give each node's enum query_choice instead, in the order
 * of a walk. The caller frees the array, after a failure too.
 */
enum ctxprof_status query_choose(struct query_walk *walk,
				 const struct tape *tape, uint8_t **chosen,
				 struct ctxprof_error *err);

/* Aim and choose, in a tape that has not been through query_match_builds(). */
enum ctxprof_status query_choose_path(struct query_namer *namer,
				      struct query_maps *maps,
				      const struct tape *tape, const char *path,
				      uint8_t **chosen,
				      struct ctxprof_error *err);

/* Make the path's ends the roots, adding up those of one function. */
enum ctxprof_status query_focus(struct tape *tape, const uint8_t *chosen,
				struct ctxprof_error *err);

/* The cells of an inverted node. */
enum {
	QUERY_INVERTED_ENTRIES,
	QUERY_INVERTED_WEIGHTS, /* its own, by measure */
	QUERY_INVERTED_CELLS = QUERY_INVERTED_WEIGHTS + QUERY_MEASURES
};

/*
 * Make the path's ends the roots and put their callers below them, each with
 * the entries and the weight that it caused. Without `chosen`, do so for the
 * own work of every context. A node's site is then a callsite of its own
 * function.
 */
enum ctxprof_status query_invert(struct tape *tape, const uint8_t *chosen,
				 struct query_maps *maps,
				 struct ctxprof_error *err);

/* As query_weigh(), for what that has left in memory. */
enum ctxprof_status query_weigh_inverted(const struct profile *profile,
					 struct query_weight **weights,
					 struct ctxprof_error *err);

#endif
