#include "store/model/annex_memprof.h"
#include "store/model/kind.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
	PARTS = 12
};

static void add(struct ctxprof_annex **annex, struct ctxprof_fact fact)
{
	cr_assert(ctxprof_annex_add(annex, &fact));
}

static uint64_t below(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

/* Keys come from small ranges, so that annexes overlap. */
static struct ctxprof_annex *random_annex(unsigned seed)
{
	struct ctxprof_annex *annex = NULL;

	for (int i = 0; i < 30; i++) {
		const uint64_t key[5] = { below(&seed, 3), below(&seed, 3) };
		const uint64_t trace[] = { below(&seed, 400), 7 };
		uint64_t values[1 + CTXPROF_MEMPROF_FIELDS];

		for (size_t j = 0; j <= CTXPROF_MEMPROF_FIELDS; j++)
			values[j] = below(&seed, j ? 50 : 1 << 20);
		add(&annex, (struct ctxprof_fact){ CTXPROF_FACT_TRACE, trace, 2,
						   values, 2 });
		add(&annex,
		    (struct ctxprof_fact){ CTXPROF_FACT_CALL_SITE, key, 5,
					   values, below(&seed, 3) });
		add(&annex, (struct ctxprof_fact){
				    CTXPROF_FACT_ALLOCATION, key, 5, values,
				    1 + CTXPROF_MEMPROF_FIELDS });
	}
	cr_assert(ctxprof_annex_seal(annex));
	return annex;
}

static void merge_and_free(struct ctxprof_annex **annex,
			   struct ctxprof_annex *from, uint64_t weight)
{
	struct ctxprof_error err;

	cr_assert(!ctxprof_annex_merge(annex, from, weight, &err));
	ctxprof_annex_free(from);
}

static struct ctxprof_buffer encode_and_free(struct ctxprof_annex *annex)
{
	struct ctxprof_buffer bytes = { 0 };

	ctxprof_annex_encode(annex, &bytes);
	ctxprof_annex_free(annex);
	return bytes;
}

static void assert_same(struct ctxprof_annex *a, struct ctxprof_annex *b)
{
	struct ctxprof_buffer left = encode_and_free(a);
	struct ctxprof_buffer right = encode_and_free(b);

	cr_assert_eq(left.size, right.size);
	cr_assert_arr_eq(left.data, right.data, left.size);
	ctxprof_buffer_release(&left);
	ctxprof_buffer_release(&right);
}

Test(annex, order_and_grouping_do_not_matter)
{
	struct ctxprof_annex *forward = NULL, *halves[2] = { NULL, NULL };

	for (unsigned i = 0; i < PARTS; i++) {
		const unsigned mirror = PARTS - 1 - i;

		merge_and_free(&forward, random_annex(i), i + 1);
		merge_and_free(&halves[i % 2], random_annex(mirror),
			       mirror + 1);
	}
	merge_and_free(&halves[1], halves[0], 1);
	cr_assert_eq(ctxprof_annex_count(forward, CTXPROF_FACT_TRACE),
		     CTXPROF_TRACES_KEPT);
	assert_same(forward, halves[1]);
}

Test(annex, decoding_restores_it_and_refuses_a_cut_fact)
{
	struct ctxprof_buffer bytes = encode_and_free(random_annex(1));
	struct ctxprof_annex *annex = NULL;
	struct ctxprof_error err;

	cr_assert(!ctxprof_annex_decode(&annex, ctxprof_buffer_bytes(&bytes),
					&err));
	assert_same(annex, random_annex(1));
	bytes.size -= 8;
	cr_assert_eq(ctxprof_annex_decode(&annex, ctxprof_buffer_bytes(&bytes),
					  &err),
		     CTXPROF_CORRUPT);
	ctxprof_buffer_release(&bytes);
}

Test(annex, a_field_that_was_not_measured_is_no_minimum)
{
	enum {
		MIN_SIZE = 5
	};
	uint64_t sum[1 + CTXPROF_MEMPROF_FIELDS] = { 0 };
	const uint64_t without[1 + CTXPROF_MEMPROF_FIELDS] = { 1, 2 };
	const uint64_t with[1 + CTXPROF_MEMPROF_FIELDS] = {
		1 | 1 << MIN_SIZE, 3, [1 + MIN_SIZE] = 16
	};

	ctxprof_memprof_combine(sum, without, 1);
	ctxprof_memprof_combine(sum, with, 10);
	ctxprof_memprof_combine(sum, without, 1);
	cr_assert_eq(sum[1], 34);
	cr_assert_eq(sum[1 + MIN_SIZE], 16);
}

Test(kind, only_counters_that_mean_the_same_add_up)
{
	const uint32_t ir = CTXPROF_KIND_IR, cs = ir | CTXPROF_KIND_CSIR;
	char text[CTXPROF_KIND_TEXT];
	uint32_t sum;

	cr_assert(ctxprof_kind_add(ir, cs, &sum));
	cr_assert_str_eq(ctxprof_kind_format(text, sum), "ir+csir");
	cr_assert(ctxprof_kind_add(CTXPROF_KIND_MEMPROF, 0, &sum));
	cr_assert_str_eq(ctxprof_kind_format(text, sum), "front-end");
	cr_assert_not(ctxprof_kind_add(ir, 0, &sum));
	cr_assert_not(
		ctxprof_kind_add(ir, ir | CTXPROF_KIND_BYTE_COVERAGE, &sum));
	cr_assert_not(ctxprof_kind_add(CTXPROF_KIND_MEMPROF,
				       CTXPROF_KIND_CONTEXTUAL, &sum));
}
