/*
 * A profile that needs its binary. The input is the size of a symbol file in
 * 32 bits, that file, and then the profile; every build id finds that file.
 */
#include "store/format/instrprof/symfile.h"
#include "store/format/format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static enum ctxprof_status fetch(void *context, const char *build,
				 struct buffer *bytes,
				 struct ctxprof_error *err)
{
	const struct bytes *symfile = context;

	(void)build;
	(void)err;
	buffer_put(bytes, symfile->data, symfile->size);
	return CTXPROF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes symfile;
	struct symfile_set set = { .fetch = fetch, .context = &symfile };
	struct format_contents contents;
	struct format_reader *reader;
	struct profile sum = { 0 };
	struct ctxprof_error err;

	if (size < 4 || load32(data) > size - 4)
		return 0;
	symfile = (struct bytes){ data + 4, load32(data) };
	reader = format_reader_new();
	format_reader_options(reader)->symfiles = &set;
	for (int turn = 0; turn < 2; turn++)
		if (!format_reader_read(
			    reader,
			    (struct bytes){ symfile.data + symfile.size,
					    size - 4 - symfile.size },
			    &contents, &err) &&
		    contents.count &&
		    profile_merge(&sum, contents.profiles[0], 1, &err))
			abort();
	profile_release(&sum);
	format_reader_free(reader);
	symfile_set_release(&set);
	return 0;
}
