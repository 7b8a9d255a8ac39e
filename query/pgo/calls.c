#include "query/pgo/calls.h"

#include <stdlib.h>

uint32_t ctxprof_link_ancestor(const struct ctxprof_profile *profile,
			       const struct ctxprof_node *link)
{
	const struct ctxprof_node *nodes = profile->nodes.items;
	uint32_t at = link->parent;

	if (link->kind != CTXPROF_NODE_LINK_ANCESTOR)
		return CTXPROF_NONE;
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
		const uint32_t ancestor = ctxprof_link_ancestor(profile, node);

		if (node->kind == CTXPROF_NODE_CALL ||
		    ctxprof_node_is_edge(node))
			calls[i] = *ctxprof_node_cells(profile, node);
		if (ancestor != CTXPROF_NONE)
			calls[ancestor] -= calls[i] < calls[ancestor]
						   ? calls[i]
						   : calls[ancestor];
	}
	return calls;
}
