/* Turning the addresses that a run's value profiles hold into GUIDs. */
#ifndef STORE_FORMAT_INSTRPROF_ADDRESS_H
#define STORE_FORMAT_INSTRPROF_ADDRESS_H

#include "store/format/instrprof/segment.h"

struct instrprof_address {
	uint64_t start, guid;
	uint64_t size; /* of a vtable */
};

/*
 * A zeroed one is empty. It may be kept for other runs of the same program,
 * where all functions have usually moved by one `shift`.
 */
struct instrprof_addresses {
	ARRAY(uint64_t) by_record;
	ARRAY(struct instrprof_address) functions, vtables;
	struct hash_index index; /* of `functions` */
	uint64_t shift;
};

/* Get ready for the values of `segment`. False when memory is out. */
bool instrprof_addresses_update(struct instrprof_addresses *addresses,
				const struct instrprof_segment *segment);

/* As in LLVM, an address outside the segment's own module gives 0. */
uint64_t
instrprof_addresses_function(const struct instrprof_addresses *addresses,
			     uint64_t address);
uint64_t instrprof_addresses_vtable(const struct instrprof_addresses *addresses,
				    uint64_t address);

void instrprof_addresses_release(struct instrprof_addresses *addresses);

#endif
