#include "store/format/llvm/input.h"

#include "store/format/llvm/build.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* No deflate stream grows by more than this. */
#define DEFLATE_RATIO 1032

void ctxprof_llvm_error(const struct ctxprof_llvm_input *in,
			enum ctxprof_status status, const char *format, ...)
{
	char text[sizeof(in->err->message)];
	va_list arguments;

	if (in->cursor.overrun)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ctxprof_error_set(in->err, status, "offset %zu: %s: %s", in->last,
			  in->section, text);
}

void ctxprof_llvm_overrun(struct ctxprof_llvm_input *in, uint64_t size)
{
	ctxprof_llvm_error(in, CTXPROF_CORRUPT,
			   "expected %" PRIu64 " bytes, found %zu; the file "
			   "is cut short or damaged",
			   size, ctxprof_llvm_left(in));
	in->cursor.overrun = true;
}

struct ctxprof_llvm_input ctxprof_llvm_seek(const struct ctxprof_llvm_input *in,
					    uint64_t offset,
					    const char *section)
{
	struct ctxprof_llvm_input there = *in;

	there.section = section;
	there.cursor.offset = 0;
	if (ctxprof_llvm_skip(&there, 1, offset))
		there.last = offset;
	return there;
}

struct ctxprof_llvm_input ctxprof_llvm_sized(struct ctxprof_llvm_input *in)
{
	const uint64_t size = ctxprof_llvm_take(in, 8);
	struct ctxprof_llvm_input part =
		ctxprof_llvm_section(in, 1, size, in->section);

	part.cursor.overrun =
		!ctxprof_llvm_skip(in, 1, ctxprof_llvm_padding(size));
	return part;
}

enum ctxprof_status
ctxprof_llvm_table_open(struct ctxprof_llvm_table *table,
			const struct ctxprof_llvm_input *payload,
			uint64_t buckets)
{
	struct ctxprof_llvm_input in =
		ctxprof_llvm_seek(payload, buckets, "hash table");
	const uint64_t count = ctxprof_llvm_take(&in, 8);

	*table = (struct ctxprof_llvm_table){ .payload = *payload };
	if (buckets < payload->cursor.offset)
		return ctxprof_llvm_corrupt(
			&in, "expected it after its entries at offset %zu",
			payload->cursor.offset);
	table->left = ctxprof_llvm_take(&in, 8);
	if (table->left > (buckets - payload->cursor.offset) / 16)
		return ctxprof_llvm_corrupt(
			&in,
			"%" PRIu64 " entries do not fit in %" PRIu64 " bytes",
			table->left, buckets - payload->cursor.offset);
	table->payload.cursor.bytes.size = buckets;
	ctxprof_llvm_skip(&in, count, 8);
	return ctxprof_llvm_status(&in);
}

uint64_t ctxprof_llvm_table_next(struct ctxprof_llvm_table *table)
{
	if (!table->left_in_bucket)
		table->left_in_bucket = ctxprof_llvm_take(&table->payload, 2);
	table->left_in_bucket--;
	table->left--;
	return ctxprof_llvm_take(&table->payload, 8);
}

struct blocks {
	ctxprof_llvm_take_block *take;
	void *context;
	struct libdeflate_decompressor *inflater;
	struct ctxprof_buffer inflated;
	uint64_t size; /* of all blocks so far */
};

