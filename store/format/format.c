#include "store/format/format.h"

#include "base/file.h"
#include "base/quota.h"
#include "store/model/table.h"

#include <inttypes.h>
#include <stdlib.h>

/* What zstd keeps of its output, unless a frame asks for more. */
#define USUAL_WINDOW (128 << 20)

/* An input that unpacks to more is measured first, and then unpacked again. */
#define USUAL_SIZE ((size_t)32 << 20)

/* The least that is taken from a stream at a time. */
#define STEP ((size_t)1 << 20)

static const struct format *const formats[] = {
	&format_ctxraw,	  &format_ctxp, &format_profraw,  &format_memprof,
	&format_profdata, &format_yaml, &format_proftext,
};

struct format_reader {
	struct format_options options;
	void *states[ARRAY_LENGTH(formats)];
	ARRAY(struct profile *) contents;
	ARRAY(struct profile *) blanks;
	size_t blanks_used;
	struct format_stream stream;
	struct buffer unpacked;

	/* The input, once unpacked. */
	struct format_slice slice;
	size_t format;
};

struct format_reader *format_reader_new(void)
{
	return calloc(1, sizeof(struct format_reader));
}

static void free_blanks(struct format_reader *reader)
{
	array_each(blank, &reader->blanks) {
		profile_release(*blank);
		free(*blank);
	}
	reader->blanks.count = 0;
}

void format_reader_free(struct format_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
		if (reader->states[i] && formats[i]->free_state)
			formats[i]->free_state(reader->states[i]);
	free_blanks(reader);
	free((void *)reader->blanks.items);
	free((void *)reader->contents.items);
	format_stream_release(&reader->stream);
	buffer_release(&reader->unpacked);
	free(reader);
}

struct format_options *format_reader_options(struct format_reader *reader)
{
	return &reader->options;
}

struct format_slice *format_reader_slice(struct format_reader *reader)
{
	return &reader->slice;
}

bool format_reader_yield(struct format_reader *reader, struct profile *profile)
{
	return array_push(&reader->contents, profile);
}

struct profile *format_reader_blank(struct format_reader *reader)
{
	struct profile *profile;

	if (reader->blanks_used == reader->blanks.count) {
		profile = quota_charge(sizeof(*profile))
				  ? calloc(1, sizeof(*profile))
				  : NULL;
		if (!profile || !array_push(&reader->blanks, profile)) {
			free(profile);
			return NULL;
		}
	}
	profile = reader->blanks.items[reader->blanks_used++];
	profile_clear(profile);
	profile->stats.profiles = 1;
	if (reader->options.traces &&
	    !metadata_keep_traces(&profile->metadata, reader->options.traces))
		return NULL;
	return format_reader_yield(reader, profile) ? profile : NULL;
}

/* Reads the stream to its end, and keeps nothing. */
static enum ctxprof_status measure(struct format_reader *reader,
				   struct ctxprof_error *err)
{
	struct format_stream *stream = &reader->stream;

	do {
		buffer_clear(&reader->unpacked);
		TRY(format_stream_read(stream, &reader->unpacked, STEP, err));
		if (stream->size > USUAL_WINDOW &&
		    !quota_charge(reader->unpacked.size))
			return fail_nomem(err);
		if (stream->size > MAX_DECODED_SIZE)
			return fail(err, CTXPROF_LIMIT,
				    "unpacks to more than the limit of %" PRIu64
				    " MiB",
				    MAX_DECODED_SIZE >> 20);
	} while (reader->unpacked.size);
	return CTXPROF_OK;
}

/*
 * Fills `unpacked` with all of the input, or with the start of a roll-up that
 * is to be streamed. The size that a frame declares may be absent or untrue.
 */
static enum ctxprof_status unpack(struct format_reader *reader,
				  struct bytes bytes, struct open_file file,
				  struct ctxprof_error *err)
{
	struct format_stream *stream = &reader->stream;
	struct buffer *unpacked = &reader->unpacked;
	uint64_t size;

	buffer_clear(unpacked);
	TRY(format_stream_start(stream, bytes, file, err));
	TRY(format_stream_read(stream, unpacked, STEP, err));
	if (stream->size < STEP)
		return CTXPROF_OK;
	reader->slice.streamed = reader->options.slices &&
				 !format_is_zstd(buffer_bytes(unpacked)) &&
				 format_is_rollup(buffer_bytes(unpacked));
	if (reader->slice.streamed)
		return CTXPROF_OK;
	TRY(format_stream_read(stream, unpacked, USUAL_SIZE - STEP, err));
	if (stream->size < USUAL_SIZE)
		return CTXPROF_OK;
	TRY(measure(reader, err));
	size = stream->size;
	TRY(format_stream_start(stream, bytes, file, err));
	return format_stream_read(stream, unpacked, size, err);
}

/* The size is only what a header declares, so memory grows as the bytes come.
 */
enum ctxprof_status format_reader_fetch(struct format_reader *reader,
					uint64_t offset, size_t size,
					struct ctxprof_error *err)
{
	struct format_slice *slice = &reader->slice;
	struct buffer *unpacked = &reader->unpacked;
	const size_t passed = offset - slice->base;
	size_t before;

