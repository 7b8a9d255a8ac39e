#include "runtime/raw/raw.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arena.h"
#include "runtime/raw/layout.h"
#include "runtime/raw/sum.h"

#define FUNCTIONS 7

static struct rt_arena arena;
static struct raw_memory memory;
static struct raw_error error;
static struct raw_codec *codec;

static void set_up(void)
{
	memory = rt_arena_memory(&arena);
	codec = raw_codec_new();
}

TestSuite(raw, .init = set_up);

static uint32_t below(unsigned *seed, uint32_t limit)
{
	return (uint32_t)rand_r(seed) % limit;
}

/* Of every width, with some nodes that have the same key. */
static struct raw_profile random_profile(unsigned seed, uint32_t count)
{
	struct raw_profile profile = {
		.header = { .service = "shop",
			    .labels = "a=1",
			    .build = (const uint8_t *)"id",
			    .build_size = 2 },
		.trees = { .function_count = FUNCTIONS, .node_count = count },
	};
	struct raw_trees *trees = &profile.trees;

	cr_assert(raw_allocate_trees(trees, &memory));
	for (uint32_t i = 0; i < FUNCTIONS; i++)
		trees->functions[i] =
			(struct raw_function){ UINT64_MAX - i / 3, i % 2,
					       1 + i * i, 0 };
	for (uint32_t i = 0; i < count; i++) {
		struct raw_node *node = &trees->nodes[i];

		do {
			node->parent = below(&seed, i + 1) - 1;
			node->kind = below(&seed, 1U << RAW_KIND_BITS);
		} while (!raw_stands_below(
			node->kind, node->parent == RAW_NO_PARENT
					    ? RAW_TOP
					    : trees->nodes[node->parent].kind));
		node->callsite =
			below(&seed, 3) & raw_last_callsite(node->kind);
		node->function = below(&seed, FUNCTIONS);
		trees->counter_count += raw_node_width(trees, node);
	}
	trees->counters = raw_allocate(&memory, trees->counter_count, 8);
	for (size_t i = 0; i < trees->counter_count; i++)
		if (!below(&seed, 3))
			trees->counters[i] = (UINT64_C(1) << below(&seed, 48)) -
					     below(&seed, 2);
	return profile;
}

static uint8_t *encode(size_t *size, const struct raw_profile *profile)
{
	uint8_t *file = raw_allocate(&memory, raw_encode_bound(profile), 2);

	*size = raw_encode(file, profile, codec);
	return file;
}

static struct raw_profile reload(struct raw_profile profile)
{
	size_t size;
	const uint8_t *file = encode(&size, &profile);

	cr_assert_not(raw_load(&profile, file, size, &memory, codec, &error),
		      "%s", error.expected);
	cr_assert(raw_unpack(&profile, &memory));
	return profile;
}

static void assert_same(const struct raw_trees *a, const struct raw_trees *b)
{
	cr_assert(a->function_count == b->function_count &&
		  a->node_count == b->node_count &&
		  a->counter_count == b->counter_count);
	cr_assert_arr_eq(a->functions, b->functions,
			 a->function_count * sizeof(*a->functions));
	cr_assert_arr_eq(a->nodes, b->nodes, a->node_count * sizeof(*a->nodes));
	cr_assert_arr_eq(a->counters, b->counters, a->counter_count * 8);
}

static enum raw_status open_all(const uint8_t *file, size_t size)
{
	struct raw_view view = { .header.more = true };

	while (view.header.more)
		if (raw_open(&view, file, size, view.end, 1 << 20, &error))
			return error.status;
	return RAW_OK;
}

Test(raw, trees_round_trip)
{
	for (unsigned seed = 0; seed < 60; seed++) {
		struct raw_profile profile = random_profile(seed, seed * seed);
		struct raw_profile copy = reload(profile);

		assert_same(&profile.trees, &copy.trees);
	}
}

Test(raw, header_and_names_round_trip)
{
	struct raw_profile profile = random_profile(1, 5);
	char names[64];
	size_t size = raw_name_put(names, 7, "main()", 4), cursor = 0;
	const char *name;
	uint64_t guid;

	profile.header.revision = 9;
	profile.header.origin[15] = 3;
	profile.extras = &(struct raw_extra){ RAW_NAMES, 0, names, size };
	profile.extra_count = 1;
	profile = reload(profile);
	cr_assert_str_eq(profile.header.labels, "a=1");
	cr_assert(profile.header.revision == 9 &&
		  profile.header.origin[15] == 3);
	cr_assert_not(raw_name_next(&guid, &name, names, size - 1, &cursor));
	cr_assert(raw_name_next(&guid, &name, profile.extras[0].bytes,
				profile.extras[0].size, &cursor));
	cr_assert(guid == 7 && !strcmp(name, "main") && cursor == size);
}

