#include "store/format/format.h"

#include "base/file.h"
#include "base/quota.h"
#include "store/model/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* What zstd keeps of its output, unless a frame asks for more. */
#define USUAL_WINDOW (128 << 20)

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
	ZSTD_DCtx *zstd;
	struct buffer unpacked;

	/* The input, once unpacked. */
	struct bytes bytes;
	size_t format, slice;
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
	ZSTD_freeDCtx(reader->zstd);
	buffer_release(&reader->unpacked);
	free(reader);
}

struct format_options *format_reader_options(struct format_reader *reader)
{
	return &reader->options;
}

size_t *format_reader_slice(struct format_reader *reader)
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
		profile = calloc(1, sizeof(*profile));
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

/*
 * Streams `packed` through zstd into `to`. Once that is full it starts again at
 * its beginning, so a small buffer measures the content without keeping it.
 */
static enum ctxprof_status inflate(ZSTD_DCtx *zstd, struct bytes packed,
				   ZSTD_outBuffer to, uint64_t *size,
				   struct ctxprof_error *err)
{
	ZSTD_inBuffer from = { packed.data, packed.size, 0 };
	size_t wanted;

	ZSTD_DCtx_reset(zstd, ZSTD_reset_session_only);
	*size = 0;
	do {
		size_t before;

		if (to.pos == to.size)
			to.pos = 0;
		before = to.pos;
		wanted = ZSTD_decompressStream(zstd, &to, &from);
		if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
			return fail_nomem(err);
		if (ZSTD_isError(wanted))
			return fail(err, CTXPROF_CORRUPT,
				    "offset %zu: zstd: %s", from.pos,
				    ZSTD_getErrorName(wanted));
		*size += to.pos - before;
		if (*size > USUAL_WINDOW && !quota_charge(to.pos - before))
			return fail_nomem(err);
		if (*size > MAX_DECODED_SIZE)
			return fail(err, CTXPROF_LIMIT,
				    "unpacks to more than the limit of %" PRIu64
				    " MiB",
				    MAX_DECODED_SIZE >> 20);
	} while (from.pos < from.size || (wanted && to.pos == to.size));
	if (wanted)
		return fail(err, CTXPROF_CORRUPT,
			    "offset %zu: the zstd frame is cut short",
			    from.pos);
	return CTXPROF_OK;
}

/*
 * The size that a frame declares may be absent or untrue, so the first pass has
 * room only for a usual profile, and a larger one is unpacked a second time.
 */
static enum ctxprof_status unpack(struct format_reader *reader,
				  struct bytes *bytes,
				  struct ctxprof_error *err)
{
	uint64_t room, size = 32 << 20;

	if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
		return fail_nomem(err);
	/* As `zstd --long` writes. Only the part that is used takes memory. */
	ZSTD_DCtx_setParameter(
		reader->zstd, ZSTD_d_windowLogMax,
		ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	do {
		room = size + 1;
		buffer_clear(&reader->unpacked);
		if (!buffer_extend(&reader->unpacked, room))
			return fail_nomem(err);
		TRY(inflate(reader->zstd, *bytes,
			    (ZSTD_outBuffer){ reader->unpacked.data, room, 0 },
			    &size, err));
	} while (size >= room);
	*bytes = (struct bytes){ reader->unpacked.data, size };
	return CTXPROF_OK;
}

bool format_is_zstd(struct bytes bytes)
{
	const uint32_t magic = bytes.size >= 4 ? load32(bytes.data) : 0;

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) ==
		       ZSTD_MAGIC_SKIPPABLE_START;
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
	TRY(format->read(reader, &reader->states[reader->format], reader->bytes,
			 err));
	if (!reader->options.blank_files)
		drop_blanks(reader);
	contents->profiles = reader->contents.items;
	contents->count = reader->contents.count;
	contents->size = reader->bytes.size;
	contents->more = reader->slice;
	return CTXPROF_OK;
}

/* Profiles that were reused would each grow to the size of the largest. */
enum ctxprof_status format_reader_next(struct format_reader *reader,
				       struct format_contents *contents,
				       struct ctxprof_error *err)
{
	free_blanks(reader);
	return read_slice(reader, contents, err);
}

enum ctxprof_status format_reader_read(struct format_reader *reader,
				       struct bytes bytes,
				       struct format_contents *contents,
				       struct ctxprof_error *err)
{
	char start[17];

	*contents = (struct format_contents){ 0 };
	if (format_is_zstd(bytes))
		TRY(unpack(reader, &bytes, err));
	if (!bytes.size)
		return fail(err, CTXPROF_CORRUPT, "the file is empty");
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (!formats[i]->matches(bytes))
			continue;
		reader->bytes = bytes;
		reader->format = i;
		reader->slice = 0;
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
