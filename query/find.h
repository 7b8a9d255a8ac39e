/* From a name that somebody typed to the functions that it may mean. */
#ifndef QUERY_FIND_H
#define QUERY_FIND_H

#include "store/api/scope.h"

typedef CTXPROF_ARRAY(uint64_t) ctxprof_guids;

/*
 * Append the GUIDs in `scope` that `name` stands for. A stored name means just
 * its function. Otherwise it may lack a static's path, and be demangled with or
 * without scopes, parameters and template arguments. Fails with
 * CTXPROF_NOT_FOUND, suggesting near matches, if there are none.
 */
enum ctxprof_status ctxprof_find_name(struct ctxprof_scope *scope,
				      const char *name, ctxprof_guids *guids,
				      struct ctxprof_error *err);

#endif
