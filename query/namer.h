/* Naming functions and contexts in an answer, in text and in JSON. */
#ifndef QUERY_NAMER_H
#define QUERY_NAMER_H

#include "query/grid.h"
#include "query/json.h"
#include "store/db/snapshot.h"

enum ctxprof_name_form {
	CTXPROF_NAME_DISPLAY, /* see query/symbol.h */
	CTXPROF_NAME_SHORT,
};

/*
 * Reads only the names that are asked for, and demangles each once. A failure
 * gives empty names and stays in `error`, so a run of calls needs one check.
 */
struct ctxprof_namer {
	/* Names come from the snapshot or, without one, from both tables. */
	struct ctxprof_snapshot *snapshot;
	const struct ctxprof_names *symbols[2];

	struct ctxprof_names forms[2];
	struct ctxprof_buffer scratch, line;
	CTXPROF_ARRAY(uint32_t) path;
	struct ctxprof_error error;
};

/* Gives the first failure, if there was one. */
enum ctxprof_status ctxprof_namer_check(const struct ctxprof_namer *namer,
					struct ctxprof_error *err);
void ctxprof_namer_release(struct ctxprof_namer *namer);

/* The name as it is stored; `text` is NULL if it is unknown. */
struct ctxprof_span ctxprof_namer_symbol(struct ctxprof_namer *namer,
					 uint64_t guid);

/* Lasts until the next call for that form. */
const char *ctxprof_namer_get(struct ctxprof_namer *namer, uint64_t guid,
			      enum ctxprof_name_form form);

/* "root", "call", "link-ancestor" and so on. */
const char *ctxprof_node_kind_name(const struct ctxprof_node *node);

/* Whether it is a call or link, so that its `site` is a callsite. */
static inline bool ctxprof_node_has_callsite(const struct ctxprof_node *node)
{
	return node->kind >= CTXPROF_NODE_CALL &&
	       node->kind <= CTXPROF_NODE_VALUE_CALL;
}

/* Append one step of a path: "f" for a root, "f@1", or ".../f". */
void ctxprof_put_step(struct ctxprof_buffer *out,
		      const struct ctxprof_node *node, const char *name);

/* End a row with a function's name, or with the path to a context. */
void ctxprof_grid_end_name(struct ctxprof_grid *grid,
			   struct ctxprof_namer *namer, uint64_t guid);
void ctxprof_grid_end_path(struct ctxprof_grid *grid,
			   struct ctxprof_namer *namer,
			   const struct ctxprof_profile *profile,
			   uint32_t node);

/* The members "guid", "name", "display" and "short". */
void ctxprof_json_function(struct ctxprof_json *json,
			   struct ctxprof_namer *namer, uint64_t guid);

/* Those, "kind" and "callsite". */
void ctxprof_json_step(struct ctxprof_json *json, struct ctxprof_namer *namer,
		       const struct ctxprof_profile *profile, uint32_t node);

/* The members "path", a list of steps, and "address", which `tree` takes. */
void ctxprof_json_path(struct ctxprof_json *json, struct ctxprof_namer *namer,
		       const struct ctxprof_profile *profile, uint32_t node);

#endif
