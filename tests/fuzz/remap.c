/* The file of old and new names that an export takes. */
#include "store/format/llvm/build.h"
#include "store/format/llvm/export.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "f", "g", "a.c;h" };
	struct ctxprof_profile profile = { 0 };
	struct ctxprof_error err;

	for (size_t i = 0; i < CTXPROF_LENGTH(names); i++) {
		const struct ctxprof_span name = ctxprof_span_of(names[i]);

		if (!ctxprof_names_set(&profile.names, ctxprof_guid(name),
				       name) ||
		    ctxprof_llvm_add_function(&profile, ctxprof_guid(name), 1,
					      1, &err))
			abort();
		profile.cells.items[i] = 1;
	}
	ctxprof_profile_remap(&profile, (struct ctxprof_bytes){ data, size },
			      &err);

	/* No count is lost, and no function is left without its name. */
	if (ctxprof_counts_sum(profile.cells.items, profile.cells.count) !=
	    CTXPROF_LENGTH(names))
		abort();
	ctxprof_array_each(function, &profile.functions)
		if (!ctxprof_names_get(&profile.names, function->guid).text)
			abort();
	ctxprof_profile_release(&profile);
	return 0;
}
