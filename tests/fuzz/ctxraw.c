/*
 * The raw decoder behind its checksum: the input is given its true size and
 * sum. What decodes is put in canonical order, which a second round must not
 * change.
 */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "runtime/raw/sum.h"
#include "tests/fuzz/heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(uint8_t **file, size_t *size,
		    const struct ctxprof_raw_memory *memory,
		    struct ctxprof_raw_error *error)
{
	static ZSTD_DCtx *zstd;
	struct ctxprof_raw_sum sum = { .memory = memory };
	struct ctxprof_raw_profile profile;

	zstd = zstd ?: ZSTD_createDCtx();
	error->status = CTXPROF_RAW_NOMEM;
	if (ctxprof_raw_load(&profile, *file, *size, memory, zstd, error) ||
	    !ctxprof_raw_sum_add(&sum, &profile) ||
	    !ctxprof_raw_sum_finish(&profile, &sum) ||
	    !(*file = ctxprof_raw_allocate(
		      memory, ctxprof_raw_encode_bound(&profile), 1)))
		return false;
	*size = ctxprof_raw_encode(*file, &profile, NULL);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct heap heap = { 0 };
	const struct ctxprof_raw_memory memory = { heap_allocate, &heap };
	uint8_t *file = heap_allocate(&heap, size), *again;
	struct ctxprof_raw_error error;
	uint64_t word = size;
	size_t again_size;

	if (!file || size < sizeof(struct raw_header))
		goto done;
	memcpy(file, data, size);
	memcpy(file + offsetof(struct raw_header, size), &word, sizeof(word));
	word = ctxprof_raw_checksum(file, size - sizeof(word));
	memcpy(file + size - sizeof(word), &word, sizeof(word));
	if (!rewrite(&file, &size, &memory, &error))
		goto done;

	again = file;
	again_size = size;
	if (rewrite(&again, &again_size, &memory, &error)
		    ? again_size != size || memcmp(again, file, size)
		    : error.status != CTXPROF_RAW_NOMEM)
		abort();
done:
	heap_release(&heap);
	return 0;
}