	if (unpacked->size - passed >= size)
		return CTXPROF_OK;
	unpacked->size -= passed;
	memmove(unpacked->data, unpacked->data + passed, unpacked->size);
	slice->base = offset;
	do {
		before = unpacked->size;
		TRY(format_stream_read(&reader->stream, unpacked, STEP, err));
	} while (unpacked->size < size && unpacked->size > before);
	slice->bytes = buffer_bytes(unpacked);
	return CTXPROF_OK;
}

/* llvm-profdata writes such a file from empty inputs, as of the front end. */
static void drop_blanks(struct format_reader *reader)
{
	size_t kept = 0;

	array_each(profile, &reader->contents)
		if (!profile_is_blank(*profile))
			reader->contents.items[kept++] = *profile;
	reader->contents.count = kept;
}

static enum ctxprof_status read_slice(struct format_reader *reader,
				      struct format_contents *contents,
				      struct ctxprof_error *err)
{
	const struct format *format = formats[reader->format];

	reader->contents.count = reader->blanks_used = 0;
	*contents = (struct format_contents){ .format = format->name };
	TRY(format->read(reader, &reader->states[reader->format],
			 reader->slice.bytes, err));
	if (!reader->options.blank_files)
		drop_blanks(reader);
	contents->profiles = reader->contents.items;
	contents->count = reader->contents.count;
	contents->size = reader->slice.base + reader->slice.bytes.size;
	contents->more = reader->slice.offset;
	return CTXPROF_OK;
}

/* Profiles that were reused would each grow to the size of the largest. */
enum ctxprof_status format_reader_next(struct format_reader *reader,
				       struct format_contents *contents,
				       struct ctxprof_error *err)
{
	const uint64_t window = format_stream_window(&reader->stream);

	free_blanks(reader);
	if (reader->slice.streamed && window > USUAL_WINDOW &&
	    !quota_charge(window - USUAL_WINDOW))
		return fail_nomem(err);
	return read_slice(reader, contents, err);
}

enum ctxprof_status format_reader_read(struct format_reader *reader,
				       struct bytes bytes,
				       struct format_contents *contents,
				       struct ctxprof_error *err)
{
	return format_reader_open(reader, bytes, (struct open_file){ 0 },
				  contents, err);
}

enum ctxprof_status format_reader_open(struct format_reader *reader,
				       struct bytes bytes,
				       struct open_file file,
				       struct format_contents *contents,
				       struct ctxprof_error *err)
{
	char start[17];

	*contents = (struct format_contents){ 0 };
	reader->slice = (struct format_slice){ 0 };
	if (file.size || format_is_zstd(bytes)) {
		TRY(unpack(reader, bytes, file, err));
		bytes = buffer_bytes(&reader->unpacked);
	}
	if (!bytes.size)
		return fail(err, CTXPROF_CORRUPT, "the file is empty");
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (!formats[i]->matches(bytes))
			continue;
		reader->slice.bytes = bytes;
		reader->format = i;
		return read_slice(reader, contents, err);
	}
	return fail(
		err, CTXPROF_UNSUPPORTED,
		"offset 0: expected a ctxraw, CTXP, YAML, profraw, profdata or "
		"proftext profile, found the bytes %s",
		format_hex(start, bytes.data, bytes.size < 8 ? bytes.size : 8));
}

static enum ctxprof_status add_kind(uint32_t *sum, uint32_t kind,
				    struct ctxprof_error *err)
{
	char first[KIND_TEXT], second[KIND_TEXT];

	if (kind_add(*sum, kind, sum))
		return CTXPROF_OK;
	return fail(err, CTXPROF_AMBIGUOUS,
		    "it holds %s and %s counters, which cannot be "
		    "added; put it in a store, and choose with --kind",
		    kind_format(first, *sum), kind_format(second, kind));
}

static enum ctxprof_status read_sum(struct profile *profile, const char *path,
				    bool mixed, struct ctxprof_error *err)
{
	struct format_reader *reader = format_reader_new();
	struct format_contents contents = { 0 };
	struct buffer file = { 0 };
	enum ctxprof_status status;

	if (!reader)
		return fail_nomem(err);
	status = file_load(path, &file, NULL, err);
	if (!status)
		status = format_reader_read(reader, buffer_bytes(&file),
					    &contents, err);
	for (size_t i = 0; !status && i < contents.count; i++) {
		const struct profile *part = contents.profiles[i];

		if (!i)
			profile->series = part->series;
		if (!mixed)
			status = add_kind(&profile->series.kind,
					  part->series.kind, err);
		status = status ?: profile_merge(profile, part, 1, err);
	}
	if (!status && profile->tables.count)
		status = profile_apply_tables(profile, err);
	buffer_release(&file);
	format_reader_free(reader);
	return status ? fail_in(err, "%s", path) : CTXPROF_OK;
}

enum ctxprof_status format_read(struct profile *profile, const char *path,
				struct ctxprof_error *err)
{
	return read_sum(profile, path, false, err);
}

enum ctxprof_status format_read_mixed(struct profile *profile, const char *path,
				      struct ctxprof_error *err)
{
	return read_sum(profile, path, true, err);
}
