#include "query/pgo/calls.h"

#include <stdlib.h>

/* The nearest context of the link's target on the way up, or CTXPROF_NONE. */
static uint32_t folded_into(const struct ctxprof_profile *profile,
			    const struct ctxprof_node *link)
{
	const struct ctxprof_node *nodes = profile->nodes.items;
	uint32_t at = link->parent;

	while (at != CTXPROF_NONE &&
	       ctxprof_node_guid(profile, &nodes[at]) != link->target)
		at = nodes[at].parent;
	return at;
}

uint64_t *ctxprof_profile_calls(const struct ctxprof_profile *profile)
{
	uint64_t *calls = calloc(profile->nodes.count + 1, sizeof(*calls));

	for (size_t i = 0; calls && i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];
		uint32_t ancestor;

		if (node->kind == CTXPROF_NODE_CALL ||
		    ctxprof_node_is_edge(node))
			calls[i] = *ctxprof_node_cells(profile, node);
		if (node->kind != CTXPROF_NODE_LINK_ANCESTOR)
			continue;
		ancestor = folded_into(profile, node);
		if (ancestor != CTXPROF_NONE)
			calls[ancestor] -= calls[i] < calls[ancestor]
						   ? calls[i]
						   : calls[ancestor];
	}
	return calls;
}
