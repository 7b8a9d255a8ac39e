/* The file of old and new names that an export takes. */
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/export.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "f", "g", "a.c;h" };
	struct profile profile = { 0 };
	struct ctxprof_error err;

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const struct span name = span_of(names[i]);

		if (!names_set(&profile.names, guid_of(name), name) ||
		    instrprof_add_function(&profile, guid_of(name), 1, 1, &err))
			abort();
		profile.cells.items[i] = 1;
	}
	instrprof_remap(&profile, (struct bytes){ data, size }, &err);

	/* No count is lost, and no function is left without its name. */
	if (counts_sum(profile.cells.items, profile.cells.count) !=
	    ARRAY_LENGTH(names))
		abort();
	array_each(function, &profile.functions)
		if (!names_get(&profile.names, function->guid).text)
			abort();
	profile_release(&profile);
	return 0;
}
