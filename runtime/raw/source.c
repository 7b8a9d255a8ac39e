/*
 * One walk over a unit both writes and reads it, so the two cannot disagree.
 * Like values go to the same column, where they compress far better.
 */
#include "runtime/raw/source.h"

#include <endian.h>
#include <string.h>
#include <zstd.h>

#define MAGIC UINT32_C(0x4d535843) /* "CXSM" */
#define ANY UINT32_MAX

enum column_name {
	TEXTS,
	HASHES,
	HEADS, /* of symbols, functions and frames */
	SYMBOLS,
	BLOCKS,
	COUNTERS,
	TARGETS,
	TAGS,
	FRAMES,
	LINES,
	COSTS,
	COLUMNS
};

/* A spot's tag is its kind and these. */
enum {
	TAG_KIND = 7,
	TAG_FRAME = 8, /* its frame is not the previous spot's */
	TAG_FILE = 16, /* its file is not the last in its frame */
	TAG_LAST = 32, /* of its block */
	TAG_LINE = 64, /* its line is known */
};

struct piece_header {
	uint32_t magic, version, size;
};

/* What the compressed part starts with. */
struct piece_contents {
	uint32_t counts[RAW_SOURCE_ARRAYS];
	uint32_t sizes[COLUMNS];
};

struct column {
	uint8_t *bytes; /* NULL while its size is being measured */
	size_t at, size;
};

struct codec {
	struct raw_source_unit *unit;
	bool reading, failed;
	struct column columns[COLUMNS];
	uint32_t used[RAW_SOURCE_ARRAYS];
	uint32_t highest_symbol;
};

uint32_t raw_source_checksum(const void *text, size_t size)
{
	const uint8_t *bytes = text;
	uint32_t hash = UINT32_C(2166136261); /* FNV-1a */

	for (size_t i = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
	     i < size; i++)
		if (bytes[i] != '\r')
			hash = (hash ^ bytes[i]) * UINT32_C(16777619);
	return hash ?: 1;
}

/*
 * Each code_ function writes the value that it is given, or reads one, and
 * returns it. After a failure they all read 0.
 */

static uint8_t code_byte(struct codec *codec, enum column_name name,
			 uint8_t value)
{
	struct column *column = &codec->columns[name];

	if (codec->reading) {
		codec->failed |= column->at == column->size;
		return codec->failed ? 0 : column->bytes[column->at++];
	}
	if (column->bytes)
		column->bytes[column->at] = value;
	column->at++;
	return value;
}

static uint32_t below(struct codec *codec, uint32_t value, uint32_t limit)
{
	codec->failed |= limit != ANY && value >= limit;
	return codec->failed ? 0 : value;
}

/* LEB128. */
static uint32_t code_number(struct codec *codec, enum column_name name,
			    uint32_t value)
{
	uint32_t result = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		const uint32_t rest = value >> shift;
		const uint8_t byte = code_byte(
			codec, name, (uint8_t)(rest > 127 ? rest | 128 : rest));

		result |= (uint32_t)(byte & 127) << shift;
		if (byte < 128)
			break;
	}
	return result;
}

/* The distance from `guess`, with its sign in the lowest bit. */
static uint32_t code_near(struct codec *codec, enum column_name name,
			  uint32_t value, uint32_t guess)
{
	const uint32_t distance = value - guess;
	const uint32_t coded =
		code_number(codec, name, distance << 1 ^ -(distance >> 31));

	return guess + (coded >> 1 ^ -(coded & 1));
}

static uint32_t code_hash(struct codec *codec, uint32_t value)
{
	uint32_t result = 0;

	for (unsigned shift = 0; shift < 32; shift += 8)
		result |= (uint32_t)code_byte(codec, HASHES,
					      (uint8_t)(value >> shift))
			  << shift;
	return result;
}

static const char *code_text(struct codec *codec, const char *text)
{
	struct column *column = &codec->columns[TEXTS];

	if (!codec->reading) {
		for (const char *at = text;
		     code_byte(codec, TEXTS, (uint8_t)*at); at++)
			continue;
		return text;
	}
	text = (const char *)column->bytes + column->at;
	column->at += strnlen(text, column->size - column->at);
	code_byte(codec, TEXTS, 0);
	return codec->failed ? "" : text;
}

/* A file or none, which is coded as 0. */
static uint32_t code_file(struct codec *codec, uint32_t file)
{
	return below(codec, code_number(codec, HEADS, file + 1),
		     codec->unit->counts[RAW_SOURCE_FILES] + 1) -
	       1;
}

/*
 * A symbol or none. Symbols are numbered by their first use, so a new one is
 * coded by how far it lies above all before it, and an old one as it is.
 */
