/* Arithmetic on counts, which stop at a ceiling instead of wrapping. */
#ifndef STORE_MODEL_COUNT_H
#define STORE_MODEL_COUNT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* LLVM's ceiling: the two values above it mark hot and warm functions. */
#define COUNT_MAX (UINT64_MAX - 2)

static inline uint64_t count_add(uint64_t a, uint64_t b)
{
	const uint64_t sum = a + b;

	return sum < a || sum > COUNT_MAX ? COUNT_MAX : sum;
}

static inline uint64_t count_times(uint64_t count, uint64_t factor)
{
	if (__builtin_mul_overflow(count, factor, &count))
		return COUNT_MAX;
	return count_add(count, 0);
}

static inline uint64_t counts_sum(const uint64_t *counts, size_t length)
{
	__uint128_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum += counts[i];
	return sum < COUNT_MAX ? (uint64_t)sum : COUNT_MAX;
}

typedef uint64_t count_pair __attribute__((vector_size(16)));

/* Their sum modulo 2^64. */
static inline uint64_t counts_checksum(const uint64_t *counts, size_t length)
{
	count_pair sums[4] = { 0 }, next[4];
	uint64_t sum = 0;
	size_t i = 0;

	for (; i + 8 <= length; i += 8) {
		memcpy(next, counts + i, sizeof(next));
		sums[0] += next[0];
		sums[1] += next[1];
		sums[2] += next[2];
		sums[3] += next[3];
	}
	for (; i < length; i++)
		sum += counts[i];
	sums[0] += sums[1] + sums[2] + sums[3];
	return sum + sums[0][0] + sums[0][1];
}

/* Add one vector to another. Returns whether any sum reached the ceiling. */
static inline bool counts_add(uint64_t *restrict to,
			      const uint64_t *restrict from, size_t length)
{
	bool saturated = false;
	size_t i = 0;

	/* Counts below 2^62 cannot add up to the ceiling. */
	for (; i + 4 <= length; i += 4) {
		count_pair a, b, c, d, all;

		memcpy(&a, to + i, sizeof(a));
		memcpy(&b, to + i + 2, sizeof(b));
		memcpy(&c, from + i, sizeof(c));
		memcpy(&d, from + i + 2, sizeof(d));
		all = a | b | c | d;
		if ((all[0] | all[1]) >> 62)
			break;
		a += c;
		b += d;
		memcpy(to + i, &a, sizeof(a));
		memcpy(to + i + 2, &b, sizeof(b));
	}
	for (; i < length; i++) {
		if (__builtin_expect(
			    __builtin_add_overflow(to[i], from[i], &to[i]) ||
				    to[i] >= COUNT_MAX,
			    0)) {
			to[i] = COUNT_MAX;
			saturated = true;
		}
	}
	return saturated;
}

#endif
