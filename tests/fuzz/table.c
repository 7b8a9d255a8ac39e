/* Function tables, and all that an export does with one. */
#include "store/model/table.h"
#include "query/pgo/pgo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Have each small function call the one before it. */
static enum ctxprof_status count(void *context,
				 const struct definition *definition,
				 struct ctxprof_error *err)
{
	static const uint64_t counts[8] = { 3, 2, 1 };
	struct profile *profile = context;
	const struct function function = {
		.guid = definition->guid,
		.counters = definition->counters,
	};
	struct node node = {
		.kind = profile->nodes.count ? NODE_CALL : NODE_ROOT,
		.parent = (uint32_t)profile->nodes.count - 1,
	};

	if (function.counters > ARRAY_LENGTH(counts))
		return CTXPROF_OK;
	node.target = profile_intern_function(profile, &function);
	if (node.target == NO_INDEX ||
	    profile_count(profile, &node, counts) == NO_INDEX)
		return fail_nomem(err);
	return CTXPROF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const maps[] = { "a=b/" };
	const struct pgo_options options = { .path_maps = maps,
					     .path_map_count = 1 };
	struct profile profile = { .series.kind = KIND_CONTEXTUAL };
	struct tape flat = { 0 };
	struct function_table *table = table_new(0, size);
	struct pgo_report report;
	struct ctxprof_error err;

	if (!table)
		return 0;
	memcpy(table->data, data, size);
	raw_table_is_rootless(data, size);
	if (!table_visit(table, count, &profile, &err) &&
	    profile_add_table(&profile, table) &&
	    !profile_apply_tables(&profile, &err) &&
	    !profile_sort(&profile, &err)) {
		const struct tape tape = tape_over(&profile);

		pgo_flatten(&flat, &tape, &options, &report, &err);
	}
	tape_release(&flat);
	profile_release(&profile);
	table_unref(table);
	return 0;
}
