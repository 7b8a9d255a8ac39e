#include "store/model/memprof.h"

#include "store/model/count.h"

#define SUM MEMPROF_SUM
#define MIN MEMPROF_MIN
#define MAX MEMPROF_MAX

/*
 * For times and ids LLVM keeps whichever came last. We keep the first
 * allocation and the greatest of the rest, so that order does not matter.
 */
const struct memprof_field memprof_fields[MEMPROF_FIELDS] = {
	{ "AllocCount", 4, SUM },
	{ "TotalAccessCount", 8, SUM },
	{ "MinAccessCount", 8, MIN },
	{ "MaxAccessCount", 8, MAX },
	{ "TotalSize", 8, SUM },
	{ "MinSize", 4, MIN },
	{ "MaxSize", 4, MAX },
	{ "AllocTimestamp", 4, MIN },
	{ "DeallocTimestamp", 4, MAX },
	{ "TotalLifetime", 8, SUM },
	{ "MinLifetime", 4, MIN },
	{ "MaxLifetime", 4, MAX },
	{ "AllocCpuId", 4, MAX },
	{ "DeallocCpuId", 4, MAX },
	{ "NumMigratedCpu", 4, SUM },
	{ "NumLifetimeOverlaps", 4, SUM },
	{ "NumSameAllocCpu", 4, SUM },
	{ "NumSameDeallocCpu", 4, SUM },
	{ "DataTypeId", 8, MAX },
	{ "TotalAccessDensity", 8, SUM },
	{ "MinAccessDensity", 4, MIN },
	{ "MaxAccessDensity", 4, MAX },
	{ "TotalLifetimeAccessDensity", 8, SUM },
	{ "MinLifetimeAccessDensity", 4, MIN },
	{ "MaxLifetimeAccessDensity", 4, MAX },
	{ "AccessHistogramSize", 4, MAX },
	{ "AccessHistogram", 8, MAX },
};

bool memprof_next(const struct metadata *metadata, enum metadata_type type,
		  size_t *position, struct memprof_site *site)
{
	struct metadata_entry entry;

	if (!metadata_next(metadata, type, position, &entry))
		return false;
	*site = (struct memprof_site){
		.function = entry.key[0],
		.frames = (const struct memprof_frame *)(entry.key + 1),
		.frame_count = (entry.key_count - 1) * sizeof(uint64_t) /
			       sizeof(struct memprof_frame),
	};
	if (type == METADATA_ALLOCATION) {
		site->present = entry.values[0];
		site->fields = entry.values + 1;
	} else {
		site->callees = entry.values;
		site->callee_count = entry.value_count;
	}
	return true;
}

void memprof_combine(uint64_t *values, const uint64_t *from, uint64_t weight)
{
	for (size_t i = 0; i < MEMPROF_FIELDS; i++) {
		const enum memprof_rule rule = memprof_fields[i].rule;
		const uint64_t theirs = from[i + 1];
		uint64_t *ours = &values[i + 1];

		if (!(from[0] >> i & 1))
			continue;
		if (rule == SUM)
			*ours = count_add(*ours, count_times(theirs, weight));
		else if (!(values[0] >> i & 1) ||
			 (rule == MIN ? theirs < *ours : theirs > *ours))
			*ours = theirs;
	}
	values[0] |= from[0];
}
