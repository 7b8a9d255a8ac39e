#include "store/format/instrprof/input.h"

#include "store/format/instrprof/build.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* No deflate stream grows by more than this. */
#define DEFLATE_RATIO 1032

void instrprof_error(const struct instrprof_input *in,
		     enum ctxprof_status status, const char *format, ...)
{
	char text[sizeof(in->err->message)];
	va_list arguments;

	if (in->cursor.overrun)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	error_set(in->err, status, "offset %zu: %s: %s", in->last, in->section,
		  text);
}

void instrprof_overrun(struct instrprof_input *in, uint64_t size)
{
	instrprof_error(in, CTXPROF_CORRUPT,
			"expected %" PRIu64 " bytes, found %zu; the file "
			"is cut short or damaged",
			size, instrprof_left(in));
	in->cursor.overrun = true;
}

struct instrprof_input instrprof_seek(const struct instrprof_input *in,
				      uint64_t offset, const char *section)
{
	struct instrprof_input there = *in;

	there.section = section;
	there.cursor.offset = 0;
	if (instrprof_skip(&there, 1, offset))
		there.last = offset;
	return there;
}

struct instrprof_input instrprof_sized(struct instrprof_input *in)
{
	const uint64_t size = instrprof_take(in, 8);
	struct instrprof_input part =
		instrprof_section(in, 1, size, in->section);

	part.cursor.overrun = !instrprof_skip(in, 1, instrprof_padding(size));
	return part;
}

enum ctxprof_status instrprof_table_open(struct instrprof_table *table,
					 const struct instrprof_input *payload,
					 uint64_t buckets)
{
	struct instrprof_input in =
		instrprof_seek(payload, buckets, "hash table");
	const uint64_t count = instrprof_take(&in, 8);

	*table = (struct instrprof_table){ .payload = *payload };
	if (buckets < payload->cursor.offset)
		return instrprof_corrupt(
			&in, "expected it after its entries at offset %zu",
			payload->cursor.offset);
	table->left = instrprof_take(&in, 8);
	if (table->left > (buckets - payload->cursor.offset) / 16)
		return instrprof_corrupt(
			&in,
			"%" PRIu64 " entries do not fit in %" PRIu64 " bytes",
			table->left, buckets - payload->cursor.offset);
	table->payload.cursor.bytes.size = buckets;
	instrprof_skip(&in, count, 8);
	return instrprof_status(&in);
}

