/* Trees too large for a test to put through a store. */
#include "query/picture/frames.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static struct profile profile;
static struct ctxprof_error err;
static char *text;

static void release(void)
{
	profile_release(&profile);
	free(text);
}

TestSuite(picture, .fini = release);

static uint32_t add(uint32_t parent, uint64_t guid, uint64_t count)
{
	const struct function function = { .guid = guid, .counters = 1 };
	const struct node node = {
		.kind = parent == NO_INDEX ? NODE_ROOT : NODE_CALL,
		.parent = parent,
		.target = profile_intern_function(&profile, &function),
	};

	return profile_count(&profile, &node, &count);
}

static void draw(__typeof__(picture_svg_write) *writer)
{
	const struct picture_options options = { 0 };
	struct tape tape;
	size_t size;
	FILE *out;

	cr_assert_eq(profile_sort(&profile, &err), CTXPROF_OK);
	tape = tape_over(&profile);
	free(text);
	out = open_memstream(&text, &size);
	cr_assert(out);
	cr_assert_eq(writer(&tape, &options, out, &err), CTXPROF_OK);
	cr_assert_eq(fclose(out), 0);
}

static size_t occurrences(const char *wanted)
{
	const size_t length = strlen(wanted);
	size_t count = 0;

	for (const char *at = text; *at; at++)
		count += *at == *wanted && !strncmp(at, wanted, length);
	return count;
}

Test(picture, deep_stacks_are_cut_and_functions_keep_their_totals)
{
	uint32_t node = NO_INDEX;

	for (uint32_t i = 0; i < PICTURE_FRAMES_DEPTH + 200000; i++)
		node = add(node, 1 + i % 2, 1);
	draw(picture_folded_write);
	cr_assert_eq(occurrences("\n"), PICTURE_FRAMES_DEPTH + 2);
	cr_assert(strstr(text, ";[deeper];0x0000000000000001 100000\n"));
	cr_assert(strstr(text, ";[deeper];0x0000000000000002 100000\n"));
	draw(picture_svg_write);
	cr_assert_eq(occurrences("<title>"), PICTURE_FRAMES_LEVELS + 1);
	draw(picture_pprof_write);
	cr_assert_arr_eq(text, "\x1f\x8b", 2);
}

Test(picture, a_flame_graph_says_what_it_leaves_out)
{
	const uint32_t root = add(NO_INDEX, 1, 0);

	for (uint64_t i = 0; i < 50000; i++)
		add(root, 2 + i, i < 100 ? 1000 : 1);
	draw(picture_svg_write);
	cr_assert_eq(occurrences("<title>"), 102);
	cr_assert(strstr(text, "left out: 49,900."));
}

Test(picture, the_order_of_nodes_does_not_matter)
{
	const uint32_t root = add(NO_INDEX, 5, 1);

	add(root, 9, 2);
	add(NO_INDEX, 3, 4);
	add(root, 7, 8);
	draw(picture_folded_write);
	cr_assert_str_eq(text, "0x0000000000000003 4\n"
			       "0x0000000000000005 1\n"
			       "0x0000000000000005;0x0000000000000007 8\n"
			       "0x0000000000000005;0x0000000000000009 2\n");
}
