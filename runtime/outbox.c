#include "runtime/outbox.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/mapped.h"
#include "runtime/os.h"

static struct rt_names names[2] RT_COLD_DATA;
static struct rt_mapped outbox = { .names = &names[0] };
static struct rt_mapped tally = { .names = &names[1] };

static struct outbox_view {
	char *entries; /* NULL until the outbox is open */
	size_t mapped;
	size_t end; /* of the entries that this process has seen */
	bool is_awaited;
	bool is_shared;
} view;

int rt_outbox_open(size_t extra)
{
	const size_t size = round_up(RT_OUTBOX_SIZE + extra, RAW_OUTBOX_AT);
	void *entries = NULL;
	int error = 0;

	if (view.entries)
		return 0;
	if (!tally.header)
		error = rt_mapped_create(&tally, RAW_LIVE_TALLY);
	if (!error && !outbox.header)
		error = rt_mapped_create(&outbox, RAW_LIVE_OUTBOX);
	if (!error)
		error = rt_mapped_map(&outbox, &entries, RAW_OUTBOX_AT, size);
	if (error)
		return error;
	outbox.header->capacity = view.mapped = size;
	view.entries = entries;
	return 0;
}

bool rt_outbox_is_open(void)
{
	return view.entries;
}

/* See that the first `size` bytes of entries are on the disk and mapped. */
static int reach(size_t size)
{
	uint64_t capacity = load_acquire(&outbox.header->capacity);
	void *entries;

	if (size <= view.mapped)
		return 0;
	if (!rt_may(RT_FILES))
		return -ENOSPC;
	if (size > capacity) {
		const size_t wanted = round_up(size, RT_OUTBOX_SIZE);
		const int error =
			rt_mapped_reserve(&outbox, RAW_OUTBOX_AT, wanted);

		if (error)
			return error;
		while (capacity < wanted &&
		       !compare_exchange(&outbox.header->capacity, &capacity,
					 wanted))
			;
	}
	entries = mremap(view.entries, view.mapped, size, MREMAP_MAYMOVE);
	if (entries == MAP_FAILED)
		return -errno;
	view.entries = entries;
	view.mapped = size;
	return 0;
}

int rt_outbox_put(const void *profile, size_t size)
{
	struct raw_outbox_entry *entry;
	uint32_t taken;

	if (!view.entries || size > UINT32_MAX)
		return -ENOSPC;
	do {
		const int error = reach(view.end + raw_outbox_entry_size(size));

		if (error)
			return error;
		entry = (struct raw_outbox_entry *)(view.entries + view.end);
		taken = 0;
		compare_exchange(&entry->size, &taken, (uint32_t)size);
		view.end += raw_outbox_entry_size(taken ?: size);
	} while (taken);
	memcpy(entry->profile, profile, size);
	store_release(&entry->is_whole, true);
	return 0;
}

void rt_outbox_await(bool awaited)
{
	if (tally.header && awaited != view.is_awaited) {
		view.is_awaited = awaited;
		fetch_add(&tally.header->awaited, awaited ? 1 : UINT64_MAX);
	}
}

void rt_outbox_before_fork(void)
{
	if (load_relaxed(&tally.header))
		store_relaxed(&view.is_shared, true);
}

void rt_outbox_after_fork(void)
{
	view.is_awaited = false;
	view.is_shared = tally.header;
	if (tally.header)
		rt_mapped_join(&tally);
	if (outbox.header)
		rt_mapped_join(&outbox);
}

void rt_outbox_close(void)
{
	const int fd = rt_kept_fd(&outbox.kept);

	if (!view.entries || load_relaxed(&view.is_shared))
		return;
	view.entries = NULL;
	if (!view.is_awaited)
		rt_mapped_unlink(&tally);
	if (!view.end)
		rt_mapped_unlink(&outbox);
	if (fd >= 0)
		(void)!ftruncate(fd, (off_t)(RAW_OUTBOX_AT + view.end));
}

bool rt_outbox_rescue(void *address)
{
	return (is_within(address, view.entries, view.mapped) ||
		is_within(address, outbox.header, RAW_LIVE_GRAIN) ||
		is_within(address, tally.header, RAW_LIVE_GRAIN)) &&
	       rt_mapped_rescue(address);
}
