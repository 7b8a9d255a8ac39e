#include "runtime/raw/live.h"

#include <string.h>

#include "runtime/raw/layout.h"

#define PREFETCHED 1024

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
	return node->kind > RAW_FLAT && node->kind != RAW_SIZE;
}

/* The kind of one of the thread's earlier nodes, or RAW_NONE. */
static uint32_t kind_of(const struct raw_live_scan *scan, uint32_t number)
{
	if (number >= scan->count || scan->numbers[number] == RAW_NONE)
		return RAW_NONE;
	return scan->sum->trees.nodes[scan->numbers[number]].kind;
}

/* Returns what was expected of a node that is wrong. */
static const char *check(const struct raw_live_scan *scan,
			 const struct raw_live_node *node)
{
	uint32_t above = node->parent == RAW_NO_PARENT
				 ? RAW_TOP
				 : kind_of(scan, node->parent);

	if (!node->counters)
		return "an entry counter in the node of kind";
	if (is_link(node) && kind_of(scan, node->target) > RAW_FLAT)
		return "an earlier target for the link of kind";
	if (node->kind == RAW_LIVE_ENTRY)
		return NULL;
	if (node->kind > RAW_SIZE || node->kind == RAW_TOTAL ||
	    above == RAW_NONE || !raw_stands_below(node->kind, above) ||
	    node->callsite > raw_last_callsite(node->kind))
		return "a possible place for the node of kind";
	return NULL;
}

static uint32_t place(const struct raw_live_scan *scan,
		      const struct raw_live_node *node, uint32_t function)
{
	struct raw_node key = { node->parent, node->callsite, function,
				node->kind };

	if (function == RAW_NONE)
		return RAW_NONE;
	if (key.parent != RAW_NO_PARENT)
		key.parent = scan->numbers[key.parent];
	return raw_sum_node(scan->sum, key);
}

static bool add_link(const struct raw_live_scan *scan,
		     const struct raw_live_node *node, uint64_t count)
{
	struct raw_sum *sum = scan->sum;
	uint32_t target = scan->numbers[node->target], number;

	sum->entries[target] += count;
	if (node->spilled)
		sum->spilled += count;
	scan->numbers[scan->count] = RAW_NONE;
	if (node->kind == RAW_LIVE_ENTRY)
		return true;

	number = place(scan, node, sum->trees.nodes[target].function);
	if (number == RAW_NONE)
		return false;
	sum->entries[number] += count;
	return true;
}

static bool add_size(const struct raw_live_scan *scan,
		     struct raw_live_node node, uint64_t count)
{
	const struct raw_function size = { .guid = node.guid };
	uint32_t number;

	node.callsite = node.target;
	number = place(scan, &node, raw_sum_function(scan->sum, &size));
	if (number == RAW_NONE)
		return false;
	scan->numbers[scan->count] = RAW_NONE;
	scan->sum->entries[number] += count;
	return true;
}

static bool add_context(const struct raw_live_scan *scan,
			const struct raw_live_node *node, const uint8_t *bytes)
{
	struct raw_sum *sum = scan->sum;
	struct raw_function function = { node->guid, node->module,
					 node->counters, node->callsites };
	uint32_t number = place(scan, node, raw_sum_function(sum, &function));
	uint32_t cursor = 0;

	if (number == RAW_NONE)
		return false;
	scan->numbers[scan->count] = number;
	sum->entries[number] += read_counter(bytes, 0);
	for (uint32_t i = 1; i < function.counters; i++) {
		uint64_t value = read_counter(bytes, i), *count;

		if (!value)
			continue;
		count = raw_sum_counter(sum, number, i, &cursor);
		if (!count)
			return false;
		*count += value;
	}
	return true;
}

static bool add_node(const struct raw_live_scan *scan,
		     const struct raw_live_node *node, const uint8_t *bytes)
{
	if (is_link(node))
		return add_link(scan, node, read_counter(bytes, 0));
	if (node->kind == RAW_SIZE)
		return add_size(scan, *node, read_counter(bytes, 0));
	return add_context(scan, node, bytes);
}

static bool reserve(struct raw_live_scan *scan, size_t more)
{
	uint32_t *numbers;

	if (scan->count + more <= scan->capacity)
		return true;
	scan->capacity = 2 * (scan->count + more);
	numbers = raw_allocate(scan->sum->memory, scan->capacity,
			       sizeof(*numbers));
	if (numbers && scan->count)
		memcpy(numbers, scan->numbers, scan->count * sizeof(*numbers));
	scan->numbers = numbers;
	return numbers;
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
