#include "store/db/vector.h"

#include <stdlib.h>

void db_vector_release(struct db_vector *vector)
{
	array_each(chunk, &vector->chunks)
		free(*chunk);
	free((void *)vector->chunks.items);
	*vector = (struct db_vector){ 0 };
}

static struct db_chunk *new_chunk(struct db_vector *vector, size_t number)
{
	while (vector->chunks.count <= number)
		if (!array_push(&vector->chunks, NULL))
			return NULL;
	vector->used++;
	vector->chunks.items[number] = calloc(1, sizeof(struct db_chunk));
	return vector->chunks.items[number];
}

static struct db_chunk *find_chunk(const struct db_vector *vector,
				   size_t number)
{
	return number < vector->chunks.count ? vector->chunks.items[number]
					     : NULL;
}

/* How many of `count` cells from `first` on are in the chunk of the first. */
static uint32_t run_length(uint32_t first, uint32_t count)
{
	const uint32_t room = DB_CHUNK_CELLS - first % DB_CHUNK_CELLS;

	return count < room ? count : room;
}

bool db_vector_add(struct db_vector *vector, uint32_t first,
		   const uint64_t *counts, uint32_t count, bool context)
{
	uint64_t mark = UINT64_C(1) << first % 64;

	for (uint32_t run; count; first += run, counts += run, count -= run) {
		const size_t number = first / DB_CHUNK_CELLS;
		const uint32_t offset = first % DB_CHUNK_CELLS;
		struct db_chunk *chunk =
			find_chunk(vector, number) ?: new_chunk(vector, number);

		if (!chunk)
			return false;
		run = run_length(first, count);
		chunk->stored[offset / 64] |= mark;
		chunk->contexts[offset / 64] |= context ? mark : 0;
		mark = 0;
		vector->saturated |=
			counts_add(chunk->cells + offset, counts, run);
	}
	return true;
}

void db_vector_read(const struct db_vector *vector, uint32_t first,
		    uint64_t *counts, uint32_t count)
{
	for (uint32_t run; count; first += run, counts += run, count -= run) {
		const struct db_chunk *chunk =
			find_chunk(vector, first / DB_CHUNK_CELLS);

		run = run_length(first, count);
		if (chunk)
			memcpy(counts, chunk->cells + first % DB_CHUNK_CELLS,
			       run * sizeof(*counts));
		else
			memset(counts, 0, run * sizeof(*counts));
	}
}

bool db_vector_covers(const struct db_vector *vector,
		      const struct db_vector *other)
{
	for (size_t number = 0; number < other->chunks.count; number++) {
		const struct db_chunk *ours = find_chunk(vector, number);
		const struct db_chunk *theirs = other->chunks.items[number];

		for (size_t i = 0; theirs && i < DB_CHUNK_CELLS; i++)
			if (theirs->cells[i] > (ours ? ours->cells[i] : 0))
				return false;
	}
	return true;
}

void db_vector_subtract(struct db_vector *vector, const struct db_vector *other)
{
	for (size_t number = 0; number < other->chunks.count; number++) {
		struct db_chunk *ours = find_chunk(vector, number);
		const struct db_chunk *theirs = other->chunks.items[number];

		for (size_t i = 0; ours && theirs && i < DB_CHUNK_CELLS; i++) {
			ASSERT(ours->cells[i] >= theirs->cells[i]);
			ours->cells[i] -= theirs->cells[i];
		}
	}
}

static enum ctxprof_status check_packed(struct db_records *records,
					const struct db_key *key,
					struct bytes packed,
					struct ctxprof_error *err)
{
	if (packed.data && !db_chunk_is_valid(packed))
		return db_fail_damaged(err, records, key, "is malformed");
	return CTXPROF_OK;
}

enum ctxprof_status db_chunk_get(struct db_records *records,
				 const struct db_key *key, struct bytes *packed,
				 struct ctxprof_error *err)
{
	TRY(db_record_get(records, key, packed, err));
	return check_packed(records, key, *packed, err);
}

enum ctxprof_status db_vector_add_sum(struct db_vector *vector,
				      struct db_records *records,
				      struct db_sum_id id, double share,
				      struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(records, db_sum_key(DB_TABLE_COUNTS, id));

	while (db_scan_next(&scan, err)) {
		const size_t number = db_key_last32(&scan.key);
		struct db_chunk *chunk =
			find_chunk(vector, number) ?: new_chunk(vector, number);

		if (!chunk)
			return fail_nomem(err);
		TRY(check_packed(records, &scan.key, scan.value, err));
		vector->saturated |=
			db_chunk_add(chunk, scan.value.data, share);
	}
	return scan.status;
}

static enum ctxprof_status save_chunk(const struct db_chunk *chunk,
				      struct db_records *records,
				      const struct db_key *key, bool fresh,
				      struct db_sum *sum,
				      struct ctxprof_error *err)
{
	uint8_t packed[DB_PACKED_MAX];
	struct bytes old = { 0 };
	struct db_chunk both;
	size_t size;

	if (!fresh)
		TRY(db_chunk_get(records, key, &old, err));
	if (old.data) {
		both = *chunk;
		chunk = &both;
		sum->stats.saturated |= db_chunk_add(&both, old.data, 1);
	}
	size = db_chunk_pack(chunk, packed);
	if (old.data) {
		if (old.size == size && !memcmp(old.data, packed, size))
			return CTXPROF_OK;
		sum->contexts -= db_chunk_contexts(old.data);
	}
	sum->contexts += db_chunk_contexts(packed);
	sum->bytes += size - old.size;
	return db_record_put(records, key, packed, size, err);
}

enum ctxprof_status db_vector_save(const struct db_vector *vector,
				   struct db_records *records, uint32_t series,
				   struct db_sum *sum,
				   struct ctxprof_error *err)
{
	const struct db_key prefix =
		db_sum_key(DB_TABLE_COUNTS, db_sum_id(series, sum->window));
	const bool fresh = !sum->bytes;

	sum->stats.saturated |= vector->saturated;
	for (uint32_t number = 0; number < vector->chunks.count; number++) {
		struct db_key key;

		if (!vector->chunks.items[number])
			continue;
		key = db_key_and32(prefix, number);
		TRY(save_chunk(vector->chunks.items[number], records, &key,
			       fresh, sum, err));
	}
	return CTXPROF_OK;
}