static uint64_t take_leb128(struct ctxprof_llvm_input *in)
{
	uint64_t value = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = ctxprof_llvm_take(in, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static enum ctxprof_status inflate_block(struct blocks *blocks,
					 const struct ctxprof_llvm_input *block,
					 uint64_t size)
{
	const struct ctxprof_bytes packed = ctxprof_llvm_rest(block);

	if (size / DEFLATE_RATIO <= packed.size) {
		if (!blocks->inflater)
			blocks->inflater = libdeflate_alloc_decompressor();
		ctxprof_buffer_clear(&blocks->inflated);
		if (!blocks->inflater ||
		    !ctxprof_buffer_extend(&blocks->inflated, size + 1))
			return ctxprof_fail_nomem(block->err);
		if (!libdeflate_zlib_decompress(
			    blocks->inflater, packed.data, packed.size,
			    blocks->inflated.data, size, NULL))
			return CTXPROF_OK;
	}
	return ctxprof_llvm_corrupt(
		block,
		"expected zlib data that unpacks to %" PRIu64
		" bytes, found %zu bytes that do not",
		size, packed.size);
}

static enum ctxprof_status read_block(struct blocks *blocks,
				      struct ctxprof_llvm_input *in)
{
	const uint64_t size = take_leb128(in), packed = take_leb128(in);
	const struct ctxprof_llvm_input block =
		ctxprof_llvm_section(in, 1, packed ?: size, in->section);
	const char *text = (const char *)ctxprof_llvm_rest(&block).data;

	CTXPROF_TRY(ctxprof_llvm_status(in));
	blocks->size = ctxprof_count_add(blocks->size, size);
	if (blocks->size > CTXPROF_MAX_DECODED_SIZE)
		return ctxprof_llvm_fail(
			in, CTXPROF_LIMIT,
			"unpacks to more than the limit of %" PRIu64 " MiB",
			CTXPROF_MAX_DECODED_SIZE >> 20);
	if (packed) {
		CTXPROF_TRY(inflate_block(blocks, &block, size));
		text = (const char *)blocks->inflated.data;
	}
	if (blocks->take(blocks->context, (struct ctxprof_span){ text, size },
			 in->err))
		return ctxprof_llvm_locate(in);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_llvm_read_blocks(struct ctxprof_llvm_input in,
					     ctxprof_llvm_take_block *take,
					     void *context)
{
	struct blocks blocks = { .take = take, .context = context };
	enum ctxprof_status status = ctxprof_llvm_status(&in);

	while (!status && ctxprof_llvm_left(&in)) {
		/* Linkers may pad between the blocks of two objects. */
		if (*ctxprof_llvm_rest(&in).data)
			status = read_block(&blocks, &in);
		else
			in.cursor.offset++;
	}
	libdeflate_free_decompressor(blocks.inflater);
	ctxprof_buffer_release(&blocks.inflated);
	return status;
}

enum ctxprof_status ctxprof_llvm_split(struct ctxprof_span block,
				       ctxprof_llvm_take_string *take,
				       void *context, struct ctxprof_error *err)
{
	for (size_t at = 0; at < block.length;) {
		struct ctxprof_span string = { block.text + at,
					       block.length - at };
		const char *end = memchr(string.text, 1, string.length);

		if (end)
			string.length = (size_t)(end - string.text);
		CTXPROF_TRY(ctxprof_llvm_check_name(string, err));
		if (!take(context, string))
			return ctxprof_fail_nomem(err);
		at += string.length + 1;
	}
	return CTXPROF_OK;
}

struct taker {
	ctxprof_llvm_take_string *take;
	void *context;
};

static enum ctxprof_status split_block(void *context, struct ctxprof_span text,
				       struct ctxprof_error *err)
{
	const struct taker *taker = context;

	return ctxprof_llvm_split(text, taker->take, taker->context, err);
}

enum ctxprof_status ctxprof_llvm_read_strings(struct ctxprof_llvm_input in,
					      ctxprof_llvm_take_string *take,
					      void *context)
{
	return ctxprof_llvm_read_blocks(in, split_block,
					&(struct taker){ take, context });
}

static bool take_vtable(void *profile, struct ctxprof_span name)
{
	return ctxprof_llvm_add_vtable(profile, ctxprof_guid(name), name);
}

enum ctxprof_status ctxprof_llvm_read_vtables(struct ctxprof_llvm_input in,
					      struct ctxprof_profile *profile)
{
	return ctxprof_llvm_read_strings(in, take_vtable, profile);
}

enum ctxprof_status
ctxprof_llvm_read_binary_ids(struct ctxprof_llvm_input in,
			     struct ctxprof_profile *profile)
{
	while (ctxprof_llvm_left(&in)) {
		const struct ctxprof_llvm_input part = ctxprof_llvm_sized(&in);
		const struct ctxprof_bytes id = ctxprof_llvm_rest(&part);
		const size_t size = id.size;

		if (!size || ctxprof_llvm_status(&in))
			return ctxprof_llvm_corrupt(
				&in, "expected an id, found an empty one");
		if (!ctxprof_annex_add_bytes(&profile->annex,
					     CTXPROF_FACT_BINARY_ID, id))
			return ctxprof_fail_nomem(in.err);
		if (!*profile->series.build)
			ctxprof_format_hex(profile->series.build, id.data,
					   size < CTXPROF_MAX_BUILD / 2
						   ? size
						   : CTXPROF_MAX_BUILD / 2);
	}
	return ctxprof_llvm_status(&in);
}

/* One kind of value: how many values each site has, then all the values. */
static enum ctxprof_status read_sites(struct ctxprof_llvm_input *in,
				      struct ctxprof_profile *profile,
				      struct ctxprof_node tally, uint32_t sites)
{
	const uint8_t *sizes = ctxprof_llvm_rest(in).data, *pair;
	size_t values = 0;

	if (!ctxprof_llvm_skip(in, 1, sites + ctxprof_llvm_padding(sites)))
		return CTXPROF_CORRUPT;
	for (uint32_t site = 0; site < sites; site++)
		values += sizes[site];
	if (!values)
		return CTXPROF_OK;
	pair = ctxprof_llvm_rest(in).data;
	if (!ctxprof_llvm_skip(in, values, 16))
		return CTXPROF_CORRUPT;
	CTXPROF_TRY(ctxprof_llvm_reserve_tallies(profile, values, in->err));
	for (; tally.site < sites; tally.site++) {
		for (unsigned i = sizes[tally.site]; i; i--, pair += 16) {
			tally.target =
				ctxprof_llvm_load(pair, 8, in->big_endian);
			ctxprof_llvm_append_tally(
				profile, tally,
				ctxprof_llvm_load(pair + 8, 8, in->big_endian));
		}
	}
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_llvm_read_values(struct ctxprof_llvm_input *in,
			 struct ctxprof_profile *profile, uint32_t context,
			 uint32_t sites[CTXPROF_VALUE_KINDS])
{
	const uint64_t size = ctxprof_llvm_take(in, 4);
	struct ctxprof_llvm_input block;
	uint64_t kinds;

	if (size < 8 || size % 8)
		return ctxprof_llvm_corrupt(
			in,
			"expected the size of a value profile, a multiple of "
			"8, found %" PRIu64,
			size);
	block = ctxprof_llvm_section(in, 1, size - 4, "value profile");
	kinds = ctxprof_llvm_take(&block, 4);
	memset(sites, 0, CTXPROF_VALUE_KINDS * sizeof(*sites));
	for (; kinds; kinds--) {
		const uint64_t kind = ctxprof_llvm_take(&block, 4);

		if (kind >= CTXPROF_VALUE_KINDS || sites[kind])
			return ctxprof_llvm_corrupt(
				&block,
				"expected a new value kind from 0 to 2, "
				"found %" PRIu64,
				kind);
		sites[kind] = (uint32_t)ctxprof_llvm_take(&block, 4);
		if (ctxprof_check_limit("value sites", sites[kind],
					CTXPROF_MAX_SITES, in->err))
			return ctxprof_llvm_locate(&block);
		CTXPROF_TRY(read_sites(
			&block, profile,
			(struct ctxprof_node){ .parent = context,
					       .kind = CTXPROF_NODE_VALUE_CALL +
						       (uint32_t)kind },
			sites[kind]));
	}
	return ctxprof_llvm_status(&block);
}

enum ctxprof_status ctxprof_llvm_read_bitmap(struct ctxprof_llvm_input in,
					     size_t stride,
					     struct ctxprof_profile *profile,
					     uint32_t context)
{
	const struct ctxprof_bytes bitmap = ctxprof_llvm_rest(&in);

	for (size_t at = 0; at < bitmap.size; at += stride)
		if (bitmap.data[at])
			CTXPROF_TRY(ctxprof_llvm_add_bits(
				profile, context, at / stride, bitmap.data[at],
				in.err));
	return ctxprof_llvm_status(&in);
}
