#include "store/format/format.h"

#include "store/base/file.h"
#include "store/format/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static const struct ctxprof_format *const formats[] = {
	&ctxprof_format_ctxraw,	 &ctxprof_format_ctxp,
	&ctxprof_format_profraw, &ctxprof_format_profdata,
	&ctxprof_format_yaml,	 &ctxprof_format_proftext,
};

struct ctxprof_reader {
	void *states[CTXPROF_LENGTH(formats)];
	CTXPROF_ARRAY(struct ctxprof_profile *) contents;
	CTXPROF_ARRAY(struct ctxprof_profile *) blanks;
	size_t blanks_used;
	ZSTD_DCtx *zstd;
	struct ctxprof_buffer unpacked;
};

struct ctxprof_reader *ctxprof_reader_new(void)
{
	return calloc(1, sizeof(struct ctxprof_reader));
}

void ctxprof_reader_free(struct ctxprof_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < CTXPROF_LENGTH(formats); i++)
		if (reader->states[i] && formats[i]->free_state)
			formats[i]->free_state(reader->states[i]);
	ctxprof_array_each(blank, &reader->blanks) {
		ctxprof_profile_release(*blank);
		free(*blank);
	}
	free((void *)reader->blanks.items);
	free((void *)reader->contents.items);
	ZSTD_freeDCtx(reader->zstd);
	ctxprof_buffer_release(&reader->unpacked);
	free(reader);
}

bool ctxprof_reader_yield(struct ctxprof_reader *reader,
			  struct ctxprof_profile *profile)
{
	return ctxprof_array_push(&reader->contents, profile);
}

struct ctxprof_profile *ctxprof_reader_blank(struct ctxprof_reader *reader)
{
	struct ctxprof_profile *profile;

	if (reader->blanks_used == reader->blanks.count) {
		profile = calloc(1, sizeof(*profile));
		if (!profile || !ctxprof_array_push(&reader->blanks, profile)) {
			free(profile);
			return NULL;
		}
	}
	profile = reader->blanks.items[reader->blanks_used++];
	ctxprof_profile_clear(profile);
	profile->stats.profiles = 1;
	return ctxprof_reader_yield(reader, profile) ? profile : NULL;
}

/*
 * Streams `packed` through zstd into `to`. Once that is full it starts again at
 * its beginning, so a small buffer measures the content without keeping it.
 */
static enum ctxprof_status inflate(ZSTD_DCtx *zstd, struct ctxprof_bytes packed,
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
			return ctxprof_fail_nomem(err);
		if (ZSTD_isError(wanted))
			return ctxprof_fail(err, CTXPROF_CORRUPT,
					    "offset %zu: zstd: %s", from.pos,
					    ZSTD_getErrorName(wanted));
		*size += to.pos - before;
		if (*size > CTXPROF_MAX_DECODED_SIZE)
			return ctxprof_fail(
				err, CTXPROF_LIMIT,
				"unpacks to more than the limit of %" PRIu64
				" MiB",
				CTXPROF_MAX_DECODED_SIZE >> 20);
	} while (from.pos < from.size || (wanted && to.pos == to.size));
	if (wanted)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "offset %zu: the zstd frame is cut short",
				    from.pos);
	return CTXPROF_OK;
}

/*
 * The size that a frame declares may be absent or untrue, so the first pass has
 * room only for a usual profile, and a larger one is unpacked a second time.
 */
static enum ctxprof_status unpack(struct ctxprof_reader *reader,
				  struct ctxprof_bytes *bytes,
				  struct ctxprof_error *err)
{
	uint64_t room, size = 32 << 20;

	if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
		return ctxprof_fail_nomem(err);
	do {
		room = size + 1;
		ctxprof_buffer_clear(&reader->unpacked);
		if (!ctxprof_buffer_extend(&reader->unpacked, room))
			return ctxprof_fail_nomem(err);
		CTXPROF_TRY(inflate(
			reader->zstd, *bytes,
			(ZSTD_outBuffer){ reader->unpacked.data, room, 0 },
			&size, err));
	} while (size >= room);
	*bytes = (struct ctxprof_bytes){ reader->unpacked.data, size };
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_reader_read(struct ctxprof_reader *reader,
					struct ctxprof_bytes bytes,
					struct ctxprof_contents *contents,
					struct ctxprof_error *err)
{
	char start[17];

	reader->contents.count = reader->blanks_used = 0;
	if (bytes.size >= 4 && ctxprof_load32(bytes.data) == ZSTD_MAGICNUMBER)
		CTXPROF_TRY(unpack(reader, &bytes, err));
	if (!bytes.size)
		return ctxprof_fail(err, CTXPROF_CORRUPT, "the file is empty");
	for (size_t i = 0; i < CTXPROF_LENGTH(formats); i++) {
		if (!formats[i]->matches(bytes))
			continue;
		CTXPROF_TRY(formats[i]->read(reader, &reader->states[i], bytes,
					     err));
		*contents = (struct ctxprof_contents){ formats[i]->name,
						       reader->contents.items,
						       reader->contents.count };
		return CTXPROF_OK;
	}
	return ctxprof_fail(
		err, CTXPROF_UNSUPPORTED,
		"offset 0: expected a ctxraw, CTXP, YAML, profraw, profdata or "
		"proftext profile, found the bytes %s",
		ctxprof_format_hex(start, bytes.data,
				   bytes.size < 8 ? bytes.size : 8));
}

static enum ctxprof_status add_kind(uint32_t *sum, uint32_t kind,
				    struct ctxprof_error *err)
{
	char first[CTXPROF_KIND_TEXT], second[CTXPROF_KIND_TEXT];

	if (ctxprof_kind_add(*sum, kind, sum))
		return CTXPROF_OK;
	return ctxprof_fail(err, CTXPROF_AMBIGUOUS,
			    "it holds %s and %s counters, which cannot be "
			    "added; put it in a store, and choose with --kind",
			    ctxprof_kind_format(first, *sum),
			    ctxprof_kind_format(second, kind));
}

static enum ctxprof_status read_sum(struct ctxprof_profile *profile,
				    const char *path, bool mixed,
				    struct ctxprof_error *err)
{
	struct ctxprof_reader *reader = ctxprof_reader_new();
	struct ctxprof_contents contents = { 0 };
	struct ctxprof_buffer file = { 0 };
	enum ctxprof_status status;

	if (!reader)
		return ctxprof_fail_nomem(err);
	status = ctxprof_file_load(path, &file, NULL, err);
	if (!status)
		status = ctxprof_reader_read(
			reader, ctxprof_buffer_bytes(&file), &contents, err);
	for (size_t i = 0; !status && i < contents.count; i++) {
		const struct ctxprof_profile *part = contents.profiles[i];

		if (!i)
			profile->series = part->series;
		if (!mixed)
			status = add_kind(&profile->series.kind,
					  part->series.kind, err);
		status = status ?: ctxprof_profile_merge(profile, part, 1, err);
	}
	if (!status && profile->tables.count)
		status = ctxprof_profile_apply_tables(profile, err);
	ctxprof_buffer_release(&file);
	ctxprof_reader_free(reader);
	return status ? ctxprof_fail_in(err, "%s", path) : CTXPROF_OK;
}

enum ctxprof_status ctxprof_profile_read(struct ctxprof_profile *profile,
					 const char *path,
					 struct ctxprof_error *err)
{
	return read_sum(profile, path, false, err);
}

enum ctxprof_status ctxprof_profile_read_mixed(struct ctxprof_profile *profile,
					       const char *path,
					       struct ctxprof_error *err)
{
	return read_sum(profile, path, true, err);
}
