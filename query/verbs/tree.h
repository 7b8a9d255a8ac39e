/* What the verb `tree` has loaded, for tree.c to show. */
#ifndef QUERY_VERBS_TREE_H
#define QUERY_VERBS_TREE_H

#include "query/answer.h"
#include "query/focus.h"
#include "query/highlight.h"

/* Values of --by, after those of enum query_measure. */
enum {
	BY_BEST = QUERY_MEASURES,
	BY_DEFAULT
};

struct tree_settings {
	struct query_ask ask;
	const char *path, *highlight;
	size_t by;
	bool invert;
	uint64_t depth;
	double min_share;
};

/*
 * How far below the path's end the tree is loaded. The store reads builds one
 * after the other, so a context may be light in each and yet heavy in their
 * sum.
 */
enum tree_reach {
	REACH_END,   /* not at all, to learn the total */
	REACH_HEAVY, /* as far as the stored weights matter in some build */
	REACH_NOTED, /* that far in every build */
	REACH_ALL,
};

/* A line that is still to be shown. */
struct tree_line {
	uint32_t node; /* or NO_INDEX for the siblings that were left out */
	uint32_t depth;
	uint64_t omitted;
};

struct tree {
	struct query_answer *answer;
	const struct tree_settings *settings;
	struct query_walk walk;
	enum query_measure measure;
	enum tree_reach reach;
	bool failed;
	uint64_t total;
	size_t builds;
	ARRAY(uint64_t) keys; /* by node: a hash of its path */
	struct key_map heavy; /* the keys that REACH_HEAVY has noted */

	struct query_highlight highlight;

	ARRAY(struct tree_line) pending; /* the next one last */
	struct query_ranking siblings;
	struct grid grid;
	struct buffer labels[2];
};

static inline bool tree_matters(const struct tree *tree, uint64_t weight)
{
	return weight &&
	       query_percent(weight, tree->total) >= tree->settings->min_share;
}

static inline uint64_t tree_weight_of(const struct tree *tree, uint32_t node)
{
	const struct query_answer *answer = tree->answer;

	return tree->reach == REACH_ALL
		       ? answer->weights[node].all[tree->measure]
		       : answer->profile.weights[node];
}

/* Open the scope, load what is to be shown, and find the path in it. */
enum ctxprof_status tree_load(struct tree *tree, struct ctxprof_error *err);

#endif
