/* Holding a profile, and adding to it one function or node at a time. */
#include "store/model/profile.h"

#include <stdlib.h>

struct ctxprof_table *ctxprof_table_new(uint64_t module, size_t size)
{
	struct ctxprof_table *table = malloc(sizeof(*table) + size);

	if (table) {
		atomic_init(&table->references, 1);
		table->module = module;
		table->size = size;
	}
	return table;
}

void ctxprof_table_unref(struct ctxprof_table *table)
{
	if (table && !--table->references)
		free(table);
}

bool ctxprof_profile_add_table(struct ctxprof_profile *profile,
			       struct ctxprof_table *table)
{
	ctxprof_array_each(known, &profile->tables)
		if ((*known)->module == table->module)
			return true;
	if (!ctxprof_array_push(&profile->tables, table))
		return false;
	table->references++;
	return true;
}

void ctxprof_profile_truncate(struct ctxprof_profile *profile, size_t count)
{
	if (count < profile->nodes.count) {
		profile->cells.count = profile->nodes.items[count].cell;
		profile->nodes.count = count;
	}
	if (count < profile->node_index.count)
		ctxprof_index_release(&profile->node_index);
	if (count < profile->layout_nodes)
		profile->layout = profile->layout_nodes = 0;
	free(profile->ends);
	free(profile->weights);
	profile->ends = NULL;
	profile->weights = NULL;
}

void ctxprof_profile_clear(struct ctxprof_profile *profile)
{
	struct ctxprof_series *series = &profile->series;

	ctxprof_profile_truncate(profile, 0);
	ctxprof_index_release(&profile->function_index);
	ctxprof_names_clear(&profile->names);
	ctxprof_array_each(table, &profile->tables)
		ctxprof_table_unref(*table);
	ctxprof_annex_free(profile->annex);
	profile->annex = NULL;
	profile->functions.count = profile->cells.count = 0;
	profile->tables.count = 0;
	profile->layout = profile->revision = 0;
	profile->mixed = false;
	profile->id = series->origin = (struct ctxprof_id){ 0 };
	profile->stats = (struct ctxprof_stats){ 0 };
	profile->window = (struct ctxprof_window){ 0 };
	*series->service = *series->build = *series->labels = '\0';
	series->kind = 0;
}

void ctxprof_profile_release(struct ctxprof_profile *profile)
{
	ctxprof_profile_clear(profile);
	free(profile->functions.items);
	free(profile->nodes.items);
	free(profile->cells.items);
	free((void *)profile->tables.items);
	ctxprof_names_release(&profile->names);
	ctxprof_index_release(&profile->node_index);
	*profile = (struct ctxprof_profile){ 0 };
}

size_t ctxprof_profile_memory(const struct ctxprof_profile *profile)
{
	const size_t slots = profile->function_index.mask +
			     profile->node_index.mask +
			     profile->names.index.mask;
	size_t bytes = sizeof(*profile) + slots * sizeof(uint32_t) +
		       profile->names.text.size;

	bytes += profile->functions.count * sizeof(struct ctxprof_function);
	bytes += profile->nodes.count * sizeof(struct ctxprof_node);
	bytes += profile->cells.count * sizeof(uint64_t);
	bytes += profile->names.list.count * sizeof(struct ctxprof_name);
	ctxprof_array_each(table, &profile->tables)
		bytes += (*table)->size;
	return bytes;
}

static uint64_t hash_function_at(const void *functions, size_t position)
{
	return ctxprof_function_key((const struct ctxprof_function *)functions +
				    position);
}

static bool same_node(const struct ctxprof_node *a,
		      const struct ctxprof_node *b)
{
	return a->target == b->target && a->parent == b->parent &&
	       a->site == b->site && a->kind == b->kind;
}

static uint64_t hash_node(const struct ctxprof_node *node)
{
	return ctxprof_mix(node->target, (uint64_t)node->parent << 32 |
						 node->site << 4 | node->kind);
}

static uint64_t hash_node_at(const void *nodes, size_t position)
{
	return hash_node((const struct ctxprof_node *)nodes + position);
}

uint32_t
ctxprof_profile_intern_function(struct ctxprof_profile *profile,
				const struct ctxprof_function *function)
{
	const size_t count = profile->functions.count;

	if (!ctxprof_index_update(&profile->function_index,
				  profile->functions.items, count,
				  hash_function_at))
		return CTXPROF_NONE;
	ctxprof_index_probe(slot, &profile->function_index,
			    ctxprof_function_key(function)) {
		struct ctxprof_function *known =
			&profile->functions.items[*slot];

		if (ctxprof_function_same(known, function)) {
			ctxprof_function_widen(known, function);
			return *slot;
		}
	}
	const struct ctxprof_function copy = *function; /* it may be ours */

	if (count == CTXPROF_NONE ||
	    !ctxprof_array_push(&profile->functions, copy))
		return CTXPROF_NONE;
	return (uint32_t)count;
}

uint32_t ctxprof_profile_append_node(struct ctxprof_profile *profile,
				     const struct ctxprof_node *node)
{
	return ctxprof_profile_append(
		profile, node, NULL,
		profile->without_cells ? 0 : ctxprof_node_width(profile, node));
}

uint32_t ctxprof_profile_intern_node(struct ctxprof_profile *profile,
				     const struct ctxprof_node *node)
{
	if (!ctxprof_index_update(&profile->node_index, profile->nodes.items,
				  profile->nodes.count, hash_node_at))
		return CTXPROF_NONE;
	ctxprof_index_probe(slot, &profile->node_index, hash_node(node))
		if (same_node(&profile->nodes.items[*slot], node))
			return *slot;
	return ctxprof_profile_append_node(profile, node);
}

uint32_t ctxprof_profile_count(struct ctxprof_profile *profile,
			       const struct ctxprof_node *node,
			       const uint64_t *counts)
{
	const uint32_t position = ctxprof_profile_intern_node(profile, node);

	if (position != CTXPROF_NONE) {
		node = &profile->nodes.items[position];
		profile->stats.saturated |= ctxprof_counts_add(
			ctxprof_node_cells(profile, node), counts,
			ctxprof_node_width(profile, node));
	}
	return position;
}

enum ctxprof_status ctxprof_profile_weigh(struct ctxprof_profile *profile,
					  struct ctxprof_error *err)
{
	uint64_t *weights = calloc(profile->nodes.count + 1, sizeof(*weights));

	if (!weights)
		return ctxprof_fail_nomem(err);
	ctxprof_profile_sum_subtrees(profile, weights);
	free(profile->weights);
	profile->weights = weights;
	return CTXPROF_OK;
}

void ctxprof_profile_sum_subtrees(const struct ctxprof_profile *profile,
				  uint64_t *weights)
{
	for (size_t i = profile->nodes.count; i--;) {
		const struct ctxprof_node *node = &profile->nodes.items[i];

		if (!ctxprof_node_is_context(node))
			continue;
		weights[i] = ctxprof_count_add(
			weights[i],
			ctxprof_counts_sum(ctxprof_node_cells(profile, node),
					   ctxprof_node_width(profile, node)));
		if (node->parent != CTXPROF_NONE)
			weights[node->parent] = ctxprof_count_add(
				weights[node->parent], weights[i]);
	}
}
