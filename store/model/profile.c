/* Holding a profile, and adding to it one function or node at a time. */
#include "store/model/profile.h"

#include <stdlib.h>

struct function_table *table_new(uint64_t module, size_t size)
{
	struct function_table *table = malloc(sizeof(*table) + size);

	if (table) {
		atomic_init(&table->references, 1);
		table->module = module;
		table->is_source_map = false;
		table->size = size;
	}
	return table;
}

struct function_table *table_of_source_map(uint64_t module, struct bytes map)
{
	struct function_table *table = table_new(module, map.size);

	if (table) {
		table->is_source_map = true;
		memcpy(table->data, map.data, map.size);
	}
	return table;
}

void table_unref(struct function_table *table)
{
	if (table && !--table->references)
		free(table);
}

bool profile_add_table(struct profile *profile, struct function_table *table)
{
	array_each(known, &profile->tables)
		if ((*known)->module == table->module &&
		    (*known)->is_source_map == table->is_source_map)
			return true;
	if (!array_push(&profile->tables, table))
		return false;
	table->references++;
	return true;
}

void profile_truncate(struct profile *profile, size_t count)
{
	if (count < profile->nodes.count) {
		profile->cells.count = profile->nodes.items[count].cell;
		profile->nodes.count = count;
	}
	if (count < profile->node_index.count)
		index_release(&profile->node_index);
	if (count < profile->layout.nodes)
		profile->layout = (struct profile_layout){ 0 };
	profile_drop_memo(profile);
	free(profile->ends);
	free(profile->weights);
	profile->ends = NULL;
	profile->weights = NULL;
}

void profile_clear(struct profile *profile)
{
	struct series *series = &profile->series;

	profile_truncate(profile, 0);
	index_release(&profile->function_index);
	names_clear(&profile->names);
	array_each(table, &profile->tables)
		table_unref(*table);
	metadata_free(profile->metadata);
	profile->metadata = NULL;
	profile->functions.count = profile->cells.count = 0;
	profile->tables.count = 0;
	profile->layout = (struct profile_layout){ 0 };
	profile->revision = profile->members.count = profile->portion = 0;
	buffer_clear(&profile->notice);
	profile->form = PROFILE_FINAL;
	profile->id = series->origin = (struct id){ 0 };
	profile->stats = (struct stats){ 0 };
	profile->window = (struct window){ 0 };
	*series->service = *series->build = *series->labels = '\0';
	series->kind = 0;
}

void profile_release(struct profile *profile)
{
	profile_clear(profile);
	free(profile->functions.items);
	free(profile->nodes.items);
	free(profile->cells.items);
	free(profile->members.items);
	buffer_release(&profile->notice);
	free((void *)profile->tables.items);
	names_release(&profile->names);
	index_release(&profile->node_index);
	*profile = (struct profile){ 0 };
}

uint64_t profile_place(const struct profile *profile)
{
	return hash_mix(series_hash(&profile->series) + profile->portion,
			profile_window(profile).start);
}

uint64_t profile_entries(const struct profile *profile)
{
	uint64_t entries = 0;

	array_each(node, &profile->nodes)
		if (node_is_context(node))
			entries =
				count_add(entries, *node_cells(profile, node));
	return entries;
}

size_t profile_memory(const struct profile *profile)
{
	const size_t slots = profile->function_index.mask +
			     profile->node_index.mask +
			     profile->names.index.mask;
	size_t bytes = sizeof(*profile) + slots * sizeof(uint32_t) +
		       profile->names.text.size + profile->notice.size;

	bytes += profile->functions.count * sizeof(struct function);
	bytes += profile->nodes.count * sizeof(struct node);
	bytes += profile->cells.count * sizeof(uint64_t);
	bytes += profile->members.count * sizeof(struct member);
	bytes += profile->names.list.count * sizeof(struct name);
	array_each(table, &profile->tables)
		bytes += (*table)->size;
	return bytes;
}

static uint64_t hash_function_at(const void *functions, size_t position)
{
	return function_key((const struct function *)functions + position);
}

static bool same_node(const struct node *a, const struct node *b)
{
	return a->target == b->target && a->parent == b->parent &&
	       a->site == b->site && a->kind == b->kind;
}

static uint64_t hash_node(const struct node *node)
{
	return hash_mix(node->target, (uint64_t)node->parent << 32 |
					      node->site << 4 | node->kind);
}

static uint64_t hash_node_at(const void *nodes, size_t position)
{
	return hash_node((const struct node *)nodes + position);
}

uint32_t profile_intern_function(struct profile *profile,
				 const struct function *function)
{
	const size_t count = profile->functions.count;

	if (!index_update(&profile->function_index, profile->functions.items,
			  count, hash_function_at))
		return NO_INDEX;
	index_probe(slot, &profile->function_index, function_key(function)) {
		struct function *known = &profile->functions.items[*slot];

		if (function_same(known, function)) {
			function_widen(known, function);
			return *slot;
		}
	}
	const struct function copy = *function; /* it may be ours */

	if (count == NO_INDEX || !array_push(&profile->functions, copy))
		return NO_INDEX;
	return (uint32_t)count;
}

uint32_t profile_append_node(struct profile *profile, const struct node *node)
{
	return profile_append(
		profile, node, NULL,
		profile->without_cells ? 0 : node_width(profile, node));
}

__attribute__((flatten)) uint32_t profile_intern_node(struct profile *profile,
						      const struct node *node)
{
	const uint64_t hash = hash_node(node);
	uint32_t added;

	if (!index_update(&profile->node_index, profile->nodes.items,
			  profile->nodes.count, hash_node_at))
		return NO_INDEX;
	index_probe(slot, &profile->node_index, hash)
		if (same_node(&profile->nodes.items[*slot], node))
			return *slot;
	added = profile_append_node(profile, node);
	if (added != NO_INDEX)
		index_append(&profile->node_index, hash);
	return added;
}

uint32_t profile_count(struct profile *profile, const struct node *node,
		       const uint64_t *counts)
{
	const uint32_t position = profile_intern_node(profile, node);

	if (position != NO_INDEX) {
		node = &profile->nodes.items[position];
		profile->stats.saturated |=
			counts_add(node_cells(profile, node), counts,
				   node_width(profile, node));
	}
	return position;
}

void profile_sum_subtrees(const struct profile *profile, uint64_t *weights)
{
	for (size_t i = profile->nodes.count; i--;) {
		const struct node *node = &profile->nodes.items[i];

		if (!node_is_context(node))
			continue;
		weights[i] = count_add(weights[i],
				       counts_sum(node_cells(profile, node),
						  node_width(profile, node)));
		if (node->parent != NO_INDEX)
			weights[node->parent] =
				count_add(weights[node->parent], weights[i]);
	}
}
