/*
 * MD5, as RFC 1321 defines it, of many names at once. Each step of one digest
 * waits for the step before, so a library hashing one name leaves most of the
 * processor idle; here each lane of a vector has a name of its own.
 */
#include "store/format/instrprof/md5_lanes.h"

#include <sys/param.h>

enum {
	LANES = 16,
	BLOCK = 64, /* bytes */
	STEPS = 64,
};

typedef uint32_t lane_words __attribute__((vector_size(4 * LANES)));

struct lane {
	struct name *name; /* NULL while it is idle */
	size_t offset;	   /* of its next block */
};

static const uint32_t start[4] = { 0x67452301, 0xefcdab89, 0x98badcfe,
				   0x10325476 };

/* The integer part of 2^32 |sin(step + 1)|. */
static const uint32_t sines[STEPS] = {
	0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a,
	0xa8304613, 0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be,
	0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340,
	0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
	0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8,
	0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c,
	0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
	0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
	0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92,
	0xffeff47d, 0x85845dd1, 0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1,
	0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void compress(lane_words state[4], const lane_words block[BLOCK / 4])
{
	static const uint8_t rotations[4][4] = { { 7, 12, 17, 22 },
						 { 5, 9, 14, 20 },
						 { 4, 11, 16, 23 },
						 { 6, 10, 15, 21 } };
	lane_words a = state[0], b = state[1], c = state[2], d = state[3];

#pragma GCC unroll 64
	for (unsigned step = 0; step < STEPS; step++) {
		const unsigned rotation = rotations[step / 16][step % 4];

		if (step < 16)
			a += ((b & c) | (~b & d)) + block[step];
		else if (step < 32)
			a += ((b & d) | (c & ~d)) + block[(5 * step + 1) % 16];
		else if (step < 48)
			a += (b ^ c ^ d) + block[(3 * step + 5) % 16];
		else
			a += (c ^ (b | ~d)) + block[7 * step % 16];
		a += sines[step];
		const lane_words next =
			b + (a << rotation | a >> (32 - rotation));

		a = d;
		d = c;
		c = b;
		b = next;
	}
	state[0] += a;
	state[1] += b;
	state[2] += c;
	state[3] += d;
}

/* A name is followed by the byte 0x80, zeros, and its length in bits. */
static bool is_last_block(const struct lane *lane)
{
	return lane->name->length + 1 + 8 <= lane->offset + BLOCK;
}

static void fill_block(uint8_t bytes[BLOCK], const struct lane *lane,
		       const struct names *names)
{
	const struct span name = name_text(names, lane->name);

	memset(bytes, 0, BLOCK);
	if (lane->offset <= name.length) {
		const size_t left = name.length - lane->offset;

		memcpy(bytes, name.text + lane->offset, MIN(left, BLOCK));
		if (left < BLOCK)
			bytes[left] = 0x80;
	}
	if (is_last_block(lane))
		store64(bytes + BLOCK - 8, 8 * (uint64_t)name.length);
}

bool md5_lanes_set_guids(struct names *names)
{
	lane_words state[4] = { 0 }, block[BLOCK / 4];
	uint8_t bytes[LANES][BLOCK] = { 0 };
	struct lane lanes[LANES] = { 0 };
	size_t next = 0;
	bool changed = false;

	for (size_t done = 0; done < names->list.count;) {
		for (int i = 0; i < LANES; i++) {
			if (!lanes[i].name && next < names->list.count) {
				lanes[i] = (struct lane){
					&names->list.items[next++], 0
				};
				for (int word = 0; word < 4; word++)
					state[word][i] = start[word];
			}
			if (lanes[i].name)
				fill_block(bytes[i], &lanes[i], names);
		}
		for (size_t word = 0; word < BLOCK / 4; word++)
			for (int i = 0; i < LANES; i++)
				block[word][i] = load32(&bytes[i][4 * word]);
		compress(state, block);
		for (int i = 0; i < LANES; i++) {
			if (lanes[i].name && is_last_block(&lanes[i])) {
				const uint64_t guid = (uint64_t)state[1][i]
							      << 32 |
						      state[0][i];

				changed |= lanes[i].name->guid != guid;
				lanes[i].name->guid = guid;
				lanes[i].name = NULL;
				done++;
			}
			lanes[i].offset += BLOCK;
		}
	}
	return changed;
}
