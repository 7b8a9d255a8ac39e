/*
 * All uncounted contexts overlap: their counters lie below the middle of one
 * area, and their slots above it.
 */
#include "runtime/uncounted.h"

#include <sched.h>

/* Counters of the largest function that needs no memory to go uncounted. */
#define STATIC_WORDS ((size_t)16 << 10)

struct uncounted_area {
	size_t half; /* in words */
	size_t ready_slots;
	struct rt_edge *words[];
};

static struct uncounted_area *area_for(size_t words)
{
	static uintptr_t small[2 + 2 * STATIC_WORDS] RT_COLD_DATA;
	static struct uncounted_area *large;
	struct uncounted_area *area = (struct uncounted_area *)small;

	if (words <= STATIC_WORDS) {
		store_relaxed(&area->half, STATIC_WORDS);
		return area;
	}
	while (!(area = load_acquire(&large)) || area->half < words) {
		area = rt_map(NULL, sizeof(*area) + 2 * words * sizeof(void *));
		if (area) {
			area->half = words;
			store_release(&large, area);
		} else {
			sched_yield();
		}
	}
	return area;
}

struct rt_edge *rt_uncounted(const struct rt_callee *callee)
{
	const size_t below = callee->counters + TWIN_COUNTERS / sizeof(void *);
	struct uncounted_area *area = area_for(below + callee->callsites);
	struct rt_edge **slots = area->words + load_relaxed(&area->half);

	for (size_t i = load_acquire(&area->ready_slots); i < callee->callsites;
	     i++) {
		store_relaxed(&slots[i], &rt_no_edge);
		store_release(&area->ready_slots, i + 1);
	}
	return (struct rt_edge *)(slots - below);
}
