#include "store/db/locate.h"

#include "store/db/part.h"

#include <stdlib.h>

/* Loading a dictionary takes as long as one step for so many of its nodes. */
#define NODES_PER_STEP 8

/* About what finding one node takes. */
#define STEPS_PER_NODE 8

struct locator {
	struct db_part part;
	const struct profile *profile;
	struct db_places *places;
	uint32_t *functions, *nodes; /* their numbers in the dictionary */
	size_t steps_left;
	bool found; /* everything so far */
};

static bool take_step(struct locator *locator)
{
	if (!locator->steps_left)
		return false;
	locator->steps_left--;
	return true;
}

static bool is_as_wide(const struct function *known,
		       const struct function *function)
{
	for (int kind = 0; kind < VALUE_KINDS; kind++)
		if (function->value_sites[kind] > known->value_sites[kind])
			return false;
	return function->bitmap_bytes <= known->bitmap_bytes;
}

static enum ctxprof_status find_function(struct locator *locator,
					 size_t position,
					 struct ctxprof_error *err)
{
	const struct function *function =
		&locator->profile->functions.items[position];
	struct db_part *part = &locator->part;
	struct db_probe probe = db_part_probe(part, function->guid, false);

	locator->found = false;
	while (take_step(locator) && db_probe_next(&probe, part, err)) {
		const struct function known =
			db_function_of_record(&probe.function);

		if (!function_same(&known, function))
			continue;
		locator->functions[position] = probe.slot.function;
		locator->places->totals[position] = probe.function.cell;
		locator->found = is_as_wide(&known, function);
		break;
	}
	return probe.status;
}

/* A flat node has many siblings, so it is sought among its function's nodes. */
static enum ctxprof_status first_candidate(struct db_part *part,
					   const struct node *wanted,
					   uint32_t *number,
					   struct ctxprof_error *err)
{
	struct db_function function;
	struct db_chains chains;

	if (wanted->kind == NODE_FLAT) {
		TRY(db_part_item(part, DB_ARRAY_FUNCTIONS,
				 (uint32_t)wanted->target, &function, err));
		*number = function.first_node;
	} else if (wanted->parent != NO_INDEX) {
		TRY(db_part_item(part, DB_ARRAY_CHAINS, wanted->parent, &chains,
				 err));
		*number = chains.first_child;
	} else {
		*number = part->header.first_root;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status find_node(struct locator *locator, size_t position,
				     struct ctxprof_error *err)
{
	struct node wanted = locator->profile->nodes.items[position], node;
	struct db_part *part = &locator->part;
	struct db_chains chains;
	uint32_t number;

	if (wanted.parent != NO_INDEX)
		wanted.parent = locator->nodes[wanted.parent];
	if (node_is_context(&wanted))
		wanted.target = locator->functions[wanted.target];
	TRY(first_candidate(part, &wanted, &number, err));
	while (number != NO_INDEX && take_step(locator)) {
		TRY(db_part_item(part, DB_ARRAY_NODES, number, &node, err));
		if (node.target == wanted.target &&
		    node.parent == wanted.parent && node.site == wanted.site &&
		    node.kind == wanted.kind) {
			locator->nodes[position] = number;
			locator->places->cells[position] = node.cell;
			return CTXPROF_OK;
		}
		TRY(db_part_item(part, DB_ARRAY_CHAINS, number, &chains, err));
		number = wanted.kind == NODE_FLAT ? chains.next_of_function
						  : chains.next_sibling;
	}
	locator->found = false;
	return CTXPROF_OK;
}

enum ctxprof_status db_txn_locate(struct db_txn *txn,
				  const struct profile *profile,
				  struct db_places *places, bool *found,
				  struct ctxprof_error *err)
{
	const size_t functions = profile->functions.count;
	const size_t nodes = profile->nodes.count;
	const struct db_key key = db_dictionary_key(&profile->series);
	struct locator locator = { .part.records = &txn->records,
				   .profile = profile,
				   .places = places };
	struct db_dictionary_header *header = &locator.part.header;
	enum ctxprof_status status = CTXPROF_OK;

	*found = false;
	if (db_txn_has_cached(txn, &key))
		return CTXPROF_OK;
	TRY(db_record_copy(&txn->records, &key, header, sizeof(*header), err));
	locator.steps_left = header->lengths[DB_ARRAY_NODES] / NODES_PER_STEP;
	if (locator.steps_left <= STEPS_PER_NODE * nodes)
		return CTXPROF_OK;
	locator.functions = calloc(functions + nodes + 1, sizeof(uint32_t));
	if (!locator.functions)
		return fail_nomem(err);
	locator.nodes = locator.functions + functions;
	locator.found = true;
	for (size_t i = 0; !status && locator.found && i < functions; i++)
		status = find_function(&locator, i, err);
	for (size_t i = 0; !status && locator.found && i < nodes; i++)
		status = find_node(&locator, i, err);
	places->dictionary = header->id;
	*found = locator.found;
	db_part_release(&locator.part);
	free(locator.functions);
	return status;
}
