/* Whatever can be read as a contextual profile can be written and read back. */
#include "store/format/contextual.h"
#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "store/format/format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes CTXP or, without `fit`, a raw profile, and counts what comes back. */
static size_t contexts_after(struct ctxprof_reader *reader,
			     const struct ctxprof_profile *profile,
			     const struct ctxprof_fit *fit)
{
	struct ctxprof_contents contents;
	struct ctxprof_error err;
	size_t size, count = 0;
	char *bytes;
	FILE *out = open_memstream(&bytes, &size);

	if (!out ||
	    (fit ? ctxprof_ctxp_write(profile, fit, out, &err)
		 : ctxprof_ctxraw_write(profile, false, out, &err)) ||
	    fclose(out) ||
	    ctxprof_reader_read(
		    reader, (struct ctxprof_bytes){ (uint8_t *)bytes, size },
		    &contents, &err))
		abort();
	ctxprof_array_each(node, &contents.profiles[0]->nodes)
		count += ctxprof_node_is_context(node);
	free(bytes);
	return count;
}

/* A copy in which a raw profile has the right size and checksum. */
static uint8_t *repair(const uint8_t *data, size_t size)
{
	const size_t end = size - RAW_CHECKSUM_SIZE;
	uint8_t *copy = malloc(size ?: 1);

	if (!copy)
		abort();
	memcpy(copy, data, size);
	if (size > sizeof(struct raw_header) &&
	    !memcmp(data, RAW_MAGIC, RAW_MAGIC_SIZE)) {
		ctxprof_store64(copy + offsetof(struct raw_header, size), size);
		ctxprof_store64(copy + end, ctxprof_raw_checksum(copy, end));
	}
	return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = repair(data, size);
	struct ctxprof_reader *reader = ctxprof_reader_new();
	struct ctxprof_fit fit = { .totals = size % 2 };
	struct ctxprof_profile profile = { 0 };
	struct ctxprof_contents contents;
	struct ctxprof_error err;

	if (!ctxprof_reader_read(reader, (struct ctxprof_bytes){ copy, size },
				 &contents, &err) &&
	    contents.count &&
	    (contents.profiles[0]->series.kind & CTXPROF_KIND_CONTEXTUAL)) {
		profile.series = contents.profiles[0]->series;
		profile.window = contents.profiles[0]->window;
		if (!ctxprof_profile_merge(&profile, contents.profiles[0], 1,
					   &err) &&
		    !ctxprof_profile_sort(&profile, &err) &&
		    !ctxprof_profile_fit(&profile, &fit, &err) &&
		    contexts_after(reader, &profile, &fit) !=
			    contexts_after(reader, &profile, NULL))
			abort();
	}
	ctxprof_profile_release(&profile);
	ctxprof_reader_free(reader);
	free(copy);
	return 0;
}
