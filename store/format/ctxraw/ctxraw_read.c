/* Reading raw profiles, bundles of them, and dead processes' live files. */
#include "base/clock.h"
#include "runtime/raw/spool.h"
#include "store/format/ctxraw/decoder.h"
#include "store/format/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

/* A slice ends once its profiles take this much, decoded or not. */
#define SLICE_MEMORY ((size_t)8 << 20)

/* But not before a last profile as small as the link of a forwarded one. */
#define SLICE_TAIL 1024

/* Where a unit of a roll-up belongs. */
struct unit_place {
	uint64_t source; /* a hash of its series' names and of its store */
	uint64_t start;
};

static struct unit_place place_of(const struct raw_header *header)
{
	uint64_t hash = XXH3_64bits(header->origin + RAW_ORIGIN_STORE,
				    RAW_ID_SIZE - RAW_ORIGIN_STORE);

	hash = XXH3_64bits_withSeed(header->service, strlen(header->service),
				    hash);
	hash = XXH3_64bits_withSeed(header->labels, strlen(header->labels),
				    hash);
	hash = XXH3_64bits_withSeed(header->build, header->build_size, hash);
	return (struct unit_place){ hash, header->window_start };
}

/* A store may need a window's units together, and more rarely a day's. */
static bool ends_slice(struct unit_place last, struct unit_place next,
		       size_t used)
{
	const uint64_t span = used < 3 * SLICE_MEMORY ? DAY / SECOND : 1;

	return used >= SLICE_MEMORY && (last.source != next.source ||
					last.start / span != next.start / span);
}

/* One more byte than the profile shows whether anything follows the last. */
static enum ctxprof_status fetch_profile(struct format_reader *reader,
					 uint64_t offset,
					 struct ctxprof_error *err)
{
	const struct format_slice *slice = format_reader_slice(reader);
	struct raw_outline outline;
	size_t at;

	TRY(format_reader_fetch(reader, offset, SLICE_TAIL, err));
	at = offset - slice->base;
	if (!raw_outline(&outline, slice->bytes.data + at,
			 slice->bytes.size - at))
		return CTXPROF_OK;
	if (outline.size > MAX_FILE_SIZE)
		return fail(err, CTXPROF_CORRUPT,
			    "offset %" PRIu64 ": expected a profile of at most "
			    "%" PRIu64 " bytes, found %" PRIu64,
			    offset, MAX_FILE_SIZE, outline.size);
	return format_reader_fetch(reader, offset, outline.size + 1, err);
}

/* The limit on decoded size holds for a bundle, or for each slice of it. */
static enum ctxprof_status read_bundle(struct format_reader *reader,
				       struct ctxraw_decoder *decoder,
				       struct bytes bytes, bool live,
				       struct ctxprof_error *err)
{
	struct format_slice *slice = format_reader_slice(reader);
	struct raw_view view = { .header.more = bytes.size };
	bool sliced = format_reader_options(reader)->slices && !live;
	struct unit_place last = { 0 };
	size_t used = 0;

	for (uint64_t offset = slice->offset; view.header.more;
	     offset = decoder->base + view.end) {
		struct profile *profile;
		struct raw_error raw;
		size_t size;

		if (slice->streamed) {
			TRY(fetch_profile(reader, offset, err));
			bytes = slice->bytes;
			decoder->base = slice->base;
		}
		if (raw_open(&view, bytes.data, bytes.size,
			     offset - decoder->base,
			     MAX_DECODED_SIZE - MIN(used, MAX_DECODED_SIZE),
			     &raw))
			return ctxraw_explain(decoder, &raw, err);
		size = decoder->base + view.end - offset;
		sliced &= view.header.window_length &&
			  (load64(view.header.origin) ||
			   load64(view.header.origin + 8));
		if (!sliced && (slice->offset || slice->streamed))
			return fail(err, CTXPROF_CORRUPT,
				    "offset %" PRIu64
				    ": expected more of a roll-up, found a "
				    "profile without an origin",
				    offset);
		if (sliced) {
			const struct unit_place next = place_of(&view.header);

			if (ends_slice(last, next, used) &&
			    (view.header.more || size > SLICE_TAIL)) {
				slice->offset = offset;
				return CTXPROF_OK;
			}
			last = next;
		}
		profile = format_reader_blank(reader);
		if (!profile)
			return fail_nomem(err);
		TRY(ctxraw_decode(decoder, profile, &view, err));
		/* What may follow it is a dump that was about to go out. */
		if (live)
			profile->form = PROFILE_LIVE;
		live = false;
		used += MAX(profile_memory(profile), size);
	}
	slice->offset = 0;
	return CTXPROF_OK;
}

struct ctxraw_recovery {
	ARRAY(void *) blocks;
};

static void *allocate(void *context, size_t size)
{
	struct ctxraw_recovery *recovery = context;
	void *block;

	if (!array_reserve(&recovery->blocks, 1) ||
	    !(block = calloc(1, size ?: 1)))
		return NULL;
	return recovery->blocks.items[recovery->blocks.count++] = block;
}

static enum ctxprof_status read_live(struct format_reader *reader,
				     struct ctxraw_decoder *decoder,
				     struct bytes bytes,
				     struct ctxprof_error *err)
{
	struct ctxraw_recovery recovery = { 0 };
	const struct raw_memory memory = { allocate, &recovery };
	struct raw_error raw;
	enum ctxprof_status status;
	const void *recovered;
	size_t size;

	if (raw_recover(&recovered, &size, bytes.data, bytes.size, &memory,
			decoder->codec, &raw))
		status = ctxraw_explain(decoder, &raw, err);
	else
		status = read_bundle(reader, decoder,
				     (struct bytes){ recovered, size }, true,
				     err);
	array_each(block, &recovery.blocks)
		free(*block);
	free((void *)recovery.blocks.items);
	return status;
}

/* A file cut within its header is still ours to explain. */
static bool matches_ctxraw(struct bytes bytes)
{
	uint8_t start[RAW_PEEK_SIZE] = { 0 };

	memcpy(start, bytes.data,
	       bytes.size < sizeof(start) ? bytes.size : sizeof(start));
	return raw_peek(start, sizeof(start), NULL) != RAW_FORM_OTHER;
}

static enum ctxprof_status read_ctxraw(struct format_reader *reader,
				       void **opaque, struct bytes bytes,
				       struct ctxprof_error *err)
{
	struct ctxraw_decoder *decoder = *opaque ?: ctxraw_decoder_new();

	*opaque = decoder;
	if (!decoder)
		return fail_nomem(err);
	decoder->base = 0;
	if (!format_reader_slice(reader)->offset &&
	    raw_peek(bytes.data, bytes.size, NULL) == RAW_FORM_LIVE)
		return read_live(reader, decoder, bytes, err);
	return read_bundle(reader, decoder, bytes, false, err);
}

static void free_state(void *decoder)
{
	ctxraw_decoder_free(decoder);
}

const struct format format_ctxraw = {
	.name = "ctxraw",
	.matches = matches_ctxraw,
	.read = read_ctxraw,
	.free_state = free_state,
};
