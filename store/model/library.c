#include "store/model/library.h"

#include <stdlib.h>

static bool copy_module(struct profile *to, const struct profile *from,
			uint64_t module, uint32_t *places)
{
	for (size_t i = 0; i < from->nodes.count; i++) {
		const struct node *node = &from->nodes.items[i];
		struct node copy = *node;

		places[i] = NO_INDEX;
		if (node->parent != NO_INDEX)
			copy.parent = places[node->parent];
		if (node_is_context(node)
			    ? node_function(from, node)->shape != module
			    : copy.parent == NO_INDEX)
			continue;
		if (node_is_context(node)) {
			copy.target = profile_intern_function(
				to, node_function(from, node));
			if (copy.target == NO_INDEX)
				return false;
		}
		if (copy.parent == NO_INDEX && node->kind != NODE_FLAT) {
			copy.kind = NODE_ROOT;
			copy.site = 0;
		}
		places[i] = profile_count(to, &copy, node_cells(from, node));
		if (places[i] == NO_INDEX)
			return false;
	}
	return true;
}

enum ctxprof_status profile_keep_module(struct profile *profile,
					uint64_t module,
					struct ctxprof_error *err)
{
	struct profile kept = { .series = profile->series,
				.stats = profile->stats };
	uint32_t *places = calloc(profile->nodes.count + 1, sizeof(*places));
	const bool copied =
		places && copy_module(&kept, profile, module, places);

	free(places);
	profile_release(profile);
	*profile = kept;
	return copied ? profile_sort(profile, err) : fail_nomem(err);
}
