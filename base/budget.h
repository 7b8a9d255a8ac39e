/* A bound on the memory that many requests hold together. */
#ifndef BASE_BUDGET_H
#define BASE_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct budget {
	uint64_t limit;
	_Atomic uint64_t used;
};

/* Raise a holder's `*share` to `size`, if all then stay within `limit`. */
static inline bool budget_raise(struct budget *budget, uint64_t *share,
				uint64_t size)
{
	uint64_t used = budget->used;

	do {
		if (used - *share + size > budget->limit)
			return false;
	} while (!atomic_compare_exchange_weak(&budget->used, &used,
					       used - *share + size));
	*share = size;
	return true;
}

static inline void budget_return(struct budget *budget, uint64_t *share)
{
	budget->used -= *share;
	*share = 0;
}

#endif
