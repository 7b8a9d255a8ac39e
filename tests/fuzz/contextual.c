/* Whatever can be read as a contextual profile can be written and read back. */
#include "store/format/contextual.h"
#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "store/format/format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes CTXP or, without `fit`, a raw profile, and counts what comes back. */
static size_t contexts_after(struct format_reader *reader,
			     const struct tape *tape,
			     const struct format_fit *fit)
{
	struct format_contents contents;
	struct ctxprof_error err;
	size_t size, count = 0;
	char *bytes;
	FILE *out = open_memstream(&bytes, &size);

	if (!out ||
	    (fit ? ctxp_write(tape, fit, out, &err)
		 : ctxraw_write_tape(tape, false, out, &err)) ||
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
	struct tape tape = { .in_memory = true };
	struct format_contents contents;
	struct ctxprof_error err;

	if (!format_reader_read(reader, (struct bytes){ copy, size }, &contents,
				&err) &&
	    contents.count &&
	    (contents.profiles[0]->series.kind & KIND_CONTEXTUAL)) {
		tape.profile.series = contents.profiles[0]->series;
		tape.profile.window = contents.profiles[0]->window;
		if (!profile_merge(&tape.profile, contents.profiles[0], 1,
				   &err) &&
		    !tape_finish(&tape, true, &err) &&
		    !format_fit(&tape, &fit, &err) &&
		    contexts_after(reader, &tape, &fit) !=
			    contexts_after(reader, &tape, NULL))
			abort();
	}
	tape_release(&tape);
	format_fit_release(&fit);
	format_reader_free(reader);
	free(copy);
	return 0;
}
