#include "runtime/raw/live.h"

#include <string.h>

#include "runtime/raw/layout.h"

#define PREFETCHED 1024

const uint16_t raw_live_sizes[RAW_LIVE_SIZES] = { 0,   1,   2,	 3,  4,	  5,
						  6,   7,   8,	 9,  16,  17,
						  32,  33,  64,	 65, 128, 129,
						  256, 257, 512, 513 };

/* A recovered file may lie at any address. */
typedef uint64_t live_counter __attribute__((aligned(1), may_alias));

/* Reads what other threads write without atomics, and reads it only once. */
__attribute__((no_sanitize("thread"))) static inline uint64_t
read_counter(const uint8_t *node, size_t index)
{
	return ((const volatile live_counter *)(node +
						RAW_LIVE_NODE_SIZE))[index];
}

static bool is_link(const struct raw_live_node *node)
{
	return node->kind > RAW_FLAT && node->kind <= RAW_LIVE_ENTRY;
}

/* The kind of one of the thread's earlier contexts, or RAW_NONE. */
static uint32_t kind_of(const struct raw_live_scan *scan, uint32_t number)
{
	if (number >= scan->count || scan->nodes[number].number == RAW_NONE)
		return RAW_NONE;
	return scan->sum->trees.nodes[scan->nodes[number].number].kind;
}

/* Returns what was expected of a node that is wrong. */
static const char *check(const struct raw_live_scan *scan,
			 const struct raw_live_node *node)
{
	const bool is_top = node->parent == RAW_NO_PARENT;
	const uint32_t above = is_top ? RAW_TOP : kind_of(scan, node->parent);

	if (node->counters <= (node->kind <= RAW_FLAT ? node->target : 0))
		return "an entry counter in the node of kind";
	if (is_link(node) && kind_of(scan, node->target) > RAW_FLAT)
		return "an earlier target for the link of kind";
	if (above == RAW_NONE)
		return "an earlier parent for the node of kind";
	if (node->kind == RAW_LIVE_ENTRY || node->kind == RAW_LIVE_SAMPLES)
		return NULL;
	if (node->kind > RAW_SIZE || node->kind == RAW_TOTAL ||
	    !raw_stands_below(node->kind, above) ||
	    (!is_top && node->callsite > raw_last_callsite(node->kind)))
		return "a possible place for the node of kind";
	return NULL;
}

/* Add to the first count of a node, and return its number or RAW_NONE. */
static uint32_t add_at(struct raw_sum *sum, struct raw_node key, uint64_t count)
{
	const uint32_t number =
		key.function == RAW_NONE ? RAW_NONE : raw_sum_node(sum, key);

	if (number != RAW_NONE)
		sum->entries[number] += count;
	return number;
}

/* `key` says where the node goes in the sum, but for its function. */
static bool add_link(const struct raw_live_scan *scan,
		     const struct raw_live_node *node, struct raw_node key,
		     uint64_t count)
{
	struct raw_sum *sum = scan->sum;
	const uint32_t target = scan->nodes[node->target].number;

	if (!(node->flags & RAW_LIVE_DRAWS))
		sum->entries[target] += count;
	if (node->flags & RAW_LIVE_SPILLED)
		sum->spilled += count;
	key.function = sum->trees.nodes[target].function;
	return node->kind == RAW_LIVE_ENTRY ||
	       add_at(sum, key, count) != RAW_NONE;
}

static bool add_sizes(struct raw_sum *sum, const struct raw_live_node *node,
		      struct raw_node key, const uint8_t *bytes,
		      uint64_t weight)
{
	key.callsite = node->target;
	for (uint32_t i = 0; i < node->counters && i < RAW_LIVE_SIZES; i++) {
		const struct raw_function size = {
			.guid = node->guid ?: raw_live_sizes[i]
		};
		const uint64_t count = weight * read_counter(bytes, i);

		if (!count)
			continue;
		key.function = raw_sum_function(sum, &size);
		if (add_at(sum, key, count) == RAW_NONE)
			return false;
	}
	return true;
}

