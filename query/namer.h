/* Naming functions and contexts in an answer, in text and in JSON. */
#ifndef QUERY_NAMER_H
#define QUERY_NAMER_H

#include "base/cli/grid.h"
#include "base/cli/json.h"
#include "store/db/snapshot.h"

enum query_name_form {
	QUERY_NAME_DISPLAY, /* see query/symbol.h */
	QUERY_NAME_SHORT,
};

/* One step of the paths in an answer. */
struct query_step {
	uint32_t node;
	uint32_t parent; /* a step, or NO_INDEX */
	uint32_t depth;	 /* 1 for a root */
};

/*
 * Reads only the names that are asked for, and demangles each once. A failure
 * gives empty names and stays in `error`, so a run of calls needs one check.
 */
struct query_namer {
	/* Names come from the snapshot or, without one, from both tables. */
	struct db_snapshot *snapshot;
	const struct names *symbols[2];

	struct names forms[2];
	struct buffer scratch, line;
	ARRAY(uint32_t) path;
	struct ctxprof_error error;

	/* Those of the paths written since the last query_json_steps. */
	ARRAY(struct query_step) steps;
	uint32_t *step_of; /* by node: its position there plus 1, or 0 */

	/* How many more steps may be written in "path" members. */
	uint64_t path_budget;
};

/* Gives the first failure, if there was one. */
enum ctxprof_status query_namer_check(const struct query_namer *namer,
				      struct ctxprof_error *err);
void query_namer_release(struct query_namer *namer);

/* The name as it is stored; `text` is NULL if it is unknown. */
struct span query_namer_symbol(struct query_namer *namer, uint64_t guid);

/* Lasts until the next call for that form. */
const char *query_namer_get(struct query_namer *namer, uint64_t guid,
			    enum query_name_form form);

/* "root", "call", "link-ancestor" and so on. */
const char *query_node_kind_name(const struct node *node);

/* Whether it is a call or link, so that its `site` is a callsite. */
static inline bool query_node_has_callsite(const struct node *node)
{
	return node->kind >= NODE_CALL && node->kind <= NODE_VALUE_CALL;
}

/* Append one step of a path: "f" for a root, "f@1", or ".../f". */
void query_put_step(struct buffer *out, const struct node *node,
		    const char *name);

/* End a row with a function's name, or with the path to a context. */
void query_grid_end_name(struct grid *grid, struct query_namer *namer,
			 uint64_t guid);
void query_grid_end_path(struct grid *grid, struct query_namer *namer,
			 const struct profile *profile, uint32_t node);

/* The members "guid", "name", "display" and "short". */
void query_json_function(struct json_writer *json, struct query_namer *namer,
			 uint64_t guid);

/* Those, "kind" and "callsite". */
void query_json_step(struct json_writer *json, struct query_namer *namer,
		     const struct profile *profile, uint32_t node);

/*
 * The member "step", a position in the list that query_json_steps writes; and,
 * while `path_budget` lasts, "path" and "address", which spell the path out.
 */
void query_json_path(struct json_writer *json, struct query_namer *namer,
		     const struct profile *profile, uint32_t node);

/*
 * The members "steps" and "names", which hold each step and each function of
 * those paths once. Call it before the profile changes.
 */
void query_json_steps(struct json_writer *json, struct query_namer *namer,
		      const struct profile *profile);

#endif
