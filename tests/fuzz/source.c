/* Source maps, and all that a query does with one. */
#include "query/source/coverage.h"
#include "query/source/match.h"
#include "query/weight.h"

#include <stdlib.h>
#include <zstd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A fuzzer cannot get past zstd, so the input is what one piece expands to. */
static struct function_table *map_of(const uint8_t *data, size_t size)
{
	enum {
		HEADER = 12
	};
	const size_t room = ZSTD_compressBound(size);
	struct function_table *map = table_new(1, HEADER + room);

	if (!map)
		return NULL;
	map->is_source_map = true;
	map->size = HEADER +
		    ZSTD_compress(map->data + HEADER, room, data, size, -5);
	memcpy(map->data, "CXSM\1\0\0", 8);
	store32(map->data + 8, (uint32_t)map->size);
	return map;
}

/* Have each small function call the one before it. */
static bool count(void *context, const struct query_code *code)
{
	static const uint64_t counts[16] = { 3, 2, 1, 0, COUNT_MAX };
	struct profile *profile = context;
	const struct function function = { code->guid, 1, code->raw->counters,
					   .mark = MARK_NONE };
	struct node node = {
		.kind = profile->nodes.count ? NODE_CALL : NODE_ROOT,
		.parent = (uint32_t)profile->nodes.count - 1,
	};

	if (function.counters > ARRAY_LENGTH(counts))
		return true;
	node.target = profile_intern_function(profile, &function);
	return node.target != NO_INDEX &&
	       profile_count(profile, &node, counts) != NO_INDEX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct function_table *map = map_of(data, size);
	struct function_table *as_given =
		table_of_source_map(1, (struct bytes){ data, size });
	struct profile profile = { .series.kind = KIND_CONTEXTUAL };
	struct query_maps maps = { 0 };
	struct query_coverage coverage = { .maps = &maps };
	struct query_weight *weights = NULL;
	struct ctxprof_error err;

	if (as_given)
		(void)source_map_check(as_given, &err);
	if (map && !source_map_check(map, &err) &&
	    profile_add_table(&profile, map) &&
	    profile_intern_function(
		    &profile,
		    &(struct function){ .shape = 1, .counters = 1 }) !=
		    NO_INDEX) {
		query_maps_add_profile(&maps, &profile);
		query_maps_each_code(&maps, maps.modules.items, NULL, count,
				     &profile);
		if (!profile_sort(&profile, &err) &&
		    !query_weigh(&maps, &profile, &weights, &err)) {
			const struct tape tape = tape_over(&profile);

			(void)query_coverage_fill(&coverage, &tape, NULL, &err);
		}
		array_each(function, &profile.functions)
			query_matched_site(&maps, function->guid, 0);
	}
	free(weights);
	query_coverage_release(&coverage);
	query_maps_release(&maps);
	profile_release(&profile);
	table_unref(as_given);
	table_unref(map);
	return 0;
}