static uint32_t code_symbol(struct codec *codec, uint32_t symbol)
{
	const uint32_t highest = codec->highest_symbol, number = symbol + 1;
	uint32_t coded = code_number(
		codec, SYMBOLS,
		number > highest ? 2 * (number - highest) - 1 : 2 * number);

	coded = below(codec, coded & 1 ? highest + coded / 2 + 1 : coded / 2,
		      codec->unit->counts[RAW_SOURCE_SYMBOLS] + 1);
	if (coded > highest)
		codec->highest_symbol = coded;
	return coded - 1;
}

/* Takes the next `count` items of an array, or none after a failure. */
static struct raw_source_range take(struct codec *codec,
				    enum raw_source_array array, uint32_t count)
{
	struct raw_source_range range = { codec->used[array], count };

	range.count = below(codec, count,
			    codec->unit->counts[array] - range.first + 1);
	codec->used[array] += range.count;
	return range;
}

static void code_frames(struct codec *codec, struct raw_source_range range)
{
	const struct raw_source_unit *unit = codec->unit;
	struct raw_source_frame *frames = unit->frames + range.first;

	for (uint32_t i = 0; i < range.count; i++) {
		struct raw_source_frame *frame = &frames[i];
		const struct raw_source_frame *parent;

		frame->symbol = code_symbol(codec, frame->symbol);
		codec->failed |= frame->symbol == RAW_SOURCE_NONE;
		if (codec->failed)
			return;
		frame->last_file = unit->symbols[frame->symbol].file;
		frame->last_line = unit->symbols[frame->symbol].line;
		if (!i)
			continue;
		frame->parent = below(
			codec, code_near(codec, HEADS, frame->parent, i), i);
		parent = &frames[frame->parent];
		frame->file = code_file(codec, frame->file);
		frame->line =
			code_near(codec, HEADS, frame->line, parent->last_line);
	}
}

/* What the coding of a function's next block and spot starts from. */
struct position {
	struct raw_source_function *function;
	uint32_t counter, frame;
};

static uint32_t code_counter(struct codec *codec, struct position *at,
			     uint32_t counter)
{
	return at->counter = below(
		       codec, code_near(codec, COUNTERS, counter, at->counter),
		       at->function->counters);
}

/* Returns whether it is the last of its block, as `last` tells a writer. */
static bool code_spot(struct codec *codec, struct position *at,
		      struct raw_source_spot *spot, bool last)
{
	struct raw_source_frame *frames =
		codec->unit->frames + at->function->frames.first;
	const uint8_t tag =
		code_byte(codec, TAGS,
			  (uint8_t)(spot->kind | (last ? TAG_LAST : 0) |
				    (spot->line ? TAG_LINE : 0) |
				    (spot->frame != at->frame ? TAG_FRAME : 0) |
				    (spot->file != frames[spot->frame].last_file
					     ? TAG_FILE
					     : 0)));
	struct raw_source_frame *frame;

	if (tag & TAG_FRAME)
		at->frame = below(
			codec, code_near(codec, FRAMES, spot->frame, at->frame),
			at->function->frames.count);
	spot->frame = at->frame;
	frame = &frames[at->frame];
	if (tag & TAG_FILE)
		frame->last_file = code_file(codec, spot->file);
	spot->file = frame->last_file;
	if (tag & TAG_LINE)
		spot->line = frame->last_line =
			code_near(codec, LINES, spot->line, frame->last_line);
	spot->cost = code_number(codec, COSTS, spot->cost);
	spot->kind = below(codec, tag & TAG_KIND, RAW_SPOT_KINDS);
	if (spot->kind == RAW_SPOT_CALL || spot->kind == RAW_SPOT_COPY)
		spot->operand = code_symbol(codec, spot->operand);
	else if (spot->kind == RAW_SPOT_SELECT)
		spot->operand = code_counter(codec, at, spot->operand);
	return tag & TAG_LAST;
}

static void code_block(struct codec *codec, struct position *at,
		       uint32_t number)
{
	const struct raw_source_unit *unit = codec->unit;
	struct raw_source_block *block =
		&unit->blocks[at->function->blocks.first + number];
	const uint32_t spots = block->spots.count;
	const uint32_t shape =
		code_number(codec, BLOCKS,
			    block->edges.count << 2 | (spots ? 2 : 0) |
				    (block->counter != RAW_SOURCE_NONE));

	block->counter = shape & 1 ? code_counter(codec, at, block->counter)
				   : RAW_SOURCE_NONE;
	block->edges = take(codec, RAW_SOURCE_EDGES, shape >> 2);
	for (uint32_t i = 0; i < block->edges.count; i++) {
		uint32_t *target = &unit->edges[block->edges.first + i];

		*target =
			below(codec, code_near(codec, TARGETS, *target, number),
			      at->function->blocks.count);
	}
	block->spots = take(codec, RAW_SOURCE_SPOTS, 0);
	for (bool last = !(shape & 2); !last;) {
		const struct raw_source_range next =
			take(codec, RAW_SOURCE_SPOTS, 1);

		block->spots.count += next.count;
		last = !next.count ||
		       code_spot(codec, at, &unit->spots[next.first],
				 block->spots.count == spots);
	}
}

