#include "store/db/load.h"

#include "store/model/library.h"

#include <stdlib.h>

enum ctxprof_status db_loader_read(struct db_loader *load, uint32_t first,
				   uint32_t count, bool *stored)
{
	const uint64_t *cells;

	if (!array_reserve(&load->counts, (size_t)count + 1))
		return fail_nomem(load->err);
	if (!load->sweep)
		return db_part_read(load->part, first, count,
				    load->counts.items, stored, load->err);
	TRY(db_sweep_read(load->sweep, first, count, load->counts.items, &cells,
			  load->err));
	*stored = cells;
	if (cells && cells != load->counts.items)
		memcpy(load->counts.items, cells, count * sizeof(*cells));
	return CTXPROF_OK;
}

enum ctxprof_status db_loader_width(struct db_loader *load,
				    const struct node *node, uint32_t *width)
{
	struct db_function record;

	*width = 1;
	if (!node_is_context(node))
		return CTXPROF_OK;
	if (load->callees &&
	    node->target < load->part->header.lengths[DB_ARRAY_FUNCTIONS] &&
	    load->callees[node->target].place) {
		*width = load->callees[node->target].counters;
		return CTXPROF_OK;
	}
	TRY(db_loader_get(load, FUNCTIONS, (uint32_t)node->target, &record));
	*width = record.counters;
	return CTXPROF_OK;
}

enum ctxprof_status db_loader_place_function(struct db_loader *load,
					     uint64_t *target)
{
	struct db_load_callee *callee =
		load->callees ? &load->callees[*target] : NULL;
	struct profile *profile = load->profile;
	struct db_function record;
	struct function function;

	if (callee && callee->place) {
		*target = callee->place - 1;
		return CTXPROF_OK;
	}
	TRY(db_loader_get(load, FUNCTIONS, (uint32_t)*target, &record));
	function = db_function_of_record(&record);
	if (load->by_hash) {
		TRY(db_snapshot_hash(load->view->snapshot, &function,
				     load->err));
		if (function.hashed)
			function.shape = function.hash;
	}
	if (!callee || !load->all_new)
		*target = profile_intern_function(profile, &function);
	else if (array_push(&profile->functions, function))
		*target = profile->functions.count - 1;
	else
		*target = NO_INDEX;
	if (*target == NO_INDEX)
		return fail_nomem(load->err);
	if (callee)
		*callee = (struct db_load_callee){ record.counters,
						   (uint32_t)*target + 1 };
	return CTXPROF_OK;
}

enum ctxprof_status db_loader_place(struct db_loader *load, struct node *node,
				    uint32_t width, uint32_t *place)
{
	struct profile *profile = load->profile;

	ASSERT(node->parent == NO_INDEX || node->parent < profile->nodes.count);
	if (node_is_context(node))
		TRY(db_loader_place_function(load, &node->target));
	if (!width)
		*place = profile_intern_node(profile, node);
	else if (load->all_new)
		*place = profile_append(profile, node, load->counts.items,
					width);
	else
		*place = profile_count(profile, node, load->counts.items);
	return *place == NO_INDEX ? fail_nomem(load->err) : CTXPROF_OK;
}

enum ctxprof_status db_loader_add(struct db_loader *load, struct node *node,
				  uint32_t parent, uint32_t *place)
{
	uint32_t width;
	bool stored;

	*place = NO_INDEX;
	node->parent = parent;
	TRY(db_loader_width(load, node, &width));
	TRY(db_loader_read(load, node->cell, width, &stored));
	return stored ? db_loader_place(load, node, width, place) : CTXPROF_OK;
}

