#include "runtime/raw/layout.h"
#include "runtime/raw/packed.h"
#include "runtime/raw/sum.h"

#define LOAD_LIMIT ((size_t)4 << 30)

bool raw_allocate_trees(struct raw_trees *trees,
			const struct raw_memory *memory)
{
	trees->functions = raw_allocate(memory, trees->function_count,
					sizeof(*trees->functions));
	trees->nodes =
		raw_allocate(memory, trees->node_count, sizeof(*trees->nodes));
	trees->counters = NULL;
	return trees->functions && trees->nodes;
}

bool raw_unpack(struct raw_profile *profile, const struct raw_memory *memory)
{
	struct raw_trees *trees = &profile->trees;
	struct raw_packed at =
		raw_packed_start(profile->packed, trees->counter_count);

	trees->counters = raw_allocate(memory, trees->counter_count,
				       sizeof(*trees->counters));
	if (trees->counters)
		raw_packed_get(trees->counters, &at, trees->counter_count);
	return trees->counters;
}

static enum raw_status load_extras(struct raw_profile *profile,
				   const struct raw_view *view,
				   const struct raw_memory *memory,
				   const struct raw_codec *codec,
				   struct raw_error *err)
{
	struct raw_section section;
	struct raw_extra *extra;
	size_t cursor = 0;

	while (raw_next_extra(&section, view, &cursor))
		profile->extra_count++;
	extra = raw_allocate(memory, profile->extra_count, sizeof(*extra));
	if (!extra)
		return raw_no_memory(err);
	profile->extras = extra;

	for (cursor = 0; raw_next_extra(&section, view, &cursor);) {
		void *bytes = raw_allocate(memory, section.size, 1);

		if (!bytes)
			return raw_no_memory(err);
		if (raw_expand(bytes, &section, codec, err))
			return err->status;
		*extra++ = (struct raw_extra){ section.type, section.module,
					       bytes, section.size };
	}
	return RAW_OK;
}

enum raw_status raw_load(struct raw_profile *profile, const void *file,
			 size_t size, const struct raw_memory *memory,
			 const struct raw_codec *codec, struct raw_error *err)
{
	struct raw_view view;
	void *scratch;

	/* What is not compressed expands at most 32-fold, as zero counters. */
	if (raw_open(&view, file, size, 0, codec ? LOAD_LIMIT : size * 64, err))
		return err->status;
	if (view.header.more)
		return raw_fail(err, RAW_CORRUPT, view.end,
				"0 bytes after the first profile",
				size - view.end);
	*profile = (struct raw_profile){
		.header = view.header,
		.trees.function_count = view.function_count,
		.trees.node_count = view.node_count,
		.trees.counter_count = view.counter_count,
	};
	scratch = raw_allocate(memory, view.scratch_size, 1);
	if (!scratch || !raw_allocate_trees(&profile->trees, memory))
		return raw_no_memory(err);
	if (raw_decode(&profile->trees, &view, scratch, codec, err))
		return err->status;
	profile->packed = scratch;
	profile->packed_size = view.counters.size;
	return load_extras(profile, &view, memory, codec, err);
}
