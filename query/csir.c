#include "query/csir.h"

static bool has_plain_records(const struct profile *profile)
{
	array_each(function, &profile->functions)
		if (!query_function_is_csir(function, profile->series.kind))
			return true;
	return false;
}

bool query_keep_csir(struct profile *profile, bool csir)
{
	const uint32_t kind = profile->series.kind;
	const struct node *nodes = profile->nodes.items;

	if (!csir && !(kind & KIND_CSIR))
		return false;
	csir = csir || !has_plain_records(profile);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &nodes[i];
		const struct function *function = node_function(
			profile,
			node_is_context(node) ? node : &nodes[node->parent]);

		if (query_function_is_csir(function, kind) == csir)
			continue;
		memset(node_cells(profile, node), 0,
		       node_width(profile, node) * sizeof(uint64_t));
		if (profile->weights)
			profile->weights[i] = 0;
	}
	return csir;
}
