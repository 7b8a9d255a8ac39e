#include "store/db/counts.h"

#include "store/db/frame.h"
#include "store/db/runs.h"

#include <stdlib.h>
#include <sys/param.h>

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

/* Some frames of a blob, in memory. */
struct frames {
	struct db_records *records;
	struct db_key key;
	uint32_t first, end;
	struct buffer offsets, bytes;
};

static uint32_t offset_of(const struct frames *frames, uint32_t number)
{
	return load32(frames->offsets.data +
		      sizeof(uint32_t) * (number - frames->first));
}

/* Lowers `end` to the frames that the blob has. */
static enum ctxprof_status load_frames(struct frames *frames,
				       struct ctxprof_error *err)
{
	struct buffer *offsets = &frames->offsets;
	const size_t word = sizeof(uint32_t);
	uint32_t count, start;

	TRY(db_blob_read(frames->records, &frames->key, 0, word, offsets, err));
	db_value_copy(buffer_bytes(offsets), &count, sizeof(count));
	frames->end = MIN(frames->end, le32toh(count));
	if (frames->first >= frames->end)
		return CTXPROF_OK;
	buffer_clear(offsets);
	TRY(db_blob_read(
		frames->records, &frames->key, word * (1 + frames->first),
		word * (1 + frames->end - frames->first), offsets, err));
	for (uint32_t i = frames->first; i < frames->end; i++)
		if (offset_of(frames, i) > offset_of(frames, i + 1))
			return db_record_decoded(frames->records, &frames->key,
						 CTXPROF_DAMAGED, err);
	start = offset_of(frames, frames->first);
	return db_blob_read(frames->records, &frames->key, start,
			    offset_of(frames, frames->end) - start,
			    &frames->bytes, err);
}

static void release_frames(struct frames *frames)
{
	buffer_release(&frames->offsets);
	buffer_release(&frames->bytes);
}

static struct bytes frame_at(const struct frames *frames, uint32_t number)
{
	const uint32_t size = number < frames->end
				      ? offset_of(frames, number + 1) -
						offset_of(frames, number)
				      : 0;

	return size ? (struct bytes){ frames->bytes.data +
					      offset_of(frames, number) -
					      offset_of(frames, frames->first),
				      size }
		    : (struct bytes){ 0 };
}

static enum ctxprof_status add_frame(const struct frames *frames,
				     uint32_t number,
				     struct db_chunk_range range, double share,
				     struct db_vector *vector,
				     struct ctxprof_error *err)
{
	const struct bytes frame = frame_at(frames, number);
	struct db_records *records = frames->records;

	if (!frame.size)
		return CTXPROF_OK;
	return db_record_decoded(records, &frames->key,
				 db_frame_add(&records->codec, frame, number,
					      range, share, vector),
				 err);
}

static enum ctxprof_status
read_compressed(struct db_records *records, struct db_sum_id id,
		struct db_chunk_range range, double share,
		struct db_vector *vector, struct ctxprof_error *err)
{
	struct frames frames = {
		.records = records,
		.key = db_sum_key(DB_TABLE_COUNTS, id),
		.first = range.first / DB_FRAME_CHUNKS,
		.end = (range.end - 1) / DB_FRAME_CHUNKS + 1,
	};
	enum ctxprof_status status = load_frames(&frames, err);

	for (uint32_t i = frames.first; !status && i < frames.end; i++)
		status = add_frame(&frames, i, range, share, vector, err);
	release_frames(&frames);
	return status;
}

enum ctxprof_status db_counts_read(struct db_records *records,
				   struct db_counts counts,
				   struct db_chunk_range range, double share,
				   struct db_vector *vector,
				   struct ctxprof_error *err)
{
	if (counts.form == DB_FORM_NONE)
		return CTXPROF_OK;
	return (counts.form == DB_FORM_PACKED ? read_packed : read_compressed)(
		records, counts.id, range, share, vector, err);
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

/* A compressed sum that is being written anew. */
struct rewrite {
	struct frames old;
	struct db_vector *added;
	struct db_vector both; /* one frame at a time */
	struct buffer blob;
};

static bool join_chunk(struct db_vector *both, uint32_t number,
		       struct db_chunk *added)
{
	struct db_chunk *chunk = db_vector_intern(both, number);

