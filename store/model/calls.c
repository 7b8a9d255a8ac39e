#include "store/model/calls.h"

#include "base/quota.h"

#include <stdlib.h>

uint32_t link_ancestor(const struct profile *profile, const struct node *link)
{
	const struct node *nodes = profile->nodes.items;
	uint32_t at = link->parent;
	uint64_t climbed = 0;

	/* Many links on a deep path take quadratic time, so it is charged. */
	if (link->kind != NODE_LINK_ANCESTOR || !quota_charge(0))
		return NO_INDEX;
	for (; at != NO_INDEX && node_guid(profile, &nodes[at]) != link->target;
	     climbed++)
		at = nodes[at].parent;
	(void)quota_charge(climbed * sizeof(*nodes));
	return at;
}

uint64_t *profile_calls(const struct profile *profile)
{
	uint64_t *calls = calloc(profile->nodes.count + 1, sizeof(*calls));

	for (size_t i = 0; calls && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint32_t ancestor = link_ancestor(profile, node);

		if (node->kind == NODE_CALL || node_is_edge(node))
			calls[i] = *node_cells(profile, node);
		if (ancestor != NO_INDEX)
			calls[ancestor] -= calls[i] < calls[ancestor]
						   ? calls[i]
						   : calls[ancestor];
	}
	return calls;
}