static void code_function(struct codec *codec,
			  struct raw_source_function *function)
{
	struct position at = { .function = function };

	function->hash = code_hash(codec, function->hash);
	function->counters = code_number(codec, HEADS, function->counters);
	function->frames =
		take(codec, RAW_SOURCE_FRAMES,
		     code_number(codec, HEADS, function->frames.count));
	function->blocks =
		take(codec, RAW_SOURCE_BLOCKS,
		     code_number(codec, HEADS, function->blocks.count));
	codec->failed |= !function->frames.count || !function->blocks.count ||
			 function->counters - 1 >= RAW_SOURCE_MAX;
	code_frames(codec, function->frames);
	for (uint32_t i = 0; i < function->blocks.count && !codec->failed; i++)
		code_block(codec, &at, i);
}

static bool code_unit(struct codec *codec)
{
	struct raw_source_unit *unit = codec->unit;
	const uint32_t *counts = unit->counts;
	uint32_t line = 0;

	unit->source = code_text(codec, unit->source);
	unit->directory = code_text(codec, unit->directory);
	for (uint32_t i = 0; i < counts[RAW_SOURCE_FILES]; i++) {
		struct raw_source_file *file = &unit->files[i];

		file->path = code_text(codec, file->path);
		file->checksum = code_hash(codec, file->checksum);
	}
	for (uint32_t i = 0; i < counts[RAW_SOURCE_SYMBOLS]; i++) {
		struct raw_source_symbol *symbol = &unit->symbols[i];

		symbol->name = code_text(codec, symbol->name);
		symbol->scope =
			below(codec, code_number(codec, HEADS, symbol->scope),
			      RAW_SCOPES);
		symbol->file = code_file(codec, symbol->file);
		if (symbol->file != RAW_SOURCE_NONE)
			line = symbol->line =
				code_near(codec, HEADS, symbol->line, line);
	}
	for (uint32_t i = 0; i < counts[RAW_SOURCE_FUNCTIONS]; i++)
		code_function(codec, &unit->functions[i]);
	for (int array = RAW_SOURCE_FRAMES; array < RAW_SOURCE_ARRAYS; array++)
		codec->failed |= codec->used[array] != counts[array];
	return !codec->failed;
}

/* Each column is a zstd block of its own, with its own statistics. */
static bool compress(ZSTD_outBuffer *out, ZSTD_CCtx *zstd, const void *bytes,
		     size_t size, bool last)
{
	ZSTD_inBuffer in = { bytes, size, 0 };

	return !ZSTD_compressStream2(zstd, out, &in,
				     last ? ZSTD_e_end : ZSTD_e_flush);
}

const uint8_t *raw_source_encode(struct raw_source_unit *unit, size_t *size,
				 const struct raw_memory *memory,
				 ZSTD_CCtx *zstd)
{
	struct codec measured = { .unit = unit }, codec = measured;
	struct piece_header header = { htole32(MAGIC),
				       htole32(RAW_SOURCE_VERSION), 0 };
	struct piece_contents contents;
	size_t total = sizeof(contents);
	ZSTD_outBuffer out = { .pos = sizeof(header) };
	bool fine = code_unit(&measured);

	for (int i = 0; i < RAW_SOURCE_ARRAYS; i++)
		contents.counts[i] = htole32(unit->counts[i]);
	for (int i = 0; i < COLUMNS; i++) {
		const size_t length = measured.columns[i].at;

		contents.sizes[i] = htole32((uint32_t)length);
		total += length;
		codec.columns[i].bytes =
			memory->allocate(memory->context, length + 1);
		fine &= codec.columns[i].bytes != NULL;
	}
	out.size = sizeof(header) + ZSTD_compressBound(total) +
		   ZSTD_compressBound(0) * COLUMNS;
	fine = fine && total <= RAW_SOURCE_MAX && code_unit(&codec) &&
	       (out.dst = memory->allocate(memory->context, out.size)) &&
	       !ZSTD_isError(ZSTD_CCtx_setPledgedSrcSize(zstd, total)) &&
	       compress(&out, zstd, &contents, sizeof(contents), false);
	for (int i = 0; fine && i < COLUMNS; i++)
		fine = compress(&out, zstd, codec.columns[i].bytes,
				codec.columns[i].at, i + 1 == COLUMNS);
	if (!fine)
		return NULL;
	*size = out.pos;
	header.size = htole32((uint32_t)out.pos);
	return memcpy(out.dst, &header, sizeof(header));
}

