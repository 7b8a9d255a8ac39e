/* The file of new names and of mangling rules that --remap takes. */
#include "query/remap.h"
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/remap.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void rename_some(const struct query_remap *remap)
{
	static const char *const names[] = { "f", "g", "a.c;h", "_ZN1a1fEPi" };
	const struct span today = span_of("_ZN1b1fEPl");
	struct names symbols = { 0 }, renames = { 0 };
	struct profile profile = { 0 };
	struct ctxprof_error err;

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const struct span name = span_of(names[i]);

		require(names_set(&profile.names, guid_of(name), name));
		require(!instrprof_add_function(&profile, guid_of(name), 1, 1,
						&err));
		profile.cells.items[i] = 1;
	}
	require(names_set(&symbols, guid_of(today), today));
	require(query_remap_match(remap, &profile.names, &symbols, &renames));
	require(!instrprof_rename(&profile, &renames, &err));
	require(!instrprof_rename(&profile, &remap->renames, &err));

	/* No count is lost, and no function is left without its name. */
	require(counts_sum(profile.cells.items, profile.cells.count) ==
		ARRAY_LENGTH(names));
	array_each(function, &profile.functions)
		require(names_get(&profile.names, function->guid).text);
	names_release(&symbols);
	names_release(&renames);
	profile_release(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("remap", 0);
	struct query_remap remap = { 0 };
	struct ctxprof_error err;
	char path[32];

	require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!query_remap_load(&remap, path, &err))
		rename_some(&remap);
	query_remap_release(&remap);
	close(fd);
	return 0;
}
