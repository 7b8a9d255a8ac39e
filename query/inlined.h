/*
 * Clang inlines the smallest functions before it adds counters. Those copies
 * have no contexts, but their hosts' counters tell how often they ran.
 */
#ifndef QUERY_INLINED_H
#define QUERY_INLINED_H

#include "query/source/maps.h"

struct query_host {
	uint64_t guid;
	struct query_location call; /* the first of them */
	uint64_t entries, cost;
};

/* A zeroed list is empty. free(hosts.items) releases it. */
struct query_inlined {
	ARRAY(struct query_host)
	hosts; /* in which it ran, the costliest first */
	uint64_t entries, cost;
};

/* Add the GUIDs of the functions that have the source of any of `guids`. */
void query_find_hosts(struct query_maps *maps, const struct key_map *guids,
		      struct key_map *hosts);

/* As db_view_load_functions(), with hashes, for all of `guids`. */
enum ctxprof_status query_load_set(struct db_view *view,
				   const struct key_map *guids, unsigned flags,
				   struct profile *profile,
				   struct ctxprof_error *err);

/* Count the copies of a function in a profile that has its hosts. */
enum ctxprof_status query_count_inlined(struct query_maps *maps,
					const struct profile *profile,
					uint64_t guid,
					struct query_inlined *inlined,
					struct ctxprof_error *err);

/* All three steps, in the scope of `maps`. */
enum ctxprof_status query_find_inlined(struct query_maps *maps, uint64_t guid,
				       struct query_inlined *inlined,
				       struct ctxprof_error *err);

#endif
