#include "store/format/llvm/address.h"

#include <stdlib.h>

static uint64_t hash_function(const void *functions, size_t position)
{
	return ctxprof_mix(
		((const struct ctxprof_address *)functions)[position].start, 0);
}

/* Whether the functions are where they were, but for one shift. */
static bool find_shift(struct ctxprof_addresses *addresses,
		       const struct ctxprof_segment *segment)
{
	bool found = false;

	for (size_t i = 0; i < addresses->by_record.count; i++) {
		const uint64_t then = addresses->by_record.items[i];
		const uint64_t now = ctxprof_segment_address(segment, i);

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
static bool index_functions(struct ctxprof_addresses *addresses,
			    const struct ctxprof_segment *segment)
{
	const size_t records = segment->header[CTXPROF_PROFRAW_RECORDS];

	ctxprof_addresses_release(addresses);
	for (size_t i = 0; i < records; i++) {
		const struct ctxprof_address function = {
			.start = ctxprof_segment_address(segment, i),
			.guid = ctxprof_segment_guid(segment, i),
		};

		if (!ctxprof_array_push(&addresses->by_record, function.start))
			return false;
		if (!function.start ||
		    ctxprof_addresses_function(addresses, function.start))
			continue;
		if (!ctxprof_array_push(&addresses->functions, function) ||
		    !ctxprof_index_update(
			    &addresses->index, addresses->functions.items,
			    addresses->functions.count, hash_function))
			return false;
	}
	return true;
}

static int compare_vtables(const void *left, const void *right)
{
	const struct ctxprof_address *a = left, *b = right;

	return CTXPROF_COMPARE(a->start, b->start)
		       ?: CTXPROF_COMPARE(a->guid, b->guid);
}

static bool sort_vtables(struct ctxprof_addresses *addresses,
			 const struct ctxprof_segment *segment)
{
	struct ctxprof_llvm_input in = segment->vtables;

	addresses->vtables.count = 0;
	while (ctxprof_llvm_left(&in)) {
		struct ctxprof_address vtable;

		vtable.guid = ctxprof_llvm_take(&in, 8);
		vtable.start = ctxprof_llvm_take(&in, segment->pointer_size);
		vtable.size = ctxprof_llvm_take(&in, 4);
		ctxprof_llvm_skip(&in, 1, segment->pointer_size - 4);
		if (vtable.start &&
		    !ctxprof_array_push(&addresses->vtables, vtable))
			return false;
	}
	if (addresses->vtables.count)
		qsort(addresses->vtables.items, addresses->vtables.count,
		      sizeof(struct ctxprof_address), compare_vtables);
	return true;
}

bool ctxprof_addresses_update(struct ctxprof_addresses *addresses,
			      const struct ctxprof_segment *segment)
{
	if (((addresses->by_record.count && find_shift(addresses, segment)) ||
	     index_functions(addresses, segment)) &&
	    sort_vtables(addresses, segment))
		return true;
	ctxprof_addresses_release(addresses);
	return false;
}

uint64_t ctxprof_addresses_function(const struct ctxprof_addresses *addresses,
				    uint64_t address)
{
	address -= addresses->shift;
	if (!addresses->functions.count)
		return 0;
	ctxprof_index_probe(slot, &addresses->index, ctxprof_mix(address, 0))
		if (addresses->functions.items[*slot].start == address)
			return addresses->functions.items[*slot].guid;
	return 0;
}

uint64_t ctxprof_addresses_vtable(const struct ctxprof_addresses *addresses,
				  uint64_t address)
{
	const struct ctxprof_address *vtables = addresses->vtables.items;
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

void ctxprof_addresses_release(struct ctxprof_addresses *addresses)
{
	free(addresses->by_record.items);
	free(addresses->functions.items);
	free(addresses->vtables.items);
	ctxprof_index_release(&addresses->index);
	*addresses = (struct ctxprof_addresses){ 0 };
}
