#include "runtime/raw/layout.h"
#include "runtime/raw/packed.h"
#include "runtime/raw/sum.h"

#define LOAD_LIMIT ((size_t)4 << 30)

bool ctxprof_raw_allocate_trees(struct ctxprof_raw_trees *trees,
				const struct ctxprof_raw_memory *memory)
{
	trees->functions = ctxprof_raw_allocate(memory, trees->function_count,
						sizeof(*trees->functions));
	trees->nodes = ctxprof_raw_allocate(memory, trees->node_count,
					    sizeof(*trees->nodes));
	trees->counters = NULL;
	return trees->functions && trees->nodes;
}

bool ctxprof_raw_unpack(struct ctxprof_raw_profile *profile,
			const struct ctxprof_raw_memory *memory)
{
	struct ctxprof_raw_trees *trees = &profile->trees;
	struct ctxprof_packed at =
		ctxprof_packed_start(profile->packed, trees->counter_count);

	trees->counters = ctxprof_raw_allocate(memory, trees->counter_count,
					       sizeof(*trees->counters));
	if (trees->counters)
		ctxprof_packed_get(trees->counters, &at, trees->counter_count);
	return trees->counters;
}

static enum ctxprof_raw_status
load_extras(struct ctxprof_raw_profile *profile,
	    const struct ctxprof_raw_view *view,
	    const struct ctxprof_raw_memory *memory, struct ZSTD_DCtx_s *zstd,
	    struct ctxprof_raw_error *err)
{
	struct ctxprof_raw_section section;
	struct ctxprof_raw_extra *extra;
	size_t cursor = 0;

	while (ctxprof_raw_next_extra(&section, view, &cursor))
		profile->extra_count++;
	extra = ctxprof_raw_allocate(memory, profile->extra_count,
				     sizeof(*extra));
	if (!extra)
		return raw_no_memory(err);
	profile->extras = extra;

	for (cursor = 0; ctxprof_raw_next_extra(&section, view, &cursor);) {
		void *bytes = ctxprof_raw_allocate(memory, section.size, 1);

		if (!bytes)
			return raw_no_memory(err);
		if (ctxprof_raw_expand(bytes, &section, zstd, err))
			return err->status;
		*extra++ = (struct ctxprof_raw_extra){ section.type,
						       section.module, bytes,
						       section.size };
	}
	return CTXPROF_RAW_OK;
}

enum ctxprof_raw_status
ctxprof_raw_load(struct ctxprof_raw_profile *profile, const void *file,
		 size_t size, const struct ctxprof_raw_memory *memory,
		 struct ZSTD_DCtx_s *zstd, struct ctxprof_raw_error *err)
{
	struct ctxprof_raw_view view;
	void *scratch;

	/* What is not compressed expands at most 32-fold, as zero counters. */
	if (ctxprof_raw_open(&view, file, size, 0,
			     zstd ? LOAD_LIMIT : size * 64, err))
		return err->status;
	if (view.header.more)
		return raw_fail(err, CTXPROF_RAW_CORRUPT, view.end,
				"0 bytes after the first profile",
				size - view.end);
	*profile = (struct ctxprof_raw_profile){
		.header = view.header,
		.trees.function_count = view.function_count,
		.trees.node_count = view.node_count,
		.trees.counter_count = view.counter_count,
	};
	scratch = ctxprof_raw_allocate(memory, view.scratch_size, 1);
	if (!scratch || !ctxprof_raw_allocate_trees(&profile->trees, memory))
		return raw_no_memory(err);
	if (ctxprof_raw_decode(&profile->trees, &view, scratch, zstd, err))
		return err->status;
	profile->packed = scratch;
	profile->packed_size = view.counters.size;
	return load_extras(profile, &view, memory, zstd, err);
}
