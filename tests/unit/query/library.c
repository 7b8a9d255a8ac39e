#include "tests/unit/query/scratch.h"

#include <criterion/criterion.h>

TestSuite(library, .init = create_store, .fini = remove_store);

static const char ordinary[] = ":ir\nf\n7\n2\n10\n20\n\nf\n8\n1\n5\n";
static const char contextual[] =
	"Contexts: [{Guid: 1, TotalRootEntryCount: 2, Counters: [2],\n"
	"  Callsites: [[{Guid: 2, Counters: [3],\n"
	"                Callsites: [[{Guid: 3, Counters: [4]}]]}],\n"
	"              [{Guid: 3, Counters: [5]}]]}]\n";

static struct ctxprof_store_reader *read_all(void)
{
	struct ctxprof_store_reader *reader = NULL;

	OK(ctxprof_store_reader_open(&reader, store, NULL, &err));
	return reader;
}

static uint64_t first_counter(struct ctxprof_store_reader *reader)
{
	const struct ctxprof_store_function *shapes;
	const uint64_t hash = 7;
	size_t count;

	OK(ctxprof_store_lookup(reader, ctxprof_store_guid("f"), &hash, &shapes,
				&count, &err));
	cr_assert_eq(count, 1);
	cr_assert_eq(shapes->counter_count, 2);
	return *shapes->counters;
}

Test(library, tells_an_unknown_function_from_an_unknown_hash)
{
	const uint64_t guid = ctxprof_store_guid("f"), hash = 9;
	const struct ctxprof_store_function *shapes;
	struct ctxprof_store_reader *reader;
	size_t count;

	OK(add(ordinary, NULL));
	reader = read_all();
	OK(ctxprof_store_lookup(reader, guid, NULL, &shapes, &count, &err));
	cr_assert_eq(count, 2);
	cr_assert_eq(ctxprof_store_lookup(reader, guid, &hash, &shapes, &count,
					  &err),
		     CTXPROF_MISMATCH);
	cr_assert_eq(
		ctxprof_store_lookup(reader, 1, &hash, &shapes, &count, &err),
		CTXPROF_NOT_FOUND);
	ctxprof_store_reader_close(reader);
}

Test(library, a_reader_keeps_its_state_and_a_key_counts_once)
{
	const struct ctxprof_store_add_options options = {
		.size = sizeof(options), .key = "job 1", .weight = 3
	};
	struct ctxprof_store_reader *before, *after;
	bool merged = true;

	OK(add(ordinary, NULL));
	before = read_all();
	OK(add(ordinary, &options));
	OK(ctxprof_store_add(store, ordinary, strlen(ordinary), &options,
			     &merged, &err));
	cr_assert_not(merged);
	after = read_all();
	cr_assert_eq(first_counter(before), 10);
	cr_assert_eq(first_counter(after), 40);
	ctxprof_store_reader_close(before);
	ctxprof_store_reader_close(after);
}

Test(library, refuses_what_it_cannot_add_or_sum)
{
	const struct ctxprof_store_selector selector = {
		.size = sizeof(selector), .kind = "ir"
	};
	struct ctxprof_store_reader *reader = NULL;

	cr_assert_geq(add("no profile", NULL), CTXPROF_CORRUPT);
	cr_assert_eq(add(ordinary, &(struct ctxprof_store_add_options){ 0 }),
		     CTXPROF_USAGE);
	cr_assert_eq(ctxprof_store_reader_open(&reader, store, NULL, &err),
		     CTXPROF_NOT_FOUND);
	OK(add(ordinary, NULL));
	OK(add(contextual, NULL));
	cr_assert_eq(ctxprof_store_reader_open(&reader, store, NULL, &err),
		     CTXPROF_AMBIGUOUS);
	OK(ctxprof_store_reader_open(&reader, store, &selector, &err));
	cr_assert_eq(first_counter(reader), 10);
	ctxprof_store_reader_close(reader);
}

static bool spell_function(void *text,
			   const struct ctxprof_store_function *function)
{
	sprintf(strchr(text, '\0'), "%d=%d ", (int)function->guid,
		(int)*function->counters);
	return true;
}

static bool spell_context(void *text,
			  const struct ctxprof_store_context *context)
{
	for (const struct ctxprof_store_context *at = context; at->caller;
	     at = at->caller)
		sprintf(strchr(text, '\0'), "%d@%u<",
			(int)at->caller->function.guid, at->callsite);
	return spell_function(text, &context->function);
}

Test(library, visits_functions_and_contexts)
{
	char functions[64] = "", all[64] = "", some[64] = "";
	struct ctxprof_store_reader *reader;
	const uint64_t guid = 3;

	OK(add(contextual, NULL));
	reader = read_all();
	OK(ctxprof_store_each_function(reader, spell_function, functions,
				       &err));
	OK(ctxprof_store_each_context(reader, NULL, spell_context, all, &err));
	OK(ctxprof_store_each_context(reader, &guid, spell_context, some,
				      &err));
	cr_assert_str_eq(functions, "1=2 2=3 3=9 ");
	cr_assert_str_eq(all, "1=2 1@0<2=3 2@0<1@0<3=4 1@1<3=5 ");
	cr_assert_str_eq(some, "2@0<1@0<3=4 1@1<3=5 ");
	ctxprof_store_reader_close(reader);
}
