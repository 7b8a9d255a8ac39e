/* From a name that somebody typed to the functions that it may mean. */
#ifndef QUERY_FIND_H
#define QUERY_FIND_H

#include "store/scope.h"

typedef ARRAY(uint64_t) query_guids;

/*
 * Append the GUIDs that `name` stands for, of functions that ran in `scope` or
 * that its builds have. A stored name means just
 * its function. Otherwise it may lack a static's path, and be demangled with or
 * without scopes, parameters and template arguments. Fails with
 * CTXPROF_NOT_FOUND, suggesting near matches, if there are none.
 */
enum ctxprof_status query_find_name(struct scope *scope, const char *name,
				    query_guids *guids,
				    struct ctxprof_error *err);

#endif
