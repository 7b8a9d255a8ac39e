/* Whatever can be read as a contextual profile can be written and read back. */
#include "store/format/contextual.h"
#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "store/format/format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes CTXP or, without `fit`, a raw profile, and counts what comes back. */
static size_t contexts_after(struct format_reader *reader,
			     const struct profile *profile,
			     const struct format_fit *fit)
{
	struct format_contents contents;
	struct ctxprof_error err;
	size_t size, count = 0;
	char *bytes;
	FILE *out = open_memstream(&bytes, &size);

	if (!out ||
	    (fit ? ctxp_write(profile, fit, out, &err)
		 : ctxraw_write(profile, false, out, &err)) ||
	    fclose(out) ||
	    format_reader_read(reader, (struct bytes){ (uint8_t *)bytes, size },
			       &contents, &err))
		abort();
	array_each(node, &contents.profiles[0]->nodes)
		count += node_is_context(node);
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
	if (size > sizeof(struct raw_file_header) &&
	    !memcmp(data, RAW_MAGIC, RAW_MAGIC_SIZE)) {
		store64(copy + offsetof(struct raw_file_header, size), size);
		store64(copy + end, raw_checksum(copy, end));
	}
	return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *copy = repair(data, size);
	struct format_reader *reader = format_reader_new();
	struct format_fit fit = { .totals = size % 2 };
	struct profile profile = { 0 };
	struct format_contents contents;
	struct ctxprof_error err;

	if (!format_reader_read(reader, (struct bytes){ copy, size }, &contents,
				&err) &&
	    contents.count &&
	    (contents.profiles[0]->series.kind & KIND_CONTEXTUAL)) {
		profile.series = contents.profiles[0]->series;
		profile.window = contents.profiles[0]->window;
		if (!profile_merge(&profile, contents.profiles[0], 1, &err) &&
		    !profile_sort(&profile, &err) &&
		    !format_fit(&profile, &fit, &err) &&
		    contexts_after(reader, &profile, &fit) !=
			    contexts_after(reader, &profile, NULL))
			abort();
	}
	profile_release(&profile);
	format_reader_free(reader);
	free(copy);
	return 0;
}
