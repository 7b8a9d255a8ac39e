#include "store/format/instrprof/address.h"

#include <stdlib.h>

static uint64_t hash_function(const void *functions, size_t position)
{
	return hash_mix(
		((const struct instrprof_address *)functions)[position].start,
		0);
}

/* Whether the functions are where they were, but for one shift. */
static bool find_shift(struct instrprof_addresses *addresses,
		       const struct instrprof_segment *segment)
{
	bool found = false;

	for (size_t i = 0; i < addresses->by_record.count; i++) {
		const uint64_t then = addresses->by_record.items[i];
		const uint64_t now = instrprof_segment_address(segment, i);

		if (then && !found) {
			addresses->shift = now - then;
			found = true;
		}
		if (!now != !then || (now && now - then != addresses->shift))
			return false;
	}
	return true;
}

/* Where folded functions share an address, the first record has it. */
static bool index_functions(struct instrprof_addresses *addresses,
			    const struct instrprof_segment *segment)
{
	const size_t records = segment->header[PROFRAW_RECORDS];

	instrprof_addresses_release(addresses);
	for (size_t i = 0; i < records; i++) {
		const struct instrprof_address function = {
			.start = instrprof_segment_address(segment, i),
			.guid = instrprof_segment_guid(segment, i),
		};

		if (!array_push(&addresses->by_record, function.start))
			return false;
		if (!function.start ||
		    instrprof_addresses_function(addresses, function.start))
			continue;
		if (!array_push(&addresses->functions, function) ||
		    !index_update(&addresses->index, addresses->functions.items,
				  addresses->functions.count, hash_function))
			return false;
	}
	return true;
}

static int compare_vtables(const void *left, const void *right)
{
	const struct instrprof_address *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->guid, b->guid);
}

static bool sort_vtables(struct instrprof_addresses *addresses,
			 const struct instrprof_segment *segment)
{
	struct instrprof_input in = segment->vtables;

	addresses->vtables.count = 0;
	while (instrprof_left(&in)) {
		struct instrprof_address vtable;

		vtable.guid = instrprof_take(&in, 8);
		vtable.start = instrprof_take(&in, segment->pointer_size);
		vtable.size = instrprof_take(&in, 4);
		instrprof_skip(&in, 1, segment->pointer_size - 4);
		if (vtable.start && !array_push(&addresses->vtables, vtable))
			return false;
	}
	if (addresses->vtables.count)
		qsort(addresses->vtables.items, addresses->vtables.count,
		      sizeof(struct instrprof_address), compare_vtables);
	return true;
}

bool instrprof_addresses_update(struct instrprof_addresses *addresses,
				const struct instrprof_segment *segment)
{
	if (((addresses->by_record.count && find_shift(addresses, segment)) ||
	     index_functions(addresses, segment)) &&
	    sort_vtables(addresses, segment))
		return true;
	instrprof_addresses_release(addresses);
	return false;
}

uint64_t
instrprof_addresses_function(const struct instrprof_addresses *addresses,
			     uint64_t address)
{
	address -= addresses->shift;
	if (!addresses->functions.count)
		return 0;
	index_probe(slot, &addresses->index, hash_mix(address, 0))
		if (addresses->functions.items[*slot].start == address)
			return addresses->functions.items[*slot].guid;
	return 0;
}

uint64_t instrprof_addresses_vtable(const struct instrprof_addresses *addresses,
				    uint64_t address)
{
	const struct instrprof_address *vtables = addresses->vtables.items;
	size_t low = 0, high = addresses->vtables.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (vtables[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - vtables[low - 1].start >= vtables[low - 1].size)
		return 0;
	return vtables[low - 1].guid;
}

void instrprof_addresses_release(struct instrprof_addresses *addresses)
{
	free(addresses->by_record.items);
	free(addresses->functions.items);
	free(addresses->vtables.items);
	index_release(&addresses->index);
	*addresses = (struct instrprof_addresses){ 0 };
}
