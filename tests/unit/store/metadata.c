#include "store/model/kind.h"
#include "store/model/memprof.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
	PARTS = 12
};

static void add(struct metadata **metadata, struct metadata_entry entry)
{
	cr_assert(metadata_add(metadata, &entry));
}

static uint64_t below(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

/* Keys come from small ranges, so that metadata overlap. */
static struct metadata *random_metadata(unsigned seed)
{
	struct metadata *metadata = NULL;

	for (int i = 0; i < 30; i++) {
		const uint64_t key[5] = { below(&seed, 3), below(&seed, 3) };
		const uint64_t trace[] = { below(&seed, 400), 7 };
		uint64_t values[1 + MEMPROF_FIELDS];

		for (size_t j = 0; j <= MEMPROF_FIELDS; j++)
			values[j] = below(&seed, j ? 50 : 1 << 20);
		add(&metadata, (struct metadata_entry){ METADATA_TRACE, trace,
							2, values, 2 });
		add(&metadata,
		    (struct metadata_entry){ METADATA_CALL_SITE, key, 5, values,
					     below(&seed, 3) });
		add(&metadata,
		    (struct metadata_entry){ METADATA_ALLOCATION, key, 5,
					     values, 1 + MEMPROF_FIELDS });
	}
	cr_assert(metadata_seal(metadata));
	return metadata;
}

static void merge_and_free(struct metadata **metadata, struct metadata *from,
			   uint64_t weight)
{
	struct ctxprof_error err;

	cr_assert(!metadata_merge(metadata, from, weight, &err));
	metadata_free(from);
}

static struct buffer encode_and_free(struct metadata *metadata)
{
	struct buffer bytes = { 0 };

	metadata_encode(metadata, &bytes);
	metadata_free(metadata);
	return bytes;
}

static void assert_same(struct metadata *a, struct metadata *b)
{
	struct buffer left = encode_and_free(a);
	struct buffer right = encode_and_free(b);

	cr_assert_eq(left.size, right.size);
	cr_assert_arr_eq(left.data, right.data, left.size);
	buffer_release(&left);
	buffer_release(&right);
}

Test(metadata, order_and_grouping_do_not_matter)
{
	struct metadata *forward = NULL, *halves[2] = { NULL, NULL };

	for (unsigned i = 0; i < PARTS; i++) {
		const unsigned mirror = PARTS - 1 - i;

		merge_and_free(&forward, random_metadata(i), i + 1);
		merge_and_free(&halves[i % 2], random_metadata(mirror),
			       mirror + 1);
	}
	merge_and_free(&halves[1], halves[0], 1);
	cr_assert_eq(metadata_count(forward, METADATA_TRACE), TRACES_KEPT);
	assert_same(forward, halves[1]);
}

Test(metadata, decoding_restores_it_and_refuses_a_cut_entry)
{
	struct buffer bytes = encode_and_free(random_metadata(1));
	struct metadata *metadata = NULL;
	struct ctxprof_error err;

	cr_assert(!metadata_decode(&metadata, buffer_bytes(&bytes), &err));
	assert_same(metadata, random_metadata(1));
	bytes.size -= 8;
	cr_assert_eq(metadata_decode(&metadata, buffer_bytes(&bytes), &err),
		     CTXPROF_CORRUPT);
	buffer_release(&bytes);
}

Test(metadata, a_field_that_was_not_measured_is_no_minimum)
{
	enum {
		MIN_SIZE = 5
	};
	uint64_t sum[1 + MEMPROF_FIELDS] = { 0 };
	const uint64_t without[1 + MEMPROF_FIELDS] = { 1, 2 };
	const uint64_t with[1 + MEMPROF_FIELDS] = { 1 | 1 << MIN_SIZE, 3,
						    [1 + MIN_SIZE] = 16 };

	memprof_combine(sum, without, 1);
	memprof_combine(sum, with, 10);
	memprof_combine(sum, without, 1);
	cr_assert_eq(sum[1], 34);
	cr_assert_eq(sum[1 + MIN_SIZE], 16);
}

Test(kind, only_counters_that_mean_the_same_add_up)
{
	const uint32_t ir = KIND_IR, cs = ir | KIND_CSIR;
	char text[KIND_TEXT];
	uint32_t sum;

	cr_assert(kind_add(ir, cs, &sum));
	cr_assert_str_eq(kind_format(text, sum), "ir+csir");
	cr_assert(kind_add(KIND_MEMPROF, 0, &sum));
	cr_assert_str_eq(kind_format(text, sum), "front-end");
	cr_assert_not(kind_add(ir, 0, &sum));
	cr_assert_not(kind_add(ir, ir | KIND_BYTE_COVERAGE, &sum));
	cr_assert_not(kind_add(KIND_MEMPROF, KIND_CONTEXTUAL, &sum));
}
