#include "runtime/continuous.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/id.h"
#include "runtime/names.h"

/* Out of the way of programs that expect the lowest free descriptor. */
#define HIGH_DESCRIPTOR 512

/* A block that holds a checkpoint. */
struct checkpoint_slot {
	struct raw_live_block *block;
	uint64_t offset;
};

static struct live_file {
	struct raw_live_header *header; /* its mapping holds the lock */
	int fd;
	dev_t device;
	ino_t inode;
	struct checkpoint_slot slots[2]; /* written in turn */
	uint64_t previous_checkpoint;
	bool failed;
} file;

static struct rt_names names;
static uint64_t file_size;

bool rt_continuous_is_on(void)
{
	return file.header;
}

static void report_once(int error)
{
	if (!exchange(&file.failed, true))
		rt_report(error,
			  "counts will not all outlive a crash: cannot "
			  "write %.300s",
			  names.unique);
}

static bool is_ours(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == file.device &&
	       status.st_ino == file.inode;
}

/*
 * Daemons close every descriptor, and may have reused ours; others give up the
 * right to open the file again. One of the two ways usually works.
 */
static void *map_range(void *fixed_address, uint64_t offset, size_t size)
{
	bool kept = is_ours(file.fd);
	int fd = kept ? file.fd : open(names.unique, O_RDWR | O_CLOEXEC);
	int error = fd < 0	  ? -errno
		    : is_ours(fd) ? rt_reserve(fd, offset, size)
				  : -ESTALE;
	void *address = MAP_FAILED;

	if (!error) {
		address = mmap(fixed_address, size, PROT_READ | PROT_WRITE,
			       MAP_SHARED | (fixed_address ? MAP_FIXED : 0), fd,
			       (off_t)offset);
		error = address == MAP_FAILED ? -errno : 0;
	}
	if (!kept && fd >= 0)
		close(fd);
	if (error)
		report_once(error);
	return error ? NULL : address;
}

/* Called by hooks, with no lock. */
static bool back_chunk(struct rt_chunk *chunk)
{
	struct rt_signal_guard guard;
	uint64_t offset;

	if (!file.header)
		return true;
	rt_signal_guard_begin(&guard);
	offset = fetch_add(&file_size, chunk->size);
	if (map_range(chunk->start, offset, chunk->size))
		chunk->offset = offset;
	rt_signal_guard_end(&guard);
	/* A fixed mapping that fails may have removed the old one. */
	return chunk->offset || rt_map(chunk->start, chunk->size);
}

static int prepare(int fd, const uint8_t *id)
{
	size_t page = getauxval(AT_PAGESZ);
	struct raw_live_header *header;
	struct stat status;
	int error = rt_reserve(fd, 0, page);

	if (error)
		return error;
	if (flock(fd, LOCK_EX | LOCK_NB) || fstat(fd, &status))
		return -errno;
	header = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (header == MAP_FAILED)
		return -errno;
	memcpy(header->magic, RAW_LIVE_MAGIC, sizeof(header->magic));
	header->version = RAW_VERSION;
	memcpy(header->id, id, sizeof(header->id));
	if (rename(names.temporary, names.unique)) {
		error = -errno;
		munmap(header, page);
		return error;
	}
	file = (struct live_file){
		.header = header,
		.fd = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR),
		.device = status.st_dev,
		.inode = status.st_ino,
	};
	return 0;
}

static void create(void)
{
	struct id id;
	int fd, error;

	id_new(&id);
	fd = rt_names_choose(&names, id.bytes)
		     ?: rt_names_create_temporary(&names);
	error = fd < 0 ? fd : prepare(fd, id.bytes);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && error)
		unlink(names.temporary);
	if (error)
		report_once(error);
}

void rt_continuous_start(void)
{
	create();
	if (!file.header)
		return;
	file_size = getauxval(AT_PAGESZ);
	rt_node_arena.back = back_chunk;
	store_release(&rt_node_arena.current, NULL);
}

/* The slot that the header names; if it names none, either will do. */
static struct checkpoint_slot *current_slot(void)
{
	return file.slots[0].offset == file.header->checkpoint ? &file.slots[0]
							       : &file.slots[1];
}

/* The slot that is not in use, with room for `size` bytes, or NULL. */
static const struct checkpoint_slot *spare_slot(size_t size)
{
	struct checkpoint_slot *spare = current_slot() == &file.slots[0]
						? &file.slots[1]
						: &file.slots[0];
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
	file.previous_checkpoint = file.header->checkpoint;
	store_release(&file.header->checkpoint, slot ? slot->offset : 0);
}

void rt_continuous_finish_dump(bool delivered)
{
	if (!file.header)
		return;
	if (!delivered) {
		store_release(&file.header->checkpoint,
			      file.previous_checkpoint);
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
	if (!file.header)
		return;
	store_release(&file.header->checkpoint, 0);
	unlink(names.unique);
}

static void copy_blocks(char *copy, const struct rt_chunk *chunk,
			const struct rt_tree *tree)
{
	const struct raw_live_block *block = tree ? tree->first_block : NULL;

	while (block) {
		size_t at = (uintptr_t)block - (uintptr_t)chunk->start;

		if (at < chunk->size)
			memcpy(copy + at, block, sizeof(*block) + block->used);
		block = block == tree->block ? NULL : block->next_in_memory;
	}
}

void rt_continuous_after_fork(const struct rt_tree *tree)
{
	if (!file.header)
		return;
	munmap(file.header, getauxval(AT_PAGESZ));
	if (is_ours(file.fd))
		close(file.fd);
	file = (struct live_file){ 0 };
	create();

	for (struct rt_chunk *chunk = rt_node_arena.chunks; chunk;
	     chunk = chunk->next) {
		char *copy;

		if (!chunk->offset)
			continue;
		copy = file.header ? map_range(NULL, chunk->offset, chunk->size)
				   : NULL;
		if (!copy) {
			chunk->offset = 0;
			copy = rt_map(NULL, chunk->size);
		}
		if (copy)
			copy_blocks(copy, chunk, tree);
		if (!copy || mremap(copy, chunk->size, chunk->size,
				    MREMAP_MAYMOVE | MREMAP_FIXED,
				    chunk->start) == MAP_FAILED)
			rt_report(-errno,
				  "a child shares its parent's counters");
	}
}
