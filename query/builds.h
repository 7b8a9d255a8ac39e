/* When each build of a program, and of its shared libraries, was first seen. */
#ifndef QUERY_BUILDS_H
#define QUERY_BUILDS_H

#include "query/rank.h"
#include "store/scope.h"

struct query_build {
	const struct series *series; /* one that has it */
	uint64_t library;    /* its module, or 0 for the program itself */
	uint64_t first_seen; /* for a library, to within a window */
};

/* A zeroed list is empty. free(list.items) releases it. */
struct query_builds {
	ARRAY(struct query_build)
	list;		   /* each program, and then its libraries */
	uint64_t programs; /* on all pages */
};

/* A page of the programs of some series, the oldest first. */
enum ctxprof_status query_list_builds(struct query_builds *builds,
				      struct db_snapshot *snapshot,
				      const struct db_series_list *series,
				      struct query_page page,
				      struct ctxprof_error *err);

#endif
