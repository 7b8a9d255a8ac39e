#include "query/pass.h"

static bool has_first_pass(const struct ctxprof_profile *profile)
{
	ctxprof_array_each(function, &profile->functions)
		if (!ctxprof_function_is_sensitive(function,
						   profile->series.kind))
			return true;
	return false;
}

bool ctxprof_profile_keep_pass(struct ctxprof_profile *profile, bool sensitive)
{
	const uint32_t kind = profile->series.kind;
	const struct ctxprof_node *nodes = profile->nodes.items;

	if (!sensitive && !(kind & CTXPROF_KIND_CSIR))
		return false;
	sensitive = sensitive || !has_first_pass(profile);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &nodes[i];
		const struct ctxprof_function *function = ctxprof_node_function(
			profile, ctxprof_node_is_context(node)
					 ? node
					 : &nodes[node->parent]);

		if (ctxprof_function_is_sensitive(function, kind) == sensitive)
			continue;
		memset(ctxprof_node_cells(profile, node), 0,
		       ctxprof_node_width(profile, node) * sizeof(uint64_t));
		if (profile->weights)
			profile->weights[i] = 0;
	}
	return sensitive;
}
