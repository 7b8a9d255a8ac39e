#include "store/db/load.h"

#include <stdlib.h>

enum ctxprof_status ctxprof_loader_read(struct ctxprof_loader *load,
					uint32_t first, uint32_t count,
					bool *stored)
{
	if (!ctxprof_array_reserve(&load->counts, (size_t)count + 1))
		return ctxprof_fail_nomem(load->err);
	if (!load->sum)
		return ctxprof_part_read(load->part, first, count,
					 load->counts.items, stored, load->err);
	*stored = ctxprof_vector_has(load->sum, first);
	ctxprof_vector_read(load->sum, first, load->counts.items, count);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_loader_width(struct ctxprof_loader *load,
					 const struct ctxprof_node *node,
					 uint32_t *width)
{
	struct ctxprof_db_function record;

	*width = 1;
	if (!ctxprof_node_is_context(node))
		return CTXPROF_OK;
	if (load->callees &&
	    node->target <
		    load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS] &&
	    load->callees[node->target].place) {
		*width = load->callees[node->target].counters;
		return CTXPROF_OK;
	}
	CTXPROF_TRY(ctxprof_loader_get(load, FUNCTIONS, (uint32_t)node->target,
				       &record));
	*width = record.counters;
	return CTXPROF_OK;
}

/* Turns the number of a function into its place in the profile. */
static enum ctxprof_status place_function(struct ctxprof_loader *load,
					  uint64_t *target)
{
	struct ctxprof_load_callee *callee =
		load->callees ? &load->callees[*target] : NULL;
	struct ctxprof_profile *profile = load->profile;
	struct ctxprof_db_function record;
	struct ctxprof_function function;

	if (callee && callee->place) {
		*target = callee->place - 1;
		return CTXPROF_OK;
	}
	CTXPROF_TRY(ctxprof_loader_get(load, FUNCTIONS, (uint32_t)*target,
				       &record));
	function = ctxprof_function_of_record(&record);
	if (load->by_hash) {
		CTXPROF_TRY(ctxprof_snapshot_hash(load->view->snapshot,
						  &function, load->err));
		if (function.hashed)
			function.shape = function.hash;
	}
	if (!callee || !load->first_part)
		*target = ctxprof_profile_intern_function(profile, &function);
	else if (ctxprof_array_push(&profile->functions, function))
		*target = profile->functions.count - 1;
	else
		*target = CTXPROF_NONE;
	if (*target == CTXPROF_NONE)
		return ctxprof_fail_nomem(load->err);
	if (callee)
		*callee = (struct ctxprof_load_callee){ record.counters,
							(uint32_t)*target + 1 };
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_loader_place(struct ctxprof_loader *load,
					 struct ctxprof_node *node,
					 uint32_t width, uint32_t *place)
{
	struct ctxprof_profile *profile = load->profile;

	if (ctxprof_node_is_context(node))
		CTXPROF_TRY(place_function(load, &node->target));
	if (!width)
		*place = ctxprof_profile_intern_node(profile, node);
	else if (load->first_part)
		*place = ctxprof_profile_append(profile, node,
						load->counts.items, width);
	else
		*place = ctxprof_profile_count(profile, node,
					       load->counts.items);
	return *place == CTXPROF_NONE ? ctxprof_fail_nomem(load->err)
				      : CTXPROF_OK;
}

enum ctxprof_status ctxprof_loader_bring(struct ctxprof_loader *load,
					 struct ctxprof_node *node,
					 uint32_t parent, uint32_t *place)
{
	uint32_t width;
	bool stored;

	*place = CTXPROF_NONE;
	node->parent = parent;
	CTXPROF_TRY(ctxprof_loader_width(load, node, &width));
	CTXPROF_TRY(ctxprof_loader_read(load, node->cell, width, &stored));
	return stored ? ctxprof_loader_place(load, node, width, place)
		      : CTXPROF_OK;
}

static enum ctxprof_status follow(struct ctxprof_loader *load, uint32_t number,
				  bool siblings, ctxprof_loader_visitor *visit)
{
	while (number != CTXPROF_NONE) {
		struct ctxprof_db_chains chains;

		CTXPROF_TRY(ctxprof_loader_get(load, CHAINS, number, &chains));
		CTXPROF_TRY(visit(load, number, &chains));
		number = siblings ? chains.next_sibling
				  : chains.next_of_function;
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_loader_each_of(struct ctxprof_loader *load,
					   uint64_t guid, bool edges,
					   ctxprof_loader_visitor *visit)
{
	struct ctxprof_probe probe =
		ctxprof_part_probe(load->part, guid, edges);
	struct ctxprof_db_function function;

	while (ctxprof_probe_next(&probe, load->part, load->err)) {
		CTXPROF_TRY(ctxprof_loader_get(load, FUNCTIONS,
					       probe.slot.function, &function));
		CTXPROF_TRY(follow(load, function.first_node, false, visit));
	}
	return probe.status;
}

enum ctxprof_status ctxprof_loader_each_sibling(struct ctxprof_loader *load,
						uint32_t first,
						ctxprof_loader_visitor *visit)
{
	return follow(load, first, true, visit);
}

enum ctxprof_status ctxprof_loader_run(
	struct ctxprof_loader *load,
	enum ctxprof_status (*load_part)(struct ctxprof_loader *load))
{
	struct ctxprof_profile *profile = load->profile;
	enum ctxprof_status status = CTXPROF_OK;

	profile->series = load->view->common;
	profile->stats = load->view->stats;
	for (size_t i = 0; !status && i < load->view->parts.count; i++) {
		load->part = &load->view->parts.items[i];
		load->first_part = !profile->nodes.count && !load->by_hash;
		status = load_part(load);
	}
	free(load->callees);
	free(load->counts.items);
	if (status)
		return status;
	if (!(load->flags & CTXPROF_LOAD_UNSORTED))
		CTXPROF_TRY(ctxprof_profile_sort(profile, load->err));
	return ctxprof_view_annotate(load->view, load->flags, profile,
				     load->err);
}

/* Sets up for reading all functions, and up to `nodes` nodes of them. */
static enum ctxprof_status prepare_sweep(struct ctxprof_loader *load,
					 size_t nodes)
{
	const size_t functions =
		load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS];
	struct ctxprof_profile *profile = load->profile;

	free(load->callees);
	load->callees = calloc(functions + 1, sizeof(*load->callees));
	if (!load->callees ||
	    (load->first_part &&
	     (!ctxprof_array_reserve(&profile->functions, functions) ||
	      !ctxprof_array_reserve(&profile->nodes, nodes))))
		return ctxprof_fail_nomem(load->err);
	return CTXPROF_OK;
}

static enum ctxprof_status sweep_nodes(struct ctxprof_loader *load,
				       uint32_t *places)
{
	const uint32_t *lengths = load->part->header.lengths;

	CTXPROF_TRY(prepare_sweep(load, lengths[CTXPROF_ARRAY_NODES]));
	ctxprof_array_each(source, &load->part->sources)
		CTXPROF_TRY(ctxprof_vector_add_sum(
			load->sum, &load->view->snapshot->records, source->id,
			source->share, load->err));
	load->profile->stats.saturated |= load->sum->saturated;
	for (uint32_t i = 0; i < lengths[CTXPROF_ARRAY_NODES]; i++) {
		struct ctxprof_node node;

		CTXPROF_TRY(ctxprof_loader_get(load, NODES, i, &node));
		if (ctxprof_vector_has(load->sum, node.cell))
			CTXPROF_TRY(ctxprof_loader_bring(
				load, &node,
				node.parent < i ? places[node.parent]
						: CTXPROF_NONE,
				&places[i]));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status load_all(struct ctxprof_loader *load)
{
	uint32_t *places = calloc(
		(size_t)load->part->header.lengths[CTXPROF_ARRAY_NODES] + 1,
		sizeof(*places));
	struct ctxprof_vector sum = { 0 };
	enum ctxprof_status status;

	if (!places)
		return ctxprof_fail_nomem(load->err);
	load->sum = &sum;
	status = sweep_nodes(load, places);
	free(places);
	load->sum = NULL;
	ctxprof_vector_release(&sum);
	return status;
}

static enum ctxprof_status load_totals(struct ctxprof_loader *load)
{
	const uint32_t count =
		load->part->header.lengths[CTXPROF_ARRAY_FUNCTIONS];

	CTXPROF_TRY(prepare_sweep(load, count));
	for (uint32_t i = 0; i < count; i++) {
		struct ctxprof_node flat = { .target = i,
					     .kind = CTXPROF_NODE_FLAT };
		struct ctxprof_db_function function;
		uint32_t place;

		CTXPROF_TRY(ctxprof_loader_get(load, FUNCTIONS, i, &function));
		flat.cell = function.cell;
		if (function.counters)
			CTXPROF_TRY(ctxprof_loader_bring(load, &flat,
							 CTXPROF_NONE, &place));
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_view_load_all(struct ctxprof_view *view,
					  unsigned flags,
					  struct ctxprof_profile *profile,
					  struct ctxprof_error *err)
{
	struct ctxprof_loader load = {
		.view = view, .profile = profile, .flags = flags, .err = err
	};

	return ctxprof_loader_run(&load, load_all);
}

enum ctxprof_status ctxprof_view_load_totals(struct ctxprof_view *view,
					     unsigned flags,
					     struct ctxprof_profile *profile,
					     struct ctxprof_error *err)
{
	struct ctxprof_loader load = {
		.view = view, .profile = profile, .flags = flags, .err = err
	};

	return ctxprof_loader_run(&load, load_totals);
}
