#include "runtime/continuous.h"
#include "runtime/blank.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/mapped.h"

/* A block that holds a checkpoint. */
struct checkpoint_slot {
	struct raw_live_block *block;
	uint64_t offset;
};

static struct rt_names names RT_COLD_DATA;
static struct rt_mapped file = { .names = &names };
static uint64_t file_size;

static struct live_state {
	struct checkpoint_slot slots[2]; /* written in turn */
	uint64_t previous_checkpoint;
	bool is_on;
	bool is_removed; /* on purpose */
	bool has_failed;
} state;

bool rt_continuous_is_on(void)
{
	return load_relaxed(&state.is_on);
}

static void report_once(int error)
{
	if (!exchange(&state.has_failed, true))
		rt_report(error,
			  "counts will not all outlive a crash: cannot write "
			  "%.300s",
			  names.unique);
}

/* NULL on failure. */
static void *map_range(void *address, uint64_t offset, size_t size)
{
	int error;

	if (!rt_continuous_is_on() || !rt_may(RT_FILES))
		return NULL;
	error = rt_mapped_map(&file, &address, offset, size);
	if (error)
		report_once(error);
	return error ? NULL : address;
}

/* Called by hooks, with no lock. */
static bool back_chunk(struct rt_chunk *chunk)
{
	struct rt_signal_guard guard;
	uint64_t offset;

	if (!rt_continuous_is_on() || !rt_may(RT_FILES))
		return true;
	rt_signal_guard_begin(&guard);
	offset = fetch_add(&file_size, chunk->size);
	if (map_range(chunk->start, offset, chunk->size))
		chunk->offset = offset;
	rt_signal_guard_end(&guard);
	/* A fixed mapping that fails may have removed the old one. */
	return chunk->offset || rt_map(chunk->start, chunk->size);
}

void rt_continuous_start(void)
{
	const int error = rt_may(RT_FILES)
				  ? rt_mapped_create(&file, RAW_LIVE_NODES)
				  : -EPERM;

	state = (struct live_state){ .is_on = !error };
	if (error) {
		report_once(error);
		return;
	}
	file_size = file_size ?: getauxval(AT_PAGESZ);
	rt_node_arena.back = back_chunk;
	store_release(&rt_node_arena.current, NULL);
}

/* The slot that the header names; if it names none, either will do. */
static struct checkpoint_slot *current_slot(void)
{
	return state.slots[0].offset == file.header->checkpoint
		       ? &state.slots[0]
		       : &state.slots[1];
}

/* The slot that is not in use, with room for `size` bytes, or NULL. */
static const struct checkpoint_slot *spare_slot(size_t size)
{
	struct checkpoint_slot *spare = current_slot() == &state.slots[0]
						? &state.slots[1]
						: &state.slots[0];
	struct checkpoint_slot larger;

	size += sizeof(*spare->block);
	if (spare->block && spare->block->size >= size)
		return spare;
	size = round_up(size + size / 2, RAW_LIVE_GRAIN);
	larger.block = rt_arena_take(&rt_node_arena, size, &larger.offset);
	if (!larger.block || !larger.offset)
		return NULL;
	larger.block->size = size;
	store_release(&larger.block->type, RAW_LIVE_CHECKPOINT);
	*spare = larger;
	return spare;
}

void rt_continuous_checkpoint(const struct raw_profile *written,
			      const struct raw_profile *merged,
			      const void *pending, size_t pending_size,
			      const struct raw_memory *scratch)
{
	struct raw_live_checkpoint sizes = { .pending = pending_size };
	const struct checkpoint_slot *slot = NULL;
	char *bytes = NULL, *at;

	if (written)
		bytes = raw_allocate(scratch,
				     raw_encode_bound(written) +
					     raw_encode_bound(merged),
				     1);
	if (bytes) {
		sizes.written = raw_encode(bytes, written, NULL);
		sizes.merged = raw_encode(bytes + sizes.written, merged, NULL);
		slot = spare_slot(sizeof(sizes) + sizes.written + sizes.merged +
				  sizes.pending);
	}
	if (slot) {
		at = mempcpy(slot->block + 1, &sizes, sizeof(sizes));
		at = mempcpy(at, bytes, sizes.written + sizes.merged);
		if (pending)
			at = mempcpy(at, pending, pending_size);
		slot->block->used = (size_t)(at - (char *)(slot->block + 1));
	} else {
		report_once(-ENOMEM);
	}
	state.previous_checkpoint = file.header->checkpoint;
	store_release(&file.header->checkpoint, slot ? slot->offset : 0);
}

