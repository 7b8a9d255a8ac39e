#include "store/db/vector.h"

#include <stdlib.h>

void ctxprof_vector_release(struct ctxprof_vector *vector)
{
	ctxprof_array_each(chunk, &vector->chunks)
		free(*chunk);
	free((void *)vector->chunks.items);
	*vector = (struct ctxprof_vector){ 0 };
}

static struct ctxprof_chunk *new_chunk(struct ctxprof_vector *vector,
				       size_t number)
{
	while (vector->chunks.count <= number)
		if (!ctxprof_array_push(&vector->chunks, NULL))
			return NULL;
	vector->used++;
	vector->chunks.items[number] = calloc(1, sizeof(struct ctxprof_chunk));
	return vector->chunks.items[number];
}

static struct ctxprof_chunk *find_chunk(const struct ctxprof_vector *vector,
					size_t number)
{
	return number < vector->chunks.count ? vector->chunks.items[number]
					     : NULL;
}

/* How many of `count` cells from `first` on are in the chunk of the first. */
static uint32_t run_length(uint32_t first, uint32_t count)
{
	const uint32_t room = CTXPROF_CHUNK_CELLS - first % CTXPROF_CHUNK_CELLS;

	return count < room ? count : room;
}

bool ctxprof_vector_add(struct ctxprof_vector *vector, uint32_t first,
			const uint64_t *counts, uint32_t count, bool context)
{
	uint64_t mark = UINT64_C(1) << first % 64;

	for (uint32_t run; count; first += run, counts += run, count -= run) {
		const size_t number = first / CTXPROF_CHUNK_CELLS;
		const uint32_t offset = first % CTXPROF_CHUNK_CELLS;
		struct ctxprof_chunk *chunk =
			find_chunk(vector, number) ?: new_chunk(vector, number);

		if (!chunk)
			return false;
		run = run_length(first, count);
		chunk->stored[offset / 64] |= mark;
		chunk->contexts[offset / 64] |= context ? mark : 0;
		mark = 0;
		vector->saturated |=
			ctxprof_counts_add(chunk->cells + offset, counts, run);
	}
	return true;
}

void ctxprof_vector_read(const struct ctxprof_vector *vector, uint32_t first,
			 uint64_t *counts, uint32_t count)
{
	for (uint32_t run; count; first += run, counts += run, count -= run) {
		const struct ctxprof_chunk *chunk =
			find_chunk(vector, first / CTXPROF_CHUNK_CELLS);

		run = run_length(first, count);
		if (chunk)
			memcpy(counts,
			       chunk->cells + first % CTXPROF_CHUNK_CELLS,
			       run * sizeof(*counts));
		else
			memset(counts, 0, run * sizeof(*counts));
	}
}

static enum ctxprof_status check_packed(struct ctxprof_records *records,
					const struct ctxprof_key *key,
					struct ctxprof_bytes packed,
					struct ctxprof_error *err)
{
	if (packed.data && !ctxprof_chunk_is_valid(packed))
		return ctxprof_fail_damaged(err, records, key, "is malformed");
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_chunk_get(struct ctxprof_records *records,
				      const struct ctxprof_key *key,
				      struct ctxprof_bytes *packed,
				      struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_record_get(records, key, packed, err));
	return check_packed(records, key, *packed, err);
}

enum ctxprof_status ctxprof_vector_add_sum(struct ctxprof_vector *vector,
					   struct ctxprof_records *records,
					   struct ctxprof_sum_id id,
					   double share,
					   struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		records, ctxprof_sum_key(CTXPROF_TABLE_COUNTS, id));

	while (ctxprof_scan_next(&scan, err)) {
		const size_t number = ctxprof_key_last32(&scan.key);
		struct ctxprof_chunk *chunk =
			find_chunk(vector, number) ?: new_chunk(vector, number);

		if (!chunk)
			return ctxprof_fail_nomem(err);
		CTXPROF_TRY(check_packed(records, &scan.key, scan.value, err));
		vector->saturated |=
			ctxprof_chunk_add(chunk, scan.value.data, share);
	}
	return scan.status;
}

static enum ctxprof_status save_chunk(const struct ctxprof_chunk *chunk,
				      struct ctxprof_records *records,
				      const struct ctxprof_key *key, bool fresh,
				      struct ctxprof_sum *sum,
				      struct ctxprof_error *err)
{
	uint8_t packed[CTXPROF_PACKED_MAX];
	struct ctxprof_bytes old = { 0 };
	struct ctxprof_chunk both;
	size_t size;

	if (!fresh)
		CTXPROF_TRY(ctxprof_chunk_get(records, key, &old, err));
	if (old.data) {
		both = *chunk;
		chunk = &both;
		sum->stats.saturated |= ctxprof_chunk_add(&both, old.data, 1);
	}
	size = ctxprof_chunk_pack(chunk, packed);
	if (old.data) {
		if (old.size == size && !memcmp(old.data, packed, size))
			return CTXPROF_OK;
		sum->contexts -= ctxprof_chunk_contexts(old.data);
	}
	sum->contexts += ctxprof_chunk_contexts(packed);
	sum->bytes += size - old.size;
	return ctxprof_record_put(records, key, packed, size, err);
}

enum ctxprof_status ctxprof_vector_save(const struct ctxprof_vector *vector,
					struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_sum *sum,
					struct ctxprof_error *err)
{
	const struct ctxprof_key prefix = ctxprof_sum_key(
		CTXPROF_TABLE_COUNTS, ctxprof_sum_id(series, sum->window));
	const bool fresh = !sum->bytes;

	sum->stats.saturated |= vector->saturated;
	for (uint32_t number = 0; number < vector->chunks.count; number++) {
		struct ctxprof_key key;

		if (!vector->chunks.items[number])
			continue;
		key = ctxprof_key_and32(prefix, number);
		CTXPROF_TRY(save_chunk(vector->chunks.items[number], records,
				       &key, fresh, sum, err));
	}
	return CTXPROF_OK;
}
