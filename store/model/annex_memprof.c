#include "store/model/annex_memprof.h"

#include "store/model/count.h"

#define SUM CTXPROF_MEMPROF_SUM
#define MIN CTXPROF_MEMPROF_MIN
#define MAX CTXPROF_MEMPROF_MAX

/*
 * For times and ids LLVM keeps whichever came last. We keep the first
 * allocation and the greatest of the rest, so that order does not matter.
 */
const struct ctxprof_memprof_field
	ctxprof_memprof_fields[CTXPROF_MEMPROF_FIELDS] = {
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

bool ctxprof_memprof_next(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic, size_t *position,
			  struct ctxprof_memprof_site *site)
{
	struct ctxprof_fact fact;

	if (!ctxprof_annex_next(annex, topic, position, &fact))
		return false;
	*site = (struct ctxprof_memprof_site){
		.function = fact.key[0],
		.frames = (const struct ctxprof_frame *)(fact.key + 1),
		.frame_count = (fact.key_count - 1) * sizeof(uint64_t) /
			       sizeof(struct ctxprof_frame),
	};
	if (topic == CTXPROF_FACT_ALLOCATION) {
		site->present = fact.values[0];
		site->fields = fact.values + 1;
	} else {
		site->callees = fact.values;
		site->callee_count = fact.value_count;
	}
	return true;
}

void ctxprof_memprof_combine(uint64_t *values, const uint64_t *from,
			     uint64_t weight)
{
	for (size_t i = 0; i < CTXPROF_MEMPROF_FIELDS; i++) {
		const enum ctxprof_memprof_rule rule =
			ctxprof_memprof_fields[i].rule;
		const uint64_t theirs = from[i + 1];
		uint64_t *ours = &values[i + 1];

		if (!(from[0] >> i & 1))
			continue;
		if (rule == SUM)
			*ours = ctxprof_count_add(
				*ours, ctxprof_count_times(theirs, weight));
		else if (!(values[0] >> i & 1) ||
			 (rule == MIN ? theirs < *ours : theirs > *ours))
			*ours = theirs;
	}
	values[0] |= from[0];
}