	if (!chunk)
		return false;
	for (size_t i = 0; i < DB_CHUNK_WORDS; i++) {
		added->gained[i] &= ~chunk->stored[i];
		chunk->stored[i] |= added->stored[i];
	}
	both->saturated |=
		counts_add(chunk->cells, added->cells, DB_CHUNK_CELLS);
	return true;
}

static enum ctxprof_status rewrite_frame(struct rewrite *job, uint32_t number,
					 struct ctxprof_error *err)
{
	const struct db_chunk_range range = { number * DB_FRAME_CHUNKS,
					      (number + 1) * DB_FRAME_CHUNKS };
	const struct bytes old = frame_at(&job->old, number);
	bool changes = false;

	for (uint32_t i = range.first; i < range.end; i++) {
		struct db_chunk *chunk = db_vector_chunk(job->added, i);

		if (!chunk)
			continue;
		memcpy(chunk->gained, chunk->contexts, sizeof(chunk->gained));
		if (!changes)
			TRY(add_frame(&job->old, number, range, 1, &job->both,
				      err));
		changes = true;
		if (old.size && !join_chunk(&job->both, i, chunk))
			return fail_nomem(err);
	}
	if (changes)
		db_frame_compress(&job->old.records->codec,
				  old.size ? &job->both : job->added, number,
				  &job->blob);
	else
		buffer_put(&job->blob, old.data, old.size);
	db_vector_drop(&job->both, range);
	return CTXPROF_OK;
}

static enum ctxprof_status rewrite(struct rewrite *job,
				   struct ctxprof_error *err)
{
	const uint32_t count =
		MAX(job->old.end, (uint32_t)howmany(job->added->chunks.count,
						    DB_FRAME_CHUNKS));
	struct buffer *blob = &job->blob;

	buffer_put32(blob, count);
	buffer_extend(blob, sizeof(uint32_t) * (count + 1));
	for (uint32_t i = 0; i <= count; i++) {
		if (blob->failed || blob->size > UINT32_MAX)
			return fail_nomem(err);
		store32(blob->data + sizeof(uint32_t) * (1 + i),
			(uint32_t)blob->size);
		if (i < count)
			TRY(rewrite_frame(job, i, err));
	}
	return db_blob_put(job->old.records, &job->old.key, buffer_bytes(blob),
			   err);
}

static enum ctxprof_status add_to_compressed(struct db_records *records,
					     struct db_sum_id id,
					     struct db_sum *sum,
					     struct db_vector *vector,
					     struct ctxprof_error *err)
{
	struct rewrite job = {
		.old = { .records = records,
			 .key = db_sum_key(DB_TABLE_COUNTS, id),
			 .end = sum->bytes ? UINT32_MAX : 0 },
		.added = vector,
	};
	enum ctxprof_status status =
		sum->bytes ? load_frames(&job.old, err) : CTXPROF_OK;

	status = status ?: rewrite(&job, err);
	sum->bytes = job.blob.size;
	sum->stats.saturated |= job.both.saturated;
	release_frames(&job.old);
	db_vector_release(&job.both);
	buffer_release(&job.blob);
	return status;
}

enum ctxprof_status db_counts_add(struct db_records *records, uint32_t series,
				  struct db_sum *sum, struct db_vector *vector,
				  struct ctxprof_error *err)
{
	ASSERT(sum->form != DB_FORM_NONE);
	sum->stats.saturated |= vector->saturated;
	return (sum->form == DB_FORM_PACKED ? add_to_packed
					    : add_to_compressed)(
		records, db_sum_id(series, sum->window), sum, vector, err);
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