static bool add_context(struct raw_sum *sum, const struct raw_live_node *node,
			struct raw_node key, const uint8_t *bytes,
			struct raw_live_scanned *result)
{
	const struct raw_function function = { node->guid, node->module,
					       node->counters - node->target,
					       node->callsites };
	const uint64_t weight = result->weight;
	uint32_t cursor = 0, number;

	key.function = raw_sum_function(sum, &function);
	number = add_at(sum, key, weight * read_counter(bytes, 0));
	if (number == RAW_NONE)
		return false;
	result->number = number;
	for (uint32_t i = 1; i < node->counters; i++) {
		uint64_t value = weight * read_counter(bytes, i), *count;

		if (!value)
			continue;
		if (i >= function.counters) {
			const struct raw_node site = { number,
						       i - function.counters,
						       key.function,
						       RAW_INDIRECT };

			if (add_at(sum, site, value) == RAW_NONE)
				return false;
		} else if ((count = raw_sum_counter(sum, number, i, &cursor))) {
			*count += value;
		} else {
			return false;
		}
	}
	return true;
}

static bool add_node(const struct raw_live_scan *scan,
		     const struct raw_live_node *node, const uint8_t *bytes)
{
	struct raw_live_scanned *result = &scan->nodes[scan->count];
	struct raw_node key = { .parent = RAW_NO_PARENT, .kind = node->kind };
	uint64_t count;

	*result = (struct raw_live_scanned){ RAW_NONE, raw_live_weight(node) };
	if (node->parent != RAW_NO_PARENT) {
		key.parent = scan->nodes[node->parent].number;
		key.callsite = node->callsite;
		result->weight = scan->nodes[node->parent].weight;
	}
	scan->sum->estimated |= result->weight > 1;
	if (node->kind <= RAW_FLAT)
		return add_context(scan->sum, node, key, bytes, result);
	if (node->kind == RAW_SIZE)
		return add_sizes(scan->sum, node, key, bytes, result->weight);
	count = result->weight * read_counter(bytes, 0);
	if (is_link(node))
		return add_link(scan, node, key, count);
	scan->sum->samples += count;
	return true;
}

static bool reserve(struct raw_live_scan *scan, size_t more)
{
	struct raw_live_scanned *nodes;

	if (scan->count + more <= scan->capacity)
		return true;
	scan->capacity = 2 * (scan->count + more);
	nodes = raw_allocate(scan->sum->memory, scan->capacity, sizeof(*nodes));
	if (nodes && scan->count)
		memcpy(nodes, scan->nodes, scan->count * sizeof(*nodes));
	scan->nodes = nodes;
	return nodes;
}

enum raw_status raw_live_scan(struct raw_live_scan *scan, const void *block,
			      size_t used, struct raw_error *err)
{
	size_t at = sizeof(struct raw_live_block), end = at + used;

	if (!reserve(scan, used / RAW_LIVE_NODE_SIZE))
		return raw_no_memory(err);
	for (; at < end; scan->count++) {
		const uint8_t *bytes = (const uint8_t *)block + at;
		struct raw_live_node node = { 0 };
		const char *wanted;
		size_t size;

		if (end - at >= sizeof(node))
			memcpy(&node, bytes, sizeof(node));
		size = raw_live_node_size(node.counters, node.callsites);
		if (size > end - at)
			return raw_fail(err, RAW_CORRUPT, at,
					"a node that ends within its block",
					size);
		/* Nodes lie too far apart for the processor to see a stream. */
		for (size_t ahead = size; ahead < size + PREFETCHED;
		     ahead += 64)
			__builtin_prefetch(
				(const void *)((uintptr_t)bytes + ahead));
		if ((wanted = check(scan, &node)))
			return raw_fail(err, RAW_CORRUPT, at, wanted,
					node.kind);
		if (!add_node(scan, &node, bytes))
			return raw_no_memory(err);
		at += size;
	}
	return RAW_OK;
}