static uint64_t take_leb128(struct instrprof_input *in)
{
	uint64_t value = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = instrprof_take(in, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* `*total` is the unpacked size of the section's blocks so far. */
static enum ctxprof_status find_block(struct instrprof_block *block,
				      struct instrprof_input *in,
				      uint64_t *total)
{
	const uint64_t size = take_leb128(in), packed = take_leb128(in);
	const struct instrprof_input stored =
		instrprof_section(in, 1, packed ?: size, in->section);

	TRY(instrprof_status(in));
	block->stored = instrprof_rest(&stored);
	block->packed = packed;
	block->size = size;
	*total = count_add(*total, size);
	if (*total > MAX_DECODED_SIZE)
		return instrprof_fail(
			in, CTXPROF_LIMIT,
			"unpacks to more than the limit of %" PRIu64 " MiB",
			MAX_DECODED_SIZE >> 20);
	return CTXPROF_OK;
}

enum ctxprof_status instrprof_read_blocks(struct instrprof_input in,
					  instrprof_take_block *take,
					  void *context)
{
	struct instrprof_block block = { 0 };
	enum ctxprof_status status = instrprof_status(&in);
	uint64_t total = 0;

	while (!status && instrprof_left(&in)) {
		/* Linkers may pad between the blocks of two objects. */
		if (!*instrprof_rest(&in).data)
			in.cursor.offset++;
		else if (!(status = find_block(&block, &in, &total)) &&
			 take(context, &block, in.err))
			status = instrprof_locate(&in);
	}
	libdeflate_free_decompressor(block.inflater);
	buffer_release(&block.inflated);
	return status;
}

static enum ctxprof_status inflate_block(struct instrprof_block *block,
					 struct ctxprof_error *err)
{
	if (block->size / DEFLATE_RATIO <= block->stored.size) {
		if (!block->inflater)
			block->inflater = libdeflate_alloc_decompressor();
		buffer_clear(&block->inflated);
		if (!block->inflater ||
		    !buffer_extend(&block->inflated, block->size + 1))
			return fail_nomem(err);
		if (!libdeflate_zlib_decompress(
			    block->inflater, block->stored.data,
			    block->stored.size, block->inflated.data,
			    block->size, NULL))
			return CTXPROF_OK;
	}
	return fail(err, CTXPROF_CORRUPT,
		    "expected zlib data that unpacks to %" PRIu64
		    " bytes, found %zu bytes that do not",
		    block->size, block->stored.size);
}

enum ctxprof_status instrprof_block_split(struct instrprof_block *block,
					  instrprof_take_string *take,
					  void *context,
					  struct ctxprof_error *err)
{
	const char *text = (const char *)block->stored.data;

	if (block->packed) {
		TRY(inflate_block(block, err));
		text = (const char *)block->inflated.data;
	}
	for (size_t at = 0; at < block->size;) {
		struct span string = { text + at, block->size - at };
		const char *end = memchr(string.text, 1, string.length);

		if (end)
			string.length = (size_t)(end - string.text);
		TRY(instrprof_check_name(string, err));
		if (!take(context, string))
			return fail_nomem(err);
		at += string.length + 1;
	}
	return CTXPROF_OK;
}

struct taker {
	instrprof_take_string *take;
	void *context;
};

static enum ctxprof_status split_block(void *context,
				       struct instrprof_block *block,
				       struct ctxprof_error *err)
{
	const struct taker *taker = context;

	return instrprof_block_split(block, taker->take, taker->context, err);
}

enum ctxprof_status instrprof_read_strings(struct instrprof_input in,
					   instrprof_take_string *take,
					   void *context)
{
	return instrprof_read_blocks(in, split_block,
				     &(struct taker){ take, context });
}

static bool take_vtable(void *profile, struct span name)
{
	return instrprof_add_vtable(profile, guid_of(name), name);
}

enum ctxprof_status instrprof_read_vtables(struct instrprof_input in,
					   struct profile *profile)
{
	return instrprof_read_strings(in, take_vtable, profile);
}

enum ctxprof_status instrprof_read_binary_ids(struct instrprof_input in,
					      struct profile *profile)
{
	while (instrprof_left(&in)) {
		const struct instrprof_input part = instrprof_sized(&in);
		const struct bytes id = instrprof_rest(&part);
		const size_t size = id.size;

		if (!size || instrprof_status(&in))
			return instrprof_corrupt(
				&in, "expected an id, found an empty one");
		if (!metadata_add_bytes(&profile->metadata, METADATA_BINARY_ID,
					id))
			return fail_nomem(in.err);
		if (!*profile->series.build)
			format_hex(profile->series.build, id.data,
				   size < MAX_BUILD / 2 ? size : MAX_BUILD / 2);
	}
	return instrprof_status(&in);
}

/* One kind of value: how many values each site has, then all the values. */
static enum ctxprof_status read_sites(struct instrprof_input *in,
				      struct profile *profile,
				      struct node tally, uint32_t sites)
{
	const uint8_t *sizes = instrprof_rest(in).data, *pair;
	size_t values = 0;

	if (!instrprof_skip(in, 1, sites + instrprof_padding(sites)))
		return CTXPROF_CORRUPT;
	for (uint32_t site = 0; site < sites; site++)
		values += sizes[site];
	if (!values)
		return CTXPROF_OK;
	pair = instrprof_rest(in).data;
	if (!instrprof_skip(in, values, 16))
		return CTXPROF_CORRUPT;
	TRY(instrprof_reserve_tallies(profile, values, in->err));
	for (; tally.site < sites; tally.site++) {
		for (unsigned i = sizes[tally.site]; i; i--, pair += 16) {
			tally.target = instrprof_load(pair, 8, in->big_endian);
			instrprof_append_tally(
				profile, tally,
				instrprof_load(pair + 8, 8, in->big_endian));
		}
	}
	return CTXPROF_OK;
}

enum ctxprof_status instrprof_read_values(struct instrprof_input *in,
					  struct profile *profile,
					  uint32_t context,
					  uint32_t sites[VALUE_KINDS])
{
	const uint64_t size = instrprof_take(in, 4);
	struct instrprof_input block;
	uint64_t kinds;

	if (size < 8 || size % 8)
		return instrprof_corrupt(
			in,
			"expected the size of a value profile, a multiple of "
			"8, found %" PRIu64,
			size);
	block = instrprof_section(in, 1, size - 4, "value profile");
	kinds = instrprof_take(&block, 4);
	memset(sites, 0, VALUE_KINDS * sizeof(*sites));
	for (; kinds; kinds--) {
		const uint64_t kind = instrprof_take(&block, 4);

		if (kind >= VALUE_KINDS || sites[kind])
			return instrprof_corrupt(
				&block,
				"expected a new value kind from 0 to 2, "
				"found %" PRIu64,
				kind);
		sites[kind] = (uint32_t)instrprof_take(&block, 4);
		if (check_limit("value sites", sites[kind], MAX_SITES, in->err))
			return instrprof_locate(&block);
		TRY(read_sites(&block, profile,
			       (struct node){ .parent = context,
					      .kind = NODE_VALUE_CALL +
						      (uint32_t)kind },
			       sites[kind]));
	}
	return instrprof_status(&block);
}

enum ctxprof_status instrprof_read_bitmap(struct instrprof_input in,
					  size_t stride,
					  struct profile *profile,
					  uint32_t context)
{
	const struct bytes bitmap = instrprof_rest(&in);

	for (size_t at = 0; at < bitmap.size; at += stride)
		if (bitmap.data[at])
			TRY(instrprof_add_bits(profile, context, at / stride,
					       bitmap.data[at], in.err));
	return instrprof_status(&in);
}
