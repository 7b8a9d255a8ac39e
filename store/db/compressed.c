#include "store/db/compressed.h"

#include "store/db/frame.h"

#include <sys/param.h>

/* Some frames of a blob, in memory. */
struct loaded_frames {
	struct db_records *records;
	const struct db_key *key;
	uint32_t first, end;
	struct buffer offsets, bytes;
};

/* A blob that is being written anew. */
struct blob_rewrite {
	struct loaded_frames old;
	struct db_vector *added;
	struct db_vector both; /* one frame at a time */
	struct buffer blob;
};

static uint32_t word_at(const struct buffer *words, size_t index)
{
	return words->data ? load32(words->data + sizeof(uint32_t) * index) : 0;
}

static uint32_t offset_of(const struct loaded_frames *frames, uint32_t number)
{
	return word_at(&frames->offsets, number - frames->first);
}

/* Lowers `end` to the frames that the blob has. */
static enum ctxprof_status load_frames(struct loaded_frames *frames,
				       struct ctxprof_error *err)
{
	struct db_records *records = frames->records;
	const struct db_key *key = frames->key;
	struct buffer *offsets = &frames->offsets;
	const size_t word = sizeof(uint32_t);
	uint32_t start;

	TRY(db_blob_read(records, key, 0, word, offsets, err));
	frames->end = MIN(frames->end, word_at(offsets, 0));
	if (frames->first >= frames->end)
		return CTXPROF_OK;
	buffer_clear(offsets);
	TRY(db_blob_read(records, key, word * (1 + frames->first),
			 word * (1 + frames->end - frames->first), offsets,
			 err));
	for (uint32_t i = frames->first; i < frames->end; i++)
		if (offset_of(frames, i) > offset_of(frames, i + 1))
			return db_record_decoded(records, key, CTXPROF_DAMAGED,
						 err);
	start = offset_of(frames, frames->first);
	return db_blob_read(records, key, start,
			    offset_of(frames, frames->end) - start,
			    &frames->bytes, err);
}

static void release_frames(struct loaded_frames *frames)
{
	buffer_release(&frames->offsets);
	buffer_release(&frames->bytes);
}

static struct bytes frame_at(const struct loaded_frames *frames,
			     uint32_t number)
{
	uint32_t start;

	if (number >= frames->end || !frames->bytes.data)
		return (struct bytes){ 0 };
	start = offset_of(frames, number);
	return (struct bytes){ frames->bytes.data + start -
				       offset_of(frames, frames->first),
			       offset_of(frames, number + 1) - start };
}

static enum ctxprof_status add_frame(const struct loaded_frames *frames,
				     uint32_t number,
				     struct db_chunk_range range, double share,
				     struct db_vector *vector,
				     struct ctxprof_error *err)
{
	const struct bytes frame = frame_at(frames, number);
	struct db_records *records = frames->records;

	if (!frame.size)
		return CTXPROF_OK;
	return db_record_decoded(records, frames->key,
				 db_frame_add(&records->codec, frame, number,
					      range, share, vector),
				 err);
}

enum ctxprof_status db_compressed_read(struct db_records *records,
				       const struct db_key *key,
				       struct db_chunk_range range,
				       double share, struct db_vector *vector,
				       struct ctxprof_error *err)
{
	struct loaded_frames frames = {
		.records = records,
		.key = key,
		.first = range.first / DB_FRAME_CHUNKS,
		.end = (range.end - 1) / DB_FRAME_CHUNKS + 1,
	};
	enum ctxprof_status status = load_frames(&frames, err);

	for (uint32_t i = frames.first; !status && i < frames.end; i++)
		status = add_frame(&frames, i, range, share, vector, err);
	release_frames(&frames);
	return status;
}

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

static enum ctxprof_status rewrite_frame(struct blob_rewrite *job,
					 uint32_t number,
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

static enum ctxprof_status rewrite(struct blob_rewrite *job,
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
	return db_blob_put(job->old.records, job->old.key, buffer_bytes(blob),
			   err);
}

enum ctxprof_status db_compressed_add(struct db_records *records,
				      const struct db_key *key,
				      struct db_vector *vector, uint64_t *size,
				      bool *saturated,
				      struct ctxprof_error *err)
{
	struct blob_rewrite job = {
		.old = { records, key, .end = *size ? UINT32_MAX : 0 },
		.added = vector,
	};
	enum ctxprof_status status =
		*size ? load_frames(&job.old, err) : CTXPROF_OK;

	status = status ?: rewrite(&job, err);
	*size = job.blob.size;
	*saturated |= job.both.saturated;
	release_frames(&job.old);
	db_vector_release(&job.both);
	buffer_release(&job.blob);
	return status;
}
