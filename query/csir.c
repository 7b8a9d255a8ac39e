#include "query/csir.h"

static bool has_first_pass(const struct profile *profile)
{
	array_each(function, &profile->functions)
		if (!query_function_is_csir(function, profile->series.kind))
			return true;
	return false;
}

bool query_keep_pass(struct profile *profile, bool sensitive)
{
	const uint32_t kind = profile->series.kind;
	const struct node *nodes = profile->nodes.items;

	if (!sensitive && !(kind & KIND_CSIR))
		return false;
	sensitive = sensitive || !has_first_pass(profile);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &nodes[i];
		const struct function *function = node_function(
			profile,
			node_is_context(node) ? node : &nodes[node->parent]);

		if (query_function_is_csir(function, kind) == sensitive)
			continue;
		memset(node_cells(profile, node), 0,
		       node_width(profile, node) * sizeof(uint64_t));
		if (profile->weights)
			profile->weights[i] = 0;
	}
	return sensitive;
}
