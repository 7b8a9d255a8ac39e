/* Questions as HTTP asks them: a verb, then lines of "option=value". */
#include "query/request.h"
#include "store/api/library.h"
#include "tests/unit/query/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *sink;

static const struct {
	const char *service, *build, *text;
} profiles[] = {
	{ "a", "v1",
	  "Contexts: [{Guid: 1, TotalRootEntryCount: 2, Counters: [2],\n"
	  "  Unhandled: [{Guid: 3, Counters: [1]}],\n"
	  "  Callsites: [[{Guid: 2, Counters: [3, 1]}, {Guid: 3, Counters: "
	  "[4]}]]}]\n" },
	{ "a", "v2", "FlatProfiles: [{Guid: 2, Counters: [7, 2]}]\n" },
	{ "b", "v1",
	  ":ir\n_ZN1a1fIiEEvT_\n7\n1\n9\n1\n0\n1\n1\na.c;g:4\n\na.c;"
	  "g\n8\n1\n4\n" },
};

static void fill_store(void)
{
	create_store();
	if (atexit(remove_store) || !(sink = fopen("/dev/null", "we")))
		abort();
	for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
		const struct ctxprof_store_add_options options = {
			.size = sizeof(options),
			.service = profiles[i].service,
			.build = profiles[i].build,
			.labels = "k=v",
		};

		if (add(profiles[i].text, &options))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	struct query_parameter parameters[8];
	struct query_reply reply;
	size_t count = 0;

	if (!text)
		return 0;
	if (!store)
		fill_store();
	strsep(&rest, "\n");
	for (; rest && *rest && count < 8; count++) {
		char *value = strsep(&rest, "\n");

		parameters[count].name = strsep(&value, "=");
		parameters[count].value = value;
	}
	query_request_run(store->db, &(struct cli_words){ 0 }, text, parameters,
			  count, sink, &reply, &err);
	free(text);
	return 0;
}
