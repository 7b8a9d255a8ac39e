/*
 * The raw decoder behind its checksum: the input is given its true size and
 * sum. What decodes is put in canonical order, which a second round must not
 * change.
 */
#include <stdlib.h>
#include <string.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "runtime/raw/sum.h"
#include "tests/fuzz/heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(uint8_t **file, size_t *size,
		    const struct raw_memory *memory, struct raw_error *error)
{
	static struct raw_codec *codec;
	struct raw_sum sum = { .memory = memory };
	struct raw_profile profile;

	codec = codec ?: raw_codec_new();
	error->status = RAW_NOMEM;
	if (raw_load(&profile, *file, *size, memory, codec, error) ||
	    !raw_sum_add(&sum, &profile) || !raw_sum_finish(&profile, &sum) ||
	    !(*file = raw_allocate(memory, raw_encode_bound(&profile), 1)))
		return false;
	*size = raw_encode(*file, &profile, NULL);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap heap = { 0 };
	const struct raw_memory memory = { heap_allocate, &heap };
	uint8_t *file = heap_allocate(&heap, size), *again;
	struct raw_error error;
	uint64_t word = size;
	size_t again_size;

	if (!file || size < sizeof(struct raw_file_header))
		goto done;
	memcpy(file, data, size);
	memcpy(file + offsetof(struct raw_file_header, size), &word,
	       sizeof(word));
	word = raw_checksum(file, size - sizeof(word));
	memcpy(file + size - sizeof(word), &word, sizeof(word));
	if (!rewrite(&file, &size, &memory, &error))
		goto done;

	again = file;
	again_size = size;
	if (rewrite(&again, &again_size, &memory, &error)
		    ? again_size != size || memcmp(again, file, size)
		    : error.status != RAW_NOMEM)
		abort();
done:
	heap_release(&heap);
	return 0;
}
