/* Growable arrays. A zeroed one is empty; free(array.items) releases it. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_LENGTH(fixed) (sizeof(fixed) / sizeof(*(fixed)))

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Make room for `more` items after the last. False when memory is out. */
#define array_reserve(array, more)                                           \
	(((array)->items && (array)->capacity - (array)->count >= (more)) || \
	 (array_grow((void *)&(array)->items, &(array)->capacity,            \
		     (array)->count, more,                                   \
		     sizeof(__typeof__(*(array)->items))) &&                 \
	  (array)->items))

/* Append a value. False when memory is out. */
#define array_push(array, ...)                            \
	(array_reserve(array, 1) &&                       \
	 ((array)->items[(array)->count] = (__VA_ARGS__), \
	  (array)->count += 1))

#define array_each(item, array)                                    \
	for (__typeof__ (&*(array)->items)(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

bool array_grow(void *items, size_t *capacity, size_t count, size_t more,
		size_t item_size);

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
