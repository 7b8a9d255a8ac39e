/*
 * Paths as people type them: "handle_request/parse@1/.../compare". A step is a
 * function, by GUID or by any form of its name; "@N" narrows it to a callsite,
 * and ".../" before it means that it has none.
 */
#ifndef QUERY_PATH_H
#define QUERY_PATH_H

#include "query/namer.h"

/*
 * If `path` starts with a step that means `node`, what follows that step and
 * its slash; otherwise NULL. Names may hold slashes, so a path is only ever
 * split by the contexts that it is held against. The site NO_INDEX fits any.
 */
const char *query_path_step(struct query_namer *namer,
			    const struct profile *profile,
			    const struct node *node, const char *path);

#endif
