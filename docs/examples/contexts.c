/*
 * Add any profiles given, then print a function's total and its contexts.
 *
 *	cc contexts.c $(pkg-config --cflags --libs ctxprof-store) -o contexts
 *	./contexts ctxprof.db parse [PROFILE...]
 */
#include <ctxprof-store.h>

#include <inttypes.h>
#include <stdio.h>

static bool print_context(void *reader,
			  const struct ctxprof_store_context *context)
{
	struct ctxprof_error err;
	const char *name;

	printf("  %" PRIu64, context->function.counters[0]);
	for (; context; context = context->caller) {
		const uint64_t guid = context->function.guid;

		if (ctxprof_store_name(reader, guid, &name, &err) || !name)
			printf(" 0x%016" PRIx64, guid);
		else
			printf(" %s", name);
		fputs(context->caller ? " <" : "\n", stdout);
	}
	return true;
}

static enum ctxprof_status show(struct ctxprof_store *store, const char *symbol,
				struct ctxprof_error *err)
{
	const uint64_t guid = ctxprof_store_guid(symbol);
	const struct ctxprof_store_function *shapes;
	struct ctxprof_store_reader *reader = NULL;
	enum ctxprof_status status;
	size_t count;

	status = ctxprof_store_reader_open(&reader, store, NULL, err);
	if (status)
		goto done;
	status = ctxprof_store_lookup(reader, guid, NULL, &shapes, &count, err);
	if (status)
		goto done;
	for (size_t i = 0; i < count; i++)
		printf("%s: %" PRIu64 " entries\n", symbol,
		       shapes[i].counters[0]);
	status = ctxprof_store_each_context(reader, &guid, print_context,
					    reader, err);
done:
	ctxprof_store_reader_close(reader);
	return status;
}

int main(int argc, char **argv)
{
	struct ctxprof_store *store = NULL;
	struct ctxprof_error err;
	enum ctxprof_status status;

	if (argc < 3) {
		fputs("usage: contexts STORE SYMBOL [PROFILE...]\n", stderr);
		return 2;
	}
	status = ctxprof_store_open(
		&store, argv[1],
		argc > 3 ? CTXPROF_STORE_CREATE : CTXPROF_STORE_READ, &err);
	for (int i = 3; !status && i < argc; i++)
		status = ctxprof_store_add_file(store, argv[i], NULL, NULL,
						&err);
	if (!status)
		status = show(store, argv[2], &err);
	if (status)
		fprintf(stderr, "contexts: %s\n", err.message);
	ctxprof_store_close(store);
	return status ? 1 : 0;
}
