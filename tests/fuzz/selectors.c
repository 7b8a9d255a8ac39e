/* Questions as HTTP asks them: a verb, then lines of "option=value". */
#include "query/request.h"
#include "store/api/library.h"

#include <ftw.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/ctxprof-fuzz-XXXXXX";
static struct ctxprof_store *store;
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

static int remove_entry(const char *path, const struct stat *info, int type,
			struct FTW *place)
{
	(void)info, (void)type, (void)place;
	return remove(path);
}

static void remove_store(void)
{
	ctxprof_store_close(store);
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void create_store(void)
{
	struct ctxprof_error err;

	if (!(sink = fopen("/dev/null", "we")) || !mkdtemp(folder) ||
	    atexit(remove_store) ||
	    ctxprof_store_open(&store, folder, CTXPROF_STORE_CREATE, &err))
		abort();
	for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
		const struct ctxprof_store_add_options options = {
			.size = sizeof(options),
			.service = profiles[i].service,
			.build = profiles[i].build,
			.labels = "k=v",
		};

		if (ctxprof_store_add(store, profiles[i].text,
				      strlen(profiles[i].text), &options, NULL,
				      &err))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	struct ctxprof_parameter parameters[8];
	struct ctxprof_reply reply;
	struct ctxprof_error err;
	size_t count = 0;

	if (!text)
		return 0;
	if (!store)
		create_store();
	strsep(&rest, "\n");
	for (; rest && *rest && count < 8; count++) {
		char *value = strsep(&rest, "\n");

		parameters[count].name = strsep(&value, "=");
		parameters[count].value = value;
	}
	ctxprof_request_run(store->db, text, parameters, count, sink, &reply,
			    &err);
	free(text);
	return 0;
}
