#include "query/call_graph.h"

#include <stdlib.h>

struct graph_function {
	uint32_t callee;  /* the graph's function for calls to it */
	uint32_t batch;	  /* the last that it was in, counted from 1 */
	uint32_t root;	  /* its position there */
	size_t last_seen; /* the number of its last context, plus one */
};

/* The graph's first functions are the profile's. */
struct graph_builder {
	struct tape *tape;
	struct walk walk;
	struct graph_function *functions;
	struct key_map callees; /* by GUID */
};

/* NO_INDEX when memory is out. */
static uint32_t find_callee(struct graph_builder *builder, uint64_t guid)
{
	struct profile *graph = &builder->tape->profile;
	const struct function *callee = key_map_intern(
		&builder->callees, guid, &graph->functions,
		(struct function){ .guid = guid,
				   .counters = QUERY_CALL_CELLS });

	return callee ? (uint32_t)(callee - graph->functions.items) : NO_INDEX;
}

static bool list_functions(struct graph_builder *builder,
			   const struct profile *profile)
{
	array_each(function, &profile->functions)
		if (!array_push(&builder->tape->profile.functions, *function))
			return false;
	for (size_t i = 0; i < profile->functions.count; i++) {
		builder->functions[i].callee =
			find_callee(builder, profile->functions.items[i].guid);
		if (builder->functions[i].callee == NO_INDEX)
			return false;
	}
	return true;
}

/* The root of a context's function, or NO_INDEX when memory is out. */
static uint32_t find_root(struct graph_builder *builder,
			  const struct node *context)
{
	struct graph_function *function = &builder->functions[context->target];
	const uint32_t batch = (uint32_t)builder->tape->runs.count + 1;
	const struct node root = { .target = context->target,
				   .parent = NO_INDEX,
				   .kind = NODE_ROOT };

	if (function->batch != batch)
		function->root =
			profile_append_node(&builder->tape->profile, &root);
	function->batch = batch;
	return function->root;
}

static bool add_context(struct graph_builder *builder)
{
	const struct walk *walk = &builder->walk;
	const struct profile *batch = &builder->tape->profile;
	const uint32_t root = find_root(builder, walk->node);

	if (root == NO_INDEX)
		return false;
	builder->functions[walk->node->target].last_seen =
		walk_level(walk)->number + 1;
	counts_add(node_cells(batch, &batch->nodes.items[root]),
		   walk_cells(walk), walk->width);
	return true;
}

static bool add_call(struct graph_builder *builder)
{
	const struct walk *walk = &builder->walk;
	const struct query_weight *weight = walk_note(walk, walk->depth);
	const struct node *node = walk->node;
	const bool unhandled = node->kind == NODE_UNHANDLED;
	const uint64_t cells[QUERY_CALL_CELLS] = {
		unhandled ? *walk_cells(walk) : walk_level(walk)->calls,
		weight->all[QUERY_COST],
	};
	struct profile *batch = &builder->tape->profile;
	struct node call = { .site = unhandled ? NO_INDEX : node->site,
			     .kind = NODE_CALL };

	if (!cells[QUERY_CALL_COUNT])
		return true;
	call.parent = find_root(builder, node - 1);
	call.target = node_is_context(node)
			      ? builder->functions[node->target].callee
			      : find_callee(builder, node->target);
	return call.parent != NO_INDEX && call.target != NO_INDEX &&
	       profile_append(batch, &call, cells, QUERY_CALL_CELLS) !=
		       NO_INDEX;
}

static bool choose_shapes(struct key_map *shapes, const struct profile *profile,
			  const struct graph_function *functions)
{
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const uint64_t guid = profile->functions.items[i].guid;
		const uint32_t rival = key_map_get(shapes, guid);

		if ((rival == NO_INDEX ||
		     functions[rival].last_seen < functions[i].last_seen) &&
		    !key_map_put(shapes, guid, i))
			return false;
	}
	return true;
}

enum ctxprof_status query_call_graph_init(struct query_call_graph *graph,
					  const struct tape *contexts,
					  struct query_maps *maps,
					  struct ctxprof_error *err)
{
	const struct profile *profile = &contexts->profile;
	struct graph_builder builder = {
		.tape = &graph->tape,
		.functions = calloc(profile->functions.count + 1,
				    sizeof(*builder.functions)),
	};
	struct query_scales scales =
		maps ? query_scales_of(maps) : (struct query_scales){ 0 };
	struct walk *walk = &builder.walk;
	bool fine = builder.functions && list_functions(&builder, profile);

	walk_start(walk, contexts, WALK_LEAVE | WALK_CALLS,
		   sizeof(struct query_weight));
	while (fine && walk_next(walk)) {
		if (!walk->leaving) {
			fine = !node_is_context(walk->node) ||
			       add_context(&builder);
			continue;
		}
		if (maps)
			query_weigh_leaving(&scales, walk);
		fine = add_call(&builder) && tape_settle(&graph->tape);
	}
	fine = fine && (!maps || choose_shapes(&graph->shapes, profile,
					       builder.functions));
	free(builder.functions);
	key_map_release(&builder.callees);
	query_flow_release(&scales.flow);
	TRY(walk_end(walk, true, err));
	return tape_finish(&graph->tape, fine, err);
}

void query_call_graph_release(struct query_call_graph *graph)
{
	tape_release(&graph->tape);
	key_map_release(&graph->shapes);
}