static enum ctxprof_status follow(struct db_loader *load, uint32_t number,
				  bool siblings, db_loader_visitor *visit)
{
	while (number != NO_INDEX) {
		struct db_chains chains;

		TRY(db_loader_get(load, CHAINS, number, &chains));
		TRY(visit(load, number, &chains));
		number = siblings ? chains.next_sibling
				  : chains.next_of_function;
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_loader_each_of(struct db_loader *load, uint64_t guid,
				      bool edges, db_loader_visitor *visit)
{
	struct db_probe probe = db_part_probe(load->part, guid, edges);

	while (db_probe_next(&probe, load->part, load->err))
		TRY(follow(load, probe.function.first_node, false, visit));
	return probe.status;
}

enum ctxprof_status db_loader_each_sibling(struct db_loader *load,
					   uint32_t first,
					   db_loader_visitor *visit)
{
	return follow(load, first, true, visit);
}

enum ctxprof_status
db_loader_run(struct db_loader *load,
	      enum ctxprof_status (*load_part)(struct db_loader *load))
{
	struct profile *profile = load->profile;
	enum ctxprof_status status = CTXPROF_OK;

	profile->series = load->view->common;
	profile->stats = load->view->stats;
	for (size_t i = 0; !status && i < load->view->parts.count; i++) {
		load->part = &load->view->parts.items[i];
		load->all_new = !profile->nodes.count && !load->by_hash;
		status = load_part(load);
	}
	free(load->callees);
	free(load->counts.items);
	if (status)
		return status;
	if (load->view->module)
		TRY(profile_keep_module(profile, load->view->module,
					load->err));
	else if (!(load->flags & DB_LOAD_UNSORTED))
		TRY(profile_sort(profile, load->err));
	return db_view_annotate(load->view, load->flags, profile, NULL,
				load->err);
}

/* Sets up for reading all functions, and up to `nodes` nodes of them. */
static enum ctxprof_status prepare_sweep(struct db_loader *load, size_t nodes)
{
	const size_t functions = load->part->header.lengths[DB_ARRAY_FUNCTIONS];
	struct profile *profile = load->profile;

	free(load->callees);
	load->callees = calloc(functions + 1, sizeof(*load->callees));
	if (!load->callees ||
	    (load->all_new && (!array_reserve(&profile->functions, functions) ||
			       !array_reserve(&profile->nodes, nodes))))
		return fail_nomem(load->err);
	return CTXPROF_OK;
}

/* Only in a contextual dictionary do the cells follow the nodes. */
static enum ctxprof_status
with_sweep(struct db_loader *load,
	   enum ctxprof_status (*read)(struct db_loader *load))
{
	const struct db_dictionary_header *header = &load->part->header;
	struct db_sweep sweep = { .part = load->part };
	enum ctxprof_status status = CTXPROF_OK;

	if (!(header->kind & KIND_CONTEXTUAL) && header->cells)
		status = db_sweep_advance(&sweep, 0, header->cells, load->err);
	load->sweep = &sweep;
	status = status ?: read(load);
	load->sweep = NULL;
	load->profile->stats.saturated |= sweep.sum.saturated;
	db_vector_release(&sweep.sum);
	return status;
}

static enum ctxprof_status sweep_nodes(struct db_loader *load)
{
	const uint32_t count = load->part->header.lengths[DB_ARRAY_NODES];
	uint32_t *places = calloc((size_t)count + 1, sizeof(*places));
	enum ctxprof_status status =
		places ? prepare_sweep(load, count) : fail_nomem(load->err);

	for (uint32_t i = 0; !status && i < count; i++) {
		struct node node;

		status = db_loader_get(load, NODES, i, &node)
				 ?: db_loader_add(load, &node,
						  node.parent < i
							  ? places[node.parent]
							  : NO_INDEX,
						  &places[i]);
	}
	free(places);
	return status;
}

static enum ctxprof_status load_all(struct db_loader *load)
{
	return with_sweep(load, sweep_nodes);
}

static enum ctxprof_status sweep_totals(struct db_loader *load)
{
	const uint32_t count = load->part->header.lengths[DB_ARRAY_FUNCTIONS];

	TRY(prepare_sweep(load, count));
	for (uint32_t i = 0; i < count; i++) {
		struct node flat = { .target = i, .kind = NODE_FLAT };
		struct db_function function;
		uint32_t place;

		TRY(db_loader_get(load, FUNCTIONS, i, &function));
		flat.cell = function.cell;
		if (function.counters)
			TRY(db_loader_add(load, &flat, NO_INDEX, &place));
	}
	return CTXPROF_OK;
}

/*
 * Ordinary builds share a dictionary, and each has few of its shapes. Adding
 * their vectors first spares asking every build about every shape.
 */
static enum ctxprof_status load_totals(struct db_loader *load)
{
	if (load->part->header.kind & KIND_CONTEXTUAL ||
	    load->part->sources.count == 1)
		return sweep_totals(load);
	return with_sweep(load, sweep_totals);
}

enum ctxprof_status db_view_load_all(struct db_view *view, unsigned flags,
				     struct profile *profile,
				     struct ctxprof_error *err)
{
	struct db_loader load = {
		.view = view, .profile = profile, .flags = flags, .err = err
	};

	return db_loader_run(&load, load_all);
}

enum ctxprof_status db_view_load_totals(struct db_view *view, unsigned flags,
					struct profile *profile,
					struct ctxprof_error *err)
{
	struct db_loader load = {
		.view = view, .profile = profile, .flags = flags, .err = err
	};

	return db_loader_run(&load, load_totals);
}
