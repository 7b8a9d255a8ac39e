#include "query/weight.h"

#include <stdlib.h>

void query_weights_add_up(const struct profile *profile,
			  struct query_weight *weights)
{
	for (size_t i = profile->nodes.count; i--;) {
		const uint32_t parent = profile->nodes.items[i].parent;

		counts_add(weights[i].all, weights[i].own, QUERY_MEASURES);
		if (parent != NO_INDEX)
			counts_add(weights[parent].all, weights[i].all,
				   QUERY_MEASURES);
	}
}

void query_weight_add(struct query_weight *to, const struct query_weight *from,
		      bool outermost)
{
	counts_add(to->own, from->own, QUERY_MEASURES);
	if (outermost)
		counts_add(to->all, from->all, QUERY_MEASURES);
}

static void weigh_node(struct query_scales *scales,
		       const struct profile *profile, const struct node *node,
		       uint32_t width, uint64_t own[QUERY_MEASURES])
{
	struct query_maps *maps = scales->maps;
	const struct query_code *code;

	if (!node_is_context(node))
		return;
	own[QUERY_COST] = own[QUERY_SUM] =
		counts_sum(node_cells(profile, node), width);
	code = own[QUERY_SUM] && maps->mapped
		       ? query_maps_code(maps, node_function(profile, node))
		       : NULL;
	if (code && query_maps_expect(
			    maps, query_flow_solve(&scales->flow, code,
						   node_cells(profile, node))))
		own[QUERY_COST] = query_flow_cost(&scales->flow);
}

enum ctxprof_status query_weigh(struct query_maps *maps,
				const struct profile *profile,
				struct query_weight **weights,
				struct ctxprof_error *err)
{
	struct query_scales scales = query_scales_of(maps);

	free(*weights);
	*weights = calloc(profile->nodes.count + 1, sizeof(**weights));
	if (!*weights)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++)
		weigh_node(&scales, profile, &profile->nodes.items[i],
			   node_width(profile, &profile->nodes.items[i]),
			   (*weights)[i].own);
	query_flow_release(&scales.flow);
	query_weights_add_up(profile, *weights);
	return query_maps_check(maps, err);
}

const struct query_weight *query_weigh_leaving(struct query_scales *scales,
					       const struct walk *walk)
{
	struct query_weight *weight = walk_note(walk, walk->depth);

	weigh_node(scales, &walk->path, walk->node, walk->width, weight->own);
	counts_add(weight->all, weight->own, QUERY_MEASURES);
	if (walk->depth)
		counts_add(weight[-1].all, weight->all, QUERY_MEASURES);
	return weight;
}

bool *query_outermost(const struct profile *profile)
{
	bool *outermost = calloc(profile->nodes.count + 1, sizeof(*outermost));
	struct key_map ends = {
		0
	}; /* by GUID: of its last outermost context */

	for (uint32_t i = 0; outermost && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint64_t guid = node_guid(profile, node);
		const uint32_t end = key_map_get(&ends, guid);

		outermost[i] =
			node_is_context(node) && (end == NO_INDEX || i >= end);
		if (outermost[i] &&
		    !key_map_put(&ends, guid, profile->ends[i])) {
			free(outermost);
			outermost = NULL;
		}
	}
	key_map_release(&ends);
	return outermost;
}
