/* How much of a tree is in or below the functions whose names have a text. */
#ifndef QUERY_HIGHLIGHT_H
#define QUERY_HIGHLIGHT_H

#include "query/filter.h"
#include "query/focus.h"

/* A match below another counts once. */
struct query_highlight {
	enum query_fit *fits; /* by function */
	uint64_t *matched;    /* by node: that part of its weight */
	uint64_t total;	      /* at the end of the walk's path */
};

/* Fills a zeroed highlight, which is to be released in any case. */
enum ctxprof_status
query_highlight(struct query_highlight *highlight,
		const struct query_walk *walk, const struct profile *profile,
		const struct query_weight *weights, enum query_measure measure,
		const char *text, struct ctxprof_error *err);
void query_highlight_release(struct query_highlight *highlight);

#endif
