#include "runtime/raw/packed.h"

#ifdef __x86_64__
#include <sys/platform/x86.h>
#include <tmmintrin.h>
#endif

static inline uint8_t put_group(uint8_t **out, const uint64_t *values,
				size_t count)
{
	unsigned codes = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		codes |= raw_packed_write(out, values[i]) << (2 * i);
	return (uint8_t)codes;
}

void raw_packer_put(struct raw_packer *at, const uint64_t *values, size_t count)
{
	uint8_t *codes = at->codes, *out = at->values;

	for (; count >= 4; count -= 4, values += 4)
		*codes++ = put_group(&out, values, 4);
	if (count)
		*codes++ = put_group(&out, values, count);
	*at = (struct raw_packer){ codes, out };
}

static unsigned code_at(const uint8_t *codes, size_t position)
{
	return (codes[position / 4] >> (position % 4 * 2)) & 3;
}

/* The bytes that 32 codes call for, added up within the word. */
static inline size_t word_size(uint64_t codes)
{
	const uint64_t ones = 0x1111111111111111, bytes = 0x0f0f0f0f0f0f0f0f;
	uint64_t sums = 0;

	for (unsigned shift = 0; shift <= 2; shift += 2) {
		uint64_t low = (codes >> shift) & ones;
		uint64_t high = (codes >> (shift + 1)) & ones;
		uint64_t nibbles = low + 3 * high + 4 * (low & high);

		sums += (nibbles & bytes) + ((nibbles >> 4) & bytes);
	}
	sums = (sums + (sums >> 8)) & 0x00ff00ff00ff00ff;
	return (sums * 0x0001000100010001) >> 48;
}

size_t raw_packed_size(const uint8_t *list, size_t count)
{
	size_t size = raw_packed_min(count), i = 0;

	for (; count - i >= 32; i += 32) {
		uint64_t codes;

		memcpy(&codes, list + i / 4, sizeof(codes));
		size += word_size(codes);
	}
	for (; i < count; i++)
		size += raw_packed_widths[code_at(list, i)];
	return size;
}

#ifdef __x86_64__
#define WIDTH(code) ((code) == 3 ? 8 : (code) == 2 ? 3 : (code))
#define PICK(code, from, i) ((i) < WIDTH(code) ? (from) + (i) : 0x80)
#define LANE(code, from)                                                       \
	PICK(code, from, 0), PICK(code, from, 1), PICK(code, from, 2),         \
		PICK(code, from, 3), PICK(code, from, 4), PICK(code, from, 5), \
		PICK(code, from, 6), PICK(code, from, 7)
#define SHUFFLE(first, second) { LANE(first, 0), LANE(second, WIDTH(first)) }
#define LENGTH(first, second) (WIDTH(first) + WIDTH(second))
#define ROW(F, second) F(0, second), F(1, second), F(2, second), F(3, second)
#define PAIRS(F) { ROW(F, 0), ROW(F, 1), ROW(F, 2), ROW(F, 3) }

/* Unpack groups of four, with one byte shuffle for each pair of values. */
__attribute__((target("ssse3"))) static void
get_groups(uint64_t *values, struct raw_packed *at, size_t groups)
{
	static const _Alignas(16) uint8_t shuffles[16][16] = PAIRS(SHUFFLE);
	static const uint8_t lengths[16] = PAIRS(LENGTH);
	const uint8_t *codes = at->codes, *in = at->values;
	__m128i *out = (__m128i *)values;

	while (groups--) {
		unsigned group = *codes++;

#pragma GCC unroll 2
		for (unsigned half = 0; half < 2; half++) {
			unsigned pair = (group >> (4 * half)) & 15;
			__m128i bytes = _mm_loadu_si128((const __m128i *)in);
			__m128i order =
				_mm_load_si128((const __m128i *)shuffles[pair]);

			_mm_storeu_si128(out++, _mm_shuffle_epi8(bytes, order));
			in += lengths[pair];
		}
	}
	*at = (struct raw_packed){ codes, in };
}
#endif

void raw_packed_get(uint64_t *values, struct raw_packed *at, size_t count)
{
#ifdef __x86_64__
	/* __builtin_cpu_supports() would run cpuid at each start: slow in a VM.
	 */
	if (CPU_FEATURE_ACTIVE(SSSE3)) {
		get_groups(values, at, count / 4);
		values += count / 4 * 4;
		count %= 4;
	}
#endif
	for (size_t i = 0; i < count; i++)
		values[i] = raw_packed_read(&at->values, code_at(at->codes, i));
	at->codes += raw_packed_min(count);
}
