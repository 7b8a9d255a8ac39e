/*
 * Drawing lots. In a sampling build a thread draws once for its work outside
 * the roots, and again for each entry of a root. Its weight says how many calls
 * each call that it counts stands for: the rate at which it won, or 0 if it
 * lost. Without sampling the weight is 1.
 */
#ifndef RUNTIME_SAMPLE_H
#define RUNTIME_SAMPLE_H

#include "base/hash.h"
#include "runtime/settings.h"
#include "runtime/thread.h"

/* A module was built with this rate, which holds unless another was given. */
void rt_sample_enable(struct rt_settings *settings, uint64_t rate);

/* Make this process's draws independent of every other's. */
void rt_sample_reseed(struct rt_settings *settings);

/* The rate with a chance of one in the rate, and otherwise 0. */
static inline uint32_t rt_sample_wins(struct rt_local *local,
				      const struct rt_settings *settings)
{
	const uint32_t rate = (uint32_t)load_relaxed(&settings->sample);
	const uint64_t thread =
		hash_mix(local->lease, settings->salt + (uintptr_t)local);
	const uint64_t lot = hash_mix(hash_mix(++local->draws, thread), thread);

	return (lot >> 32) * rate >> 32 ? 0 : rate;
}

#endif
