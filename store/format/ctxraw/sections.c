#include "store/format/ctxraw/sections.h"

#include "runtime/raw/packed.h"

#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>
#define ZLIB_CONST
#include <zlib.h>

/*
 * libdeflate is three times as fast as zlib, but takes only whole lists. A part
 * of a longer one shows whether zlib is worth its time.
 */
#define WHOLE_LIST ((size_t)24 << 20)
#define SAMPLE ((size_t)1 << 20)

#define DEFLATE_ROOM ((size_t)64 << 10)

bool ctxraw_list_pack(struct ctxraw_list *list, size_t count)
{
	struct buffer *values = &list->values.tail;
	struct raw_packer at = {
		buffer_extend(&list->codes.tail, raw_packed_min(count)),
		buffer_extend(values, 8 * count + RAW_PACKED_SLACK),
	};

	if (!at.codes || !at.values)
		return false;
	raw_packer_put(&at, list->unpacked, count);
	values->size = (size_t)(at.values - values->data);
	return spill_settle(&list->codes) && spill_settle(&list->values);
}

enum ctxprof_status ctxraw_list_check(const struct ctxraw_list *list,
				      struct ctxprof_error *err)
{
	return spill_check(&list->codes, err)
		       ?: spill_check(&list->values, err);
}

void ctxraw_list_release(struct ctxraw_list *list)
{
	spill_release(&list->codes);
	spill_release(&list->values);
}

enum ctxprof_status ctxraw_put_section(struct spill *file,
				       const struct raw_extra *section,
				       const struct raw_codec *codec,
				       struct ctxprof_error *err)
{
	uint8_t *to = buffer_extend(
		&file->tail, sizeof(struct raw_file_section) + section->size);

	if (to)
		file->tail.size = (size_t)(raw_put_section(to, section, codec) -
					   file->tail.data);
	(void)spill_settle(file);
	return spill_check(file, err);
}

/* Appends the section of a list, or of a `sample` of its values. */
static enum ctxprof_status put_at_once(struct spill *file, uint32_t type,
				       const struct ctxraw_list *list,
				       bool sample,
				       const struct raw_codec *codec,
				       struct ctxprof_error *err)
{
	const size_t codes = sample ? 0 : spill_size(&list->codes);
	const size_t all = spill_size(&list->values);
	const size_t values = sample ? MIN(all, SAMPLE) : all;
	uint8_t *bytes = malloc(codes + values + 1);
	const struct raw_extra section = { type, 0, bytes, codes + values };
	enum ctxprof_status status =
		bytes ? spill_read(&list->codes, 0, bytes, codes, err)
		      : fail_nomem(err);

	status = status
			 ?: spill_read(&list->values, (all - values) / 2,
				       bytes + codes, values, err);
	status = status ?: ctxraw_put_section(file, &section, codec, err);
	free(bytes);
	return status;
}

struct list_copy {
	struct spill *file;
	z_stream *deflater; /* or NULL */
};

static bool deflate_into(struct spill *file, z_stream *stream, int flush)
{
	do {
		stream->next_out = buffer_extend(&file->tail, DEFLATE_ROOM);
		stream->avail_out = DEFLATE_ROOM;
		if (!stream->next_out)
			return false;
		(void)deflate(stream, flush);
		file->tail.size -= stream->avail_out;
	} while (!stream->avail_out);
	return spill_settle(file);
}

static bool copy_block(void *context, struct bytes block)
{
	const struct list_copy *copy = context;

	if (!copy->deflater) {
		buffer_put(&copy->file->tail, block.data, block.size);
		return spill_settle(copy->file);
	}
	copy->deflater->next_in = block.data;
	copy->deflater->avail_in = (uInt)block.size;
	return deflate_into(copy->file, copy->deflater, Z_NO_FLUSH);
}

static enum ctxprof_status put_in_blocks(struct spill *file, uint32_t type,
					 const struct ctxraw_list *list,
					 bool compress,
					 struct ctxprof_error *err)
{
	struct raw_file_section section = {
		.type = type,
		.size = spill_size(&list->codes) + spill_size(&list->values),
	};
	const uint64_t start = spill_size(file) + sizeof(section);
	z_stream stream = { 0 };
	struct list_copy copy = { file, compress ? &stream : NULL };
	enum ctxprof_status status;
	uint64_t stored;

	if (compress &&
	    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_nomem(err);
	buffer_put(&file->tail, &section, sizeof(section));
	status = spill_each_block(&list->codes, copy_block, &copy, err)
			 ?: spill_each_block(&list->values, copy_block, &copy,
					     err);
	if (compress) {
		(void)deflate_into(file, &stream, Z_FINISH);
		(void)deflateEnd(&stream);
	}
	stored = spill_size(file) - start;

	/* The stored size ends the section's header. */
	spill_patch32(file, start - 8, (uint32_t)stored);
	spill_patch32(file, start - 4, (uint32_t)(stored >> 32));

	/* Only gigabytes of noise could outweigh what the sample has saved. */
	if (!status && compress && stored >= section.size)
		return fail(err, CTXPROF_LIMIT, "a section is too large");
	return status ?: spill_check(file, err);
}

enum ctxprof_status ctxraw_put_list(struct spill *file, uint32_t type,
				    struct ctxraw_list *list,
				    const struct raw_codec *codec,
				    struct ctxprof_error *err)
{
	struct spill trial = { .without_file = true };
	enum ctxprof_status status;
	bool shrinks;

	(void)ctxraw_list_pack(list, list->length % CTXRAW_LIST_BATCH);
	TRY(ctxraw_list_check(list, err));
	if (file->without_file ||
	    spill_size(&list->codes) + spill_size(&list->values) <= WHOLE_LIST)
		return put_at_once(file, type, list, false, codec, err);
	status = put_at_once(&trial, type, list, true, codec, err);
	shrinks = spill_size(&trial) < SAMPLE;
	spill_release(&trial);
	return status ?: put_in_blocks(file, type, list, shrinks, err);
}

struct sealing {
	XXH3_state_t *checksum;
	FILE *out;
};

static bool write_block(void *context, struct bytes block)
{
	const struct sealing *sealing = context;

	XXH3_64bits_update(sealing->checksum, block.data, block.size);
	return fwrite(block.data, 1, block.size, sealing->out) == block.size;
}

enum ctxprof_status ctxraw_seal(const struct raw_profile *profile,
				const struct spill *sections, FILE *out,
				struct ctxprof_error *err)
{
	const size_t size = raw_head_size(&profile->header);
	struct sealing sealing = { XXH3_createState(), out };
	uint8_t *head = malloc(size), checksum[RAW_CHECKSUM_SIZE];
	enum ctxprof_status status = CTXPROF_OK;

	if (!head || !sealing.checksum) {
		status = fail_nomem(err);
		goto done;
	}
	XXH3_64bits_reset(sealing.checksum);
	raw_put_head(head, profile,
		     size + spill_size(sections) + sizeof(checksum));
	if (write_block(&sealing, (struct bytes){ head, size }))
		status = spill_each_block(sections, write_block, &sealing, err);
	store64(checksum, XXH3_64bits_digest(sealing.checksum));
	if (!status)
		(void)fwrite(checksum, 1, sizeof(checksum), out);
done:
	XXH3_freeState(sealing.checksum);
	free(head);
	return status;
}
