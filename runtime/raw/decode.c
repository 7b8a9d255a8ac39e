/* The inside of a raw profile: functions, nodes and counters. */
#include <string.h>

#include "runtime/raw/layout.h"
#include "runtime/raw/packed.h"

#define BATCH 64

static enum raw_status open_list(struct raw_packed *at,
				 const struct raw_section *list, size_t count,
				 uint8_t *scratch,
				 const struct raw_codec *codec,
				 struct raw_error *err)
{
	if (raw_expand(scratch, list, codec, err))
		return err->status;
	if (raw_packed_size(scratch, count) != list->size)
		return raw_fail(err, RAW_CORRUPT, list->offset,
				"as many bytes as the section's codes call for",
				list->size);
	memset(scratch + list->size, 0, RAW_PACKED_SLACK);
	*at = raw_packed_start(scratch, count);
	return RAW_OK;
}

static enum raw_status get_functions(struct raw_trees *trees,
				     struct raw_packed *at, uint64_t offset,
				     struct raw_error *err)
{
	size_t count = trees->function_count;
	uint64_t module = 0;

	for (size_t i = 0; i < count;) {
		size_t n = count - i < BATCH ? count - i : BATCH;
		uint64_t fields[BATCH * RAW_FUNCTION_FIELDS];

		raw_packed_get(fields, at, n * RAW_FUNCTION_FIELDS);
		for (const uint64_t *f = fields; n--;
		     f += RAW_FUNCTION_FIELDS) {
			if (f[2] > UINT32_MAX)
				return raw_fail(err, RAW_CORRUPT, offset,
						"a 32-bit counter count", f[2]);
			module ^= f[1];
			trees->functions[i++] =
				(struct raw_function){ f[0], module,
						       (uint32_t)f[2], 0 };
		}
	}
	return RAW_OK;
}

/*
 * Fill in node `index` and add its width to `*counters`. Returns what was
 * expected of it if it is wrong. Kinds come in no order that a processor could
 * predict, so nothing branches on them.
 */
static inline const char *get_node(const struct raw_trees *trees, size_t index,
				   const uint64_t *fields, uint64_t *counters)
{
	uint32_t kind = (uint32_t)fields[0] & ((1U << RAW_KIND_BITS) - 1);
	uint64_t up = fields[0] >> RAW_KIND_BITS;
	uint32_t top = -(uint32_t)(up == 0), own, above;

	if (up > index)
		return "an earlier parent for the node numbered";
	if (fields[2] >= trees->function_count)
		return "a listed function for the node numbered";
	if (fields[1] > raw_last_callsite(kind))
		return "a possible callsite for the node numbered";
	trees->nodes[index] = (struct raw_node){
		.parent = (uint32_t)(index - up) | top,
		.callsite = (uint32_t)fields[1],
		.function = (uint32_t)fields[2],
		.kind = kind,
	};
	above = (trees->nodes[index - up].kind & ~top) | (RAW_TOP & top);
	if (!raw_stands_below(kind, above))
		return "a parent of another kind for the node numbered";

	own = -(uint32_t)(kind <= RAW_FLAT);
	own = (trees->functions[fields[2]].counters & own) | (1 & ~own);
	*counters += own;
	return own ? NULL : "an entry counter for the node numbered";
}

static enum raw_status get_nodes(struct raw_trees trees, struct raw_packed *at,
				 const struct raw_view *view,
				 struct raw_error *err)
{
	const uint64_t offset = view->nodes.offset;
	size_t count = trees.node_count;
	uint64_t counters = 0;

	for (size_t i = 0; i < count;) {
		size_t n = count - i < BATCH ? count - i : BATCH;
		uint64_t fields[BATCH * RAW_NODE_FIELDS];

		raw_packed_get(fields, at, n * RAW_NODE_FIELDS);
		for (const uint64_t *f = fields; n--; f += RAW_NODE_FIELDS) {
			const char *wanted = get_node(&trees, i, f, &counters);

			if (wanted)
				return raw_fail(err, RAW_CORRUPT, offset,
						wanted, i);
			i++;
		}
	}
	if (counters != trees.counter_count)
		return raw_fail(err, RAW_CORRUPT, offset,
				"nodes with the header's number of counters",
				counters);
	return RAW_OK;
}

enum raw_status raw_decode(struct raw_trees *trees, const struct raw_view *view,
			   void *scratch, const struct raw_codec *codec,
			   struct raw_error *err)
{
	struct raw_packed at;

	trees->function_count = view->function_count;
	trees->node_count = view->node_count;
	trees->counter_count = view->counter_count;

	if (open_list(&at, &view->functions,
		      (size_t)view->function_count * RAW_FUNCTION_FIELDS,
		      scratch, codec, err) ||
	    get_functions(trees, &at, view->functions.offset, err) ||
	    open_list(&at, &view->nodes,
		      (size_t)view->node_count * RAW_NODE_FIELDS, scratch,
		      codec, err) ||
	    get_nodes(*trees, &at, view, err) ||
	    open_list(&at, &view->counters, view->counter_count, scratch, codec,
		      err))
		return err->status;
	if (trees->counters)
		raw_packed_get(trees->counters, &at, view->counter_count);
	return RAW_OK;
}
