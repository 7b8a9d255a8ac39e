#include "runtime/arena.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <string.h>

static bool all_equal(const uint8_t *bytes, size_t size, uint8_t value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1);
}

Test(arena, memory_is_zeroed_aligned_and_distinct_across_chunks)
{
	struct rt_arena arena = { 0 };
	static uint8_t *blocks[2000];

	for (size_t i = 0; i < 2000; i++) {
		blocks[i] = rt_arena_take(&arena, i + 1, NULL);
		cr_assert(blocks[i] && all_equal(blocks[i], i + 1, 0));
		cr_assert_eq((uintptr_t)blocks[i] % RT_ARENA_ALIGN, 0);
		memset(blocks[i], (int)(i % 251), i + 1);
	}
	for (size_t i = 0; i < 2000; i++)
		cr_assert(all_equal(blocks[i], i + 1, (uint8_t)(i % 251)));
	cr_assert_not_null(arena.chunks->next);
	rt_arena_release(&arena);
	cr_assert_null(arena.chunks);
}

Test(arena, a_large_request_does_not_waste_the_current_chunk)
{
	const size_t large = (20 << 20) - 1000;
	struct rt_arena arena = { 0 };
	uint8_t *before = rt_arena_take(&arena, 1, NULL);

	cr_assert(all_equal(rt_arena_take(&arena, large, NULL), large, 0));
	cr_assert_eq(rt_arena_take(&arena, 1, NULL), before + RT_ARENA_ALIGN);
	cr_assert_null(rt_arena_take(&arena, SIZE_MAX, NULL));
}

static struct rt_arena shared;

static void *take_and_check(void *mark)
{
	uintptr_t *last = NULL;

	for (int i = 0; i < 20000; i++) {
		uintptr_t *words = rt_arena_take(&shared, 100, NULL);

		words[0] += (uintptr_t)mark;
		words[1] = (uintptr_t)last;
		last = words;
	}
	while (last && last[0] == (uintptr_t)mark)
		last = (uintptr_t *)last[1];
	return last;
}

Test(arena, threads_never_get_the_same_memory)
{
	pthread_t threads[4];
	char marks[4];
	void *clash;

	for (int i = 0; i < 4; i++)
		cr_assert_not(pthread_create(&threads[i], NULL, take_and_check,
					     &marks[i]));
	for (int i = 0; i < 4; i++)
		cr_assert(!pthread_join(threads[i], &clash) && !clash);
}
