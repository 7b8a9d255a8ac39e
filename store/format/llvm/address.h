/* Turning the addresses that a run's value profiles hold into GUIDs. */
#ifndef STORE_FORMAT_LLVM_ADDRESS_H
#define STORE_FORMAT_LLVM_ADDRESS_H

#include "store/format/llvm/segment.h"

struct ctxprof_address {
	uint64_t start, guid;
	uint64_t size; /* of a vtable */
};

/*
 * A zeroed one is empty. It may be kept for other runs of the same program,
 * where all functions have usually moved by one `shift`.
 */
struct ctxprof_addresses {
	CTXPROF_ARRAY(uint64_t) by_record;
	CTXPROF_ARRAY(struct ctxprof_address) functions, vtables;
	struct ctxprof_index index; /* of `functions` */
	uint64_t shift;
};

/* Get ready for the values of `segment`. False when memory is out. */
bool ctxprof_addresses_update(struct ctxprof_addresses *addresses,
			      const struct ctxprof_segment *segment);

/* As in LLVM, an address outside the segment's own module gives 0. */
uint64_t ctxprof_addresses_function(const struct ctxprof_addresses *addresses,
				    uint64_t address);
uint64_t ctxprof_addresses_vtable(const struct ctxprof_addresses *addresses,
				  uint64_t address);

void ctxprof_addresses_release(struct ctxprof_addresses *addresses);

#endif
