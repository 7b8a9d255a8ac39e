/* Naming functions and contexts in an answer, in text and in JSON. */
#ifndef QUERY_NAMER_H
#define QUERY_NAMER_H

#include "base/cli/grid.h"
#include "base/cli/json.h"
#include "query/source/maps.h"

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
	struct query_maps *maps; /* for files and lines */
	bool narrow;		 /* long paths of files are cut */
	bool inverted;		 /* see query_invert() */

	/* By node of one profile: whether recursion was folded into it. */
	const struct profile *folded_in;
	bool *folded;
	bool folds_shown;

	struct names forms[2];
	struct buffer scratch, line, file;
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

/*
 * Note which contexts of a profile recursion was folded into, so that paths can
 * be marked. `links` has the links that tell, and may be the profile itself.
 */
void query_namer_find_folds(struct query_namer *namer,
			    const struct profile *profile,
			    const struct profile *links);

/*
 * Append one step of a path: "f" for a root, "f@1", or ".../f"; and then "*" if
 * recursion was folded into it.
 */
void query_put_step(struct buffer *out, struct query_namer *namer,
		    const struct profile *profile, uint32_t node,
		    const char *name);

/* The last `steps` of a path, with short names. Lasts until the next path. */
const char *query_namer_path(struct query_namer *namer,
			     const struct profile *profile, uint32_t node,
			     size_t steps);

/* Where a function is defined; without a source map, a static's file. */
struct query_location query_namer_definition(struct query_namer *namer,
					     uint64_t guid);

/* Where a call was made, in a profile whose builds have been matched. */
struct query_location query_namer_callsite(struct query_namer *namer,
					   const struct profile *profile,
					   uint32_t node);

/* "file:line", "file" or an empty cell. */
void query_grid_location(struct grid *grid, const struct query_namer *namer,
			 struct query_location location);

/* Each writes null for what is unknown. */
void query_json_line(struct json_writer *json, const char *key, uint32_t line);
void query_json_location(struct json_writer *json, const char *file_key,
			 const char *line_key, struct query_location location);

/* End a row with a function's name, or with the path to a context. */
void query_grid_end_name(struct grid *grid, struct query_namer *namer,
			 uint64_t guid);
void query_grid_end_path(struct grid *grid, struct query_namer *namer,
			 const struct profile *profile, uint32_t node);

/* The members "guid", "name", "display" and "short". */
void query_json_names(struct json_writer *json, struct query_namer *namer,
		      uint64_t guid);

/* Those, "file" and "line". */
void query_json_function(struct json_writer *json, struct query_namer *namer,
			 uint64_t guid);

/* Those, "kind", "callsite" and where they apply its file and line and
 * "folded". */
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