void rt_continuous_finish_dump(bool delivered)
{
	if (!rt_continuous_is_on())
		return;
	if (!delivered) {
		store_release(&file.header->checkpoint,
			      state.previous_checkpoint);
	} else if (file.header->checkpoint) {
		store_release(
			&((struct raw_live_checkpoint *)(current_slot()->block +
							 1))
				 ->pending,
			0);
	}
}

/* With no checkpoint, a file that cannot be removed is recovered as empty. */
void rt_continuous_remove(void)
{
	if (!rt_continuous_is_on())
		return;
	store_release(&file.header->checkpoint, 0);
	store_relaxed(&state.is_on, false);
	state.is_removed = true;
	rt_mapped_unlink(&file);
}

static struct rt_chunk *first_chunk(void)
{
	return load_acquire(&rt_node_arena.chunks);
}

void rt_continuous_attach(void)
{
	rt_blank_displace();
	for (struct rt_chunk *chunk = first_chunk(); chunk;
	     chunk = chunk->next) {
		char *copy;
		int error;

		if (!chunk->is_detached)
			continue;
		chunk->is_detached = false;
		copy = map_range(NULL, chunk->offset, chunk->size);
		if (!copy)
			continue;
		error = rt_mapped_write(&file, chunk->start, chunk->offset,
					chunk->used);
		if (!error && mremap(copy, chunk->size, chunk->size,
				     MREMAP_MAYMOVE | MREMAP_FIXED,
				     chunk->start) == MAP_FAILED)
			error = -errno;
		if (error) {
			rt_unmap(copy, chunk->size);
			report_once(error);
		}
	}
}

bool rt_continuous_restore(void)
{
	if (!state.is_removed)
		return false;
	for (struct rt_chunk *chunk = first_chunk(); chunk; chunk = chunk->next)
		chunk->is_detached = chunk->offset;
	rt_kept_close(&file.kept);
	rt_continuous_start();
	rt_continuous_attach();
	return true;
}

bool rt_continuous_rescue(void *address)
{
	bool is_ours = is_within(address, file.header, RAW_LIVE_GRAIN);

	for (struct rt_chunk *chunk = first_chunk(); chunk; chunk = chunk->next)
		is_ours |= chunk->offset &&
			   is_within(address, chunk->start, chunk->size);
	if (!is_ours || !rt_mapped_rescue(address))
		return false;
	/* The file would now miss checkpoints, and so repeat counts. */
	if (exchange(&state.is_on, false)) {
		rt_mapped_unlink(&file);
		report_once(-ENOSPC);
	}
	return true;
}

/* Copy the tree's blocks that have no blanks between two views of a chunk. */
static bool copy_blocks(char *to, const char *from,
			const struct rt_chunk *chunk,
			const struct rt_tree *tree)
{
	const struct raw_live_block *block = tree ? rt_blank_end(tree) : NULL;
	bool has_any = false;

	while (block) {
		const size_t at = (uintptr_t)block - (uintptr_t)chunk->start;
		const struct raw_live_block *source = block;

		if (at < chunk->size) {
			source = (const struct raw_live_block *)(from + at);
			memcpy(to + at, source, sizeof(*source) + source->used);
			has_any = true;
		}
		block = block == tree->block ? NULL : source->next_in_memory;
	}
	return has_any;
}

/* This needs no right but RT_MAP, without which nobody would fork. */
static void make_private(struct rt_chunk *chunk, const struct rt_tree *tree)
{
	char *saved = rt_map(NULL, chunk->size);
	const bool has_blocks =
		saved && copy_blocks(saved, chunk->start, chunk, tree);

	if (!saved || !rt_map(chunk->start, chunk->size))
		rt_report(-ENOMEM, "a child shares its parent's counters");
	else if (has_blocks)
		copy_blocks(chunk->start, saved, chunk, tree);
	chunk->is_detached =
		has_blocks || (tree && rt_blank_is_in(tree, chunk));
	if (!chunk->is_detached)
		chunk->offset = 0;
	if (saved)
		rt_unmap(saved, chunk->size);
}

void rt_continuous_leave(const struct rt_tree *tree)
{
	if (!file.header)
		return;
	rt_unmap(file.header, getauxval(AT_PAGESZ));
	rt_kept_close(&file.kept);
	file.header = NULL;
	state = (struct live_state){ 0 };
	rt_node_arena.current = NULL;
	for (struct rt_chunk *chunk = first_chunk(); chunk; chunk = chunk->next)
		if (chunk->offset && !chunk->is_detached)
			make_private(chunk, tree);
}
