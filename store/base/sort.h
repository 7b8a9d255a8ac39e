#ifndef STORE_BASE_SORT_H
#define STORE_BASE_SORT_H

#include "store/base/array.h"

#include <stdint.h>

struct ctxprof_keyed {
	uint64_t key;
	uint64_t value;
};

typedef CTXPROF_ARRAY(struct ctxprof_keyed) ctxprof_keyed_array;

/* A stable sort by key, in linear time. False when memory is out. */
bool ctxprof_sort_keyed(struct ctxprof_keyed *items, size_t count);

#endif
