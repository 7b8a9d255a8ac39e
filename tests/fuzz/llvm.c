/*
 * LLVM's raw, indexed and text profiles. What is read must be read alike a
 * second time, when its layout is known, and must survive an export.
 */
#include "store/format/format.h"
#include "store/format/llvm/export.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct file {
	char *data;
	size_t size;
};

static const struct ctxprof_llvm_options newest = {
	.release = CTXPROF_LLVM_NEWEST
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_annex(const struct ctxprof_annex *annex)
{
	struct ctxprof_buffer bytes = { 0 };
	struct ctxprof_annex *copy = NULL;
	struct ctxprof_error err;

	ctxprof_annex_encode(annex, &bytes);
	require(!ctxprof_annex_decode(&copy, ctxprof_buffer_bytes(&bytes),
				      &err));
	ctxprof_annex_free(copy);
	ctxprof_buffer_release(&bytes);
}

/* Gives the indexed form of an ordinary profile, and nothing for the rest. */
static struct file convert(struct ctxprof_reader *reader, const void *data,
			   size_t size)
{
	struct ctxprof_profile profile = { 0 };
	struct ctxprof_contents contents;
	struct ctxprof_error err;
	struct file file = { 0 };
	FILE *out;

	if (ctxprof_reader_read(reader, (struct ctxprof_bytes){ data, size },
				&contents, &err) ||
	    strncmp(contents.format, "prof", 4) != 0)
		return file;
	profile.series = contents.profiles[0]->series;
	require(!ctxprof_profile_merge(&profile, contents.profiles[0], 1,
				       &err));
	require(!ctxprof_profile_sort(&profile, &err));
	check_annex(profile.annex);
	out = fopen("/dev/null", "w");
	require(out);
	ctxprof_proftext_write(&profile, &newest, out, &err);
	ctxprof_profdata_write(&profile, &(struct ctxprof_llvm_options){ 0 },
			       out, &err);
	fclose(out);
	out = open_memstream(&file.data, &file.size);
	require(out && !ctxprof_profdata_write(&profile, &newest, out, &err));
	fclose(out);
	ctxprof_profile_release(&profile);
	return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ctxprof_reader *reader = ctxprof_reader_new();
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
	ctxprof_reader_free(reader);
	return 0;
}