Test(raw, every_prefix_and_flipped_bit_of_a_bundle_is_refused)
{
	struct raw_profile profile = random_profile(2, 100);
	uint8_t *file;
	size_t size;

	profile.header.more = true;
	file = encode(&size, &profile);
	profile.header.more = false;
	size += raw_encode(file + size, &profile, NULL);
	cr_assert_eq(open_all(file, size), RAW_OK);
	cr_assert_eq(open_all(file, size + 1), RAW_CORRUPT);
	for (size_t i = 0; i < size; i++) {
		bool refused = open_all(file, i) == RAW_TRUNCATED;

		for (unsigned bit = 1; bit < 256; bit *= 2) {
			file[i] ^= (uint8_t)bit;
			refused &= open_all(file, size) != RAW_OK;
			file[i] ^= (uint8_t)bit;
		}
		if (!refused)
			cr_assert_fail("byte %zu", i);
	}
}

Test(raw, newer_versions_and_large_profiles_are_refused_as_such)
{
	struct raw_profile profile = random_profile(3, 70000);
	size_t size;
	uint8_t *file = encode(&size, &profile);

	cr_assert_eq(open_all(file, size), RAW_TOO_LARGE);
	file[8] = RAW_VERSION + 1;
	cr_assert_eq(open_all(file, size), RAW_NEWER);
	cr_assert(error.offset == 8 && error.found == file[8]);
}

Test(raw, impossible_nodes_are_refused_despite_a_good_checksum)
{
	static const struct raw_node wrong[] = {
		{ 1, 0, 0, RAW_CALL },
		{ 2, 0, 0, RAW_CALL },
		{ 0, 0, 0, RAW_CALL },
		{ 0, 0, 0, RAW_ROOT },
		{ 0, 0, FUNCTIONS, RAW_LINK_FLAT },
		{ RAW_NO_PARENT, 1, 0, RAW_ROOT },
		{ RAW_NO_PARENT, 0, 1, RAW_ROOT },
	};

	for (size_t i = 0; i < sizeof(wrong) / sizeof(wrong[0]); i++) {
		struct raw_profile profile = random_profile(0, 2);
		const uint8_t *file;
		size_t size;

		profile.trees.nodes[0] =
			(struct raw_node){ RAW_NO_PARENT, 0, 0, RAW_FLAT };
		profile.trees.nodes[1] = wrong[i];
		profile.trees.counter_count = 2;
		file = encode(&size, &profile);
		cr_assert_eq(
			raw_load(&profile, file, size, &memory, NULL, &error),
			RAW_CORRUPT, "case %zu", i);
	}
}

/* Add the profiles that the letters name, and subtract those in capitals. */
static struct raw_profile sum_of(const char *letters, unsigned seed)
{
	struct raw_sum sum = { .memory = &memory };
	struct raw_profile profile;

	for (; *letters; letters++) {
		profile = reload(
			random_profile(seed + (unsigned)*letters % 32, 300));
		cr_assert(*letters >= 'a' ? raw_sum_add(&sum, &profile)
					  : raw_sum_subtract(&sum, &profile));
	}
	cr_assert(raw_sum_finish(&profile, &sum));
	return reload(profile);
}

static uint64_t total(struct raw_profile profile)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < profile.trees.counter_count; i++)
		sum += profile.trees.counters[i];
	return sum;
}

Test(raw, sums_are_canonical_and_can_be_taken_apart)
{
	for (unsigned seed = 0; seed < 100; seed += 10) {
		struct raw_profile forward = sum_of("ab", seed);
		struct raw_profile detour = sum_of("cbaC", seed);

		assert_same(&forward.trees, &detour.trees);
		cr_assert_eq(total(forward),
			     total(random_profile(seed + 1, 300)) +
				     total(random_profile(seed + 2, 300)));
		cr_assert_eq(sum_of("aAB", seed).trees.node_count, 0);
	}
}

Test(raw, sums_saturate_and_say_so)
{
	struct raw_profile profile = random_profile(0, 1);
	struct raw_sum sum = { .memory = &memory };

	profile.trees.counters[0] = UINT64_MAX - 1;
	profile = reload(profile);
	cr_assert(raw_sum_add(&sum, &profile) && !sum.saturated);
	cr_assert(raw_sum_add(&sum, &profile));
	cr_assert(raw_sum_finish(&profile, &sum));
	profile = reload(profile);
	cr_assert(profile.header.saturated &&
		  profile.trees.counters[0] == UINT64_MAX);
}
