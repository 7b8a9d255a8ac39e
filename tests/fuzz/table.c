/* Function tables, and all that an export does with one. */
#include "store/format/table.h"
#include "query/pgo/pgo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Have each small function call the one before it. */
static enum ctxprof_status count(void *context,
				 const struct ctxprof_definition *definition,
				 struct ctxprof_error *err)
{
	static const uint64_t counts[8] = { 3, 2, 1 };
	struct ctxprof_profile *profile = context;
	const struct ctxprof_function function = {
		.guid = definition->guid,
		.counters = definition->counters,
	};
	struct ctxprof_node node = {
		.kind = profile->nodes.count ? CTXPROF_NODE_CALL
					     : CTXPROF_NODE_ROOT,
		.parent = (uint32_t)profile->nodes.count - 1,
	};

	if (function.counters > CTXPROF_LENGTH(counts))
		return CTXPROF_OK;
	node.target = ctxprof_profile_intern_function(profile, &function);
	if (node.target == CTXPROF_NONE ||
	    ctxprof_profile_count(profile, &node, counts) == CTXPROF_NONE)
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const maps[] = { "a=b/" };
	const struct ctxprof_pgo_options options = { .path_maps = maps,
						     .path_map_count = 1 };
	struct ctxprof_profile profile = { .series.kind =
						   CTXPROF_KIND_CONTEXTUAL };
	struct ctxprof_profile flat = { 0 };
	struct ctxprof_table *table = ctxprof_table_new(0, size);
	struct ctxprof_pgo_report report;
	struct ctxprof_error err;

	if (!table)
		return 0;
	memcpy(table->data, data, size);
	ctxprof_raw_table_is_rootless(data, size);
	if (!ctxprof_table_visit(table, count, &profile, &err) &&
	    ctxprof_profile_add_table(&profile, table) &&
	    !ctxprof_profile_apply_tables(&profile, &err) &&
	    !ctxprof_profile_sort(&profile, &err))
		ctxprof_pgo_flatten(&flat, &profile, &options, &report, &err);
	ctxprof_profile_release(&flat);
	ctxprof_profile_release(&profile);
	ctxprof_table_unref(table);
	return 0;
}