static enum raw_status fail(struct raw_error *err, enum raw_status status,
			    size_t offset, const char *expected, uint64_t found)
{
	*err = (struct raw_error){ status, offset, expected, found };
	return status;
}

size_t raw_source_find(const uint8_t *map, size_t size, size_t *offset,
		       struct raw_error *err)
{
	struct piece_header header;
	size_t left;

	while (*offset < size && !map[*offset])
		++*offset;
	left = size - *offset;
	err->status = RAW_OK;
	if (!left)
		return 0;
	if (left < sizeof(header)) {
		fail(err, RAW_TRUNCATED, *offset, "the 12 bytes of a header",
		     left);
		return 0;
	}
	memcpy(&header, map + *offset, sizeof(header));
	size = le32toh(header.size);
	if (le32toh(header.magic) != MAGIC)
		fail(err, RAW_CORRUPT, *offset, "the mark CXSM",
		     le32toh(header.magic));
	else if (le32toh(header.version) != RAW_SOURCE_VERSION)
		fail(err, RAW_NEWER, *offset, "version 1",
		     le32toh(header.version));
	else if (size <= sizeof(header) || size > left)
		fail(err, RAW_TRUNCATED, *offset, "a size within the map",
		     size);
	return err->status ? 0 : size;
}

static bool allocate_arrays(struct raw_source_unit *unit,
			    const struct raw_memory *memory)
{
#define ALLOCATE(member, array)                                      \
	(unit->member = memory->allocate(memory->context,            \
					 (unit->counts[array] + 1) * \
						 sizeof(*unit->member)))
	return ALLOCATE(files, RAW_SOURCE_FILES) &&
	       ALLOCATE(symbols, RAW_SOURCE_SYMBOLS) &&
	       ALLOCATE(functions, RAW_SOURCE_FUNCTIONS) &&
	       ALLOCATE(frames, RAW_SOURCE_FRAMES) &&
	       ALLOCATE(blocks, RAW_SOURCE_BLOCKS) &&
	       ALLOCATE(edges, RAW_SOURCE_EDGES) &&
	       ALLOCATE(spots, RAW_SOURCE_SPOTS);
#undef ALLOCATE
}

enum raw_status raw_source_decode(struct raw_source_unit *unit,
				  const uint8_t *piece, size_t size,
				  const struct raw_memory *memory,
				  ZSTD_DCtx *zstd, struct raw_error *err)
{
	const size_t start = sizeof(struct piece_header);
	struct codec codec = { .unit = unit, .reading = true };
	struct piece_contents contents;
	uint64_t total, at = sizeof(contents), items = 0;
	uint8_t *bytes;

	total = size > start
			? ZSTD_getFrameContentSize(piece + start, size - start)
			: 0;
	if (total < sizeof(contents) || total > RAW_SOURCE_MAX)
		return fail(err, RAW_CORRUPT, start,
			    "a zstd frame of at most 64 MiB", total);
	bytes = memory->allocate(memory->context, total);
	if (!bytes)
		return fail(err, RAW_NOMEM, start, "memory", total);
	if (ZSTD_decompressDCtx(zstd, bytes, total, piece + start,
				size - start) != total)
		return fail(err, RAW_CORRUPT, start, "a sound zstd frame",
			    size);

	memcpy(&contents, bytes, sizeof(contents));
	*unit = (struct raw_source_unit){ 0 };
	for (int i = 0; i < RAW_SOURCE_ARRAYS; i++)
		items += unit->counts[i] = le32toh(contents.counts[i]);
	for (int i = 0; i < COLUMNS && at <= total; i++) {
		codec.columns[i].bytes = bytes + at;
		at += codec.columns[i].size = le32toh(contents.sizes[i]);
	}
	/* Each item takes a byte at least. */
	if (at != total || items > total)
		return fail(err, RAW_CORRUPT, start,
			    "sizes that add up to the piece", at);
	if (!allocate_arrays(unit, memory))
		return fail(err, RAW_NOMEM, start, "memory", items);
	if (!code_unit(&codec))
		return fail(err, RAW_CORRUPT, start,
			    "functions with all indices in range",
			    unit->counts[RAW_SOURCE_FUNCTIONS]);
	return RAW_OK;
}
