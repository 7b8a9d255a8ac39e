#include "store/db/counts.h"

#include "store/db/compressed.h"
#include "store/db/runs.h"

static struct db_list chunk_list(struct db_records *records,
				 struct db_sum_id id)
{
	return (struct db_list){ records, db_sum_key(DB_TABLE_COUNTS, id),
				 .keys = 1, .columns = 1, .payloads = true };
}

static enum ctxprof_status open_chunk(const struct db_list *list,
				      const struct db_row *row, bool found,
				      struct db_packed *packed,
				      struct ctxprof_error *err)
{
	*packed = db_packed_empty;
	if (found && !db_packed_open(packed, row->payload))
		return db_record_decoded(list->records, &list->prefix,
					 CTXPROF_DAMAGED, err);
	return CTXPROF_OK;
}

enum ctxprof_status db_counts_chunk(struct db_records *records,
				    struct db_sum_id id, uint32_t number,
				    struct db_packed *packed,
				    struct ctxprof_error *err)
{
	const struct db_list list = chunk_list(records, id);
	struct db_row row = { .columns = { number } };
	bool found;

	TRY(db_list_get(&list, &row, &found, err));
	return open_chunk(&list, &row, found, packed, err);
}

static enum ctxprof_status add_packed(struct db_vector *vector, uint32_t number,
				      const struct db_packed *packed,
				      double share, struct ctxprof_error *err)
{
	struct db_chunk *chunk;

	if (packed->data == db_packed_empty.data)
		return CTXPROF_OK;
	chunk = db_vector_intern(vector, number);
	if (!chunk)
		return fail_nomem(err);
	vector->saturated |= db_chunk_add(chunk, packed, share);
	return CTXPROF_OK;
}

static enum ctxprof_status read_packed(struct db_records *records,
				       struct db_sum_id id,
				       struct db_chunk_range range,
				       double share, struct db_vector *vector,
				       struct ctxprof_error *err)
{
	struct db_list_scan scan;
	struct db_packed packed;

	if (range.end - range.first == 1) {
		TRY(db_counts_chunk(records, id, range.first, &packed, err));
		return add_packed(vector, range.first, &packed, share, err);
	}
	db_list_scan(&scan, chunk_list(records, id));
	scan.row.columns[0] = range.first;
	while (db_list_next(&scan, err) && scan.row.columns[0] < range.end) {
		TRY(open_chunk(&scan.list, &scan.row, true, &packed, err));
		TRY(add_packed(vector, scan.row.columns[0], &packed, share,
			       err));
	}
	return scan.status;
}

enum ctxprof_status db_counts_read(struct db_records *records,
				   struct db_counts counts,
				   struct db_chunk_range range, double share,
				   struct db_vector *vector,
				   struct ctxprof_error *err)
{
	const struct db_key key = db_sum_key(DB_TABLE_COUNTS, counts.id);

	if (counts.form == DB_FORM_NONE)
		return CTXPROF_OK;
	if (counts.form == DB_FORM_PACKED)
		return read_packed(records, counts.id, range, share, vector,
				   err);
	return db_compressed_read(records, &key, range, share, vector, err);
}

enum ctxprof_status db_vector_add_sum(struct db_vector *vector,
				      struct db_records *records,
				      uint32_t series, const struct db_sum *sum,
				      struct ctxprof_error *err)
{
	TRY(db_counts_read(records, db_own_counts(series, sum), DB_ALL_CHUNKS,
			   1, vector, err));
	return db_counts_read(records, db_open_counts(series, sum),
			      DB_ALL_CHUNKS, 1, vector, err);
}

static uint64_t stored_in(const struct db_packed *packed, size_t word)
{
	return db_word_at(db_packed_word(packed, word)).stored;
}

static enum ctxprof_status add_chunk(struct db_list_edit *edit, uint32_t number,
				     struct db_chunk *chunk, struct db_sum *sum,
				     struct ctxprof_error *err)
{
	struct db_row row = { .columns = { number } };
	uint8_t bytes[DB_PACKED_MAX];
	struct db_packed old;
	bool found;

	TRY(db_edit_take(edit, &row, &found, err));
	TRY(open_chunk(&edit->list, &row, found, &old, err));
	for (size_t i = 0; i < DB_CHUNK_WORDS; i++)
		chunk->gained[i] = chunk->contexts[i] & ~stored_in(&old, i);
	sum->bytes -= row.payload.size;
	row.payload =
		(struct bytes){ bytes,
				db_chunk_pack(chunk, &old, bytes, &sum->wide,
					      &sum->stats.saturated) };
	sum->bytes += row.payload.size;
	return db_edit_put(edit, &row, err);
}

static enum ctxprof_status add_to_packed(struct db_records *records,
					 struct db_sum_id id,
					 struct db_sum *sum,
					 struct db_vector *vector,
					 struct ctxprof_error *err)
{
	struct db_list_edit edit = { .list = chunk_list(records, id) };
	enum ctxprof_status status = CTXPROF_OK;

	for (uint32_t i = 0; !status && i < vector->chunks.count; i++)
		if (vector->chunks.items[i])
			status = add_chunk(&edit, i, vector->chunks.items[i],
					   sum, err);
	return db_edit_end(&edit, status, err);
}

enum ctxprof_status db_counts_add(struct db_records *records, uint32_t series,
				  struct db_sum *sum, struct db_vector *vector,
				  struct ctxprof_error *err)
{
	const struct db_sum_id id = db_sum_id(series, sum->window);
	const struct db_key key = db_sum_key(DB_TABLE_COUNTS, id);

	ASSERT(sum->form != DB_FORM_NONE);
	sum->stats.saturated |= vector->saturated;
	if (sum->form == DB_FORM_PACKED)
		return add_to_packed(records, id, sum, vector, err);
	return db_compressed_add(records, &key, vector, &sum->bytes,
				 &sum->stats.saturated, err);
}

enum ctxprof_status db_count_gained(struct db_records *records,
				    const struct db_vector *vector,
				    struct db_counts counts, uint64_t *count,
				    struct ctxprof_error *err)
{
	static const uint64_t none[DB_CHUNK_WORDS];

	ASSERT(counts.form != DB_FORM_COMPRESSED);
	for (uint32_t number = 0; number < vector->chunks.count; number++) {
		const struct db_chunk *chunk = vector->chunks.items[number];
		struct db_packed other = db_packed_empty;

		if (!chunk || !memcmp(chunk->gained, none, sizeof(none)))
			continue;
		if (counts.form)
			TRY(db_counts_chunk(records, counts.id, number, &other,
					    err));
		for (size_t i = 0; i < DB_CHUNK_WORDS; i++)
			*count += (uint64_t)__builtin_popcountll(
				chunk->gained[i] & ~stored_in(&other, i));
	}
	return CTXPROF_OK;
}

enum ctxprof_status db_counts_remove(struct db_records *records,
				     struct db_sum_id id,
				     struct ctxprof_error *err)
{
	const struct db_key key = db_sum_key(DB_TABLE_COUNTS, id);

	return db_records_remove(records, &key, err);
}
