/*
 * LLVM's raw, indexed and text profiles. What is read must be read alike a
 * second time, when its layout is known, and must survive an export.
 */
#include "store/format/format.h"
#include "store/format/instrprof/export.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct file {
	char *data;
	size_t size;
};

static const struct instrprof_options newest = { .release = LLVM_NEWEST };

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_metadata(const struct metadata *metadata)
{
	struct buffer bytes = { 0 };
	struct metadata *copy = NULL;
	struct ctxprof_error err;

	metadata_encode(metadata, &bytes);
	require(!metadata_decode(&copy, buffer_bytes(&bytes), &err));
	metadata_free(copy);
	buffer_release(&bytes);
}

/* Gives the indexed form of an ordinary profile, and nothing for the rest. */
static struct file convert(struct format_reader *reader, const void *data,
			   size_t size)
{
	struct profile profile = { 0 };
	struct format_contents contents;
	struct ctxprof_error err;
	struct file file = { 0 };
	FILE *out;

	if (format_reader_read(reader, (struct bytes){ data, size }, &contents,
			       &err) ||
	    strncmp(contents.format, "prof", 4) != 0)
		return file;
	profile.series = contents.profiles[0]->series;
	require(!profile_merge(&profile, contents.profiles[0], 1, &err));
	require(!profile_sort(&profile, &err));
	check_metadata(profile.metadata);
	out = fopen("/dev/null", "w");
	require(out);
	proftext_write(&profile, &newest, out, &err);
	profdata_write(&profile, &(struct instrprof_options){ 0 }, out, &err);
	fclose(out);
	out = open_memstream(&file.data, &file.size);
	require(out && !profdata_write(&profile, &newest, out, &err));
	fclose(out);
	profile_release(&profile);
	return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct format_reader *reader = format_reader_new();
	const struct file first = convert(reader, data, size);
	const struct file second = convert(reader, data, size);
	struct file again = { 0 };

	require(first.size == second.size);
	if (first.size) {
		require(!memcmp(first.data, second.data, first.size));
		again = convert(reader, first.data, first.size);
		require(again.size);
	}
	free(first.data);
	free(second.data);
	free(again.data);
	format_reader_free(reader);
	return 0;
}
