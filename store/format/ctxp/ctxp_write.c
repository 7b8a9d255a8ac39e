/*
 * Writing CTXP. A block starts with its length, so one pass measures the blocks
 * and a second streams them out. A sorted profile has them in the file's order.
 */
#include "store/format/contextual.h"
#include "store/format/ctxp/ctxp.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

/* The buffer is emptied when it is this full, and has room to run over. */
#define BUFFER_SIZE ((size_t)256 << 10)
#define BUFFER_SLACK 1024

/* The words of a block's opening and length, beside those of its content. */
#define FRAME_WORDS 2

/* Of a record's code and its count of one operand. */
#define SINGLE_BITS 14

#define LOOK_AHEAD 8 /* nodes */

/* Passed by value, so that it stays in registers while bytes are stored. */
struct pen {
	uint8_t *at;
	uint64_t pending; /* the bits of `*at` that are written */
	uint64_t used;	  /* how many those are */
};

struct ctxp_writer {
	const struct profile *profile;
	const struct format_fit *fit;
	uint32_t *words; /* of each context's block */
	uint8_t *buffer; /* aligned as the file is */
	FILE *out;
};

/* At most 56 bits. */
INLINE struct pen put(struct pen pen, uint64_t value, uint64_t bits)
{
	pen.pending |= value << pen.used;
	pen.used += bits;
	store64(pen.at, pen.pending);
	pen.at += pen.used / 8;
	pen.pending >>= pen.used & ~UINT64_C(7);
	pen.used %= 8;
	return pen;
}

INLINE struct pen put_padded(struct pen pen, uint64_t value, uint64_t bits)
{
	const uint64_t end = (uintptr_t)pen.at * 8 + pen.used + bits;

	return put(pen, value, bits + -end % 32);
}

/* Multiplying by 13/64 divides these by 5. */
INLINE uint64_t number_bits(uint64_t value)
{
	return (uint64_t)(63 ^ __builtin_clzll(value | 1)) * 13 / 64 * 6 + 6;
}

/* Spreads 40 bits over eight groups. */
INLINE uint64_t spread(uint64_t value)
{
	value = (value & CTXP_QUADS) | (value >> 20 & CTXP_QUADS) << 24;
	value = (value & CTXP_PAIRS) | (value >> 10 & CTXP_PAIRS) << 12;
	return (value & CTXP_GROUPS) | (value >> 5 & CTXP_GROUPS) << 6;
}

INLINE struct pen put_number(struct pen pen, uint64_t value)
{
	uint64_t bits;

	if (value >> 40) {
		pen = put(pen, spread(value) | CTXP_MORE, 48);
		value >>= 40;
	}
	bits = number_bits(value);
	return put(pen, spread(value) | CTXP_MORE >> (54 - bits), bits);
}

INLINE struct pen put_single(struct pen pen, unsigned code, uint64_t operand)
{
	return put_number(
		put(pen, CTXP_RECORD | code << 2 | 1 << 8, SINGLE_BITS),
		operand);
}

INLINE struct pen start_record(struct pen pen, unsigned code, uint64_t operands)
{
	return put_number(put(pen, CTXP_RECORD | code << 2, 8), operands);
}

INLINE struct pen enter(struct pen pen, enum ctxp_block block, uint64_t words)
{
	return put(put_padded(pen, CTXP_OPENING(block), CTXP_OPENING_BITS),
		   words, 32);
}

/* Makes room, to be used up by no more than one block's opening and records. */
INLINE struct pen make_room(const struct ctxp_writer *writer, struct pen pen)
{
	if (pen.at >= writer->buffer + BUFFER_SIZE) {
		(void)fwrite(writer->buffer, 1, BUFFER_SIZE, writer->out);
		memcpy(writer->buffer, writer->buffer + BUFFER_SIZE,
		       BUFFER_SLACK);
		pen.at -= BUFFER_SIZE;
	}
	return pen;
}

INLINE struct pen leave(const struct ctxp_writer *writer, struct pen pen)
{
	return put_padded(make_room(writer, pen), CTXP_END, 2);
}

/*
 * The length of a block whose records take `bits` and its blocks `inner` words.
 * The first of those opens beside the records, which saves the word of the end.
 */
static uint64_t block_words(uint64_t bits, uint64_t inner)
{
	return (bits + (inner ? CTXP_OPENING_BITS : 2) + 31) / 32 + inner;
}

/* Of a block without records that holds one kind of a node's children. */
static uint64_t section_words(const struct ctxp_writer *writer, uint32_t parent,
			      enum node_kind kind)
{
	uint64_t inner = 0;

	each_child(child, writer->profile, parent)
		if (writer->profile->nodes.items[child].kind == kind)
			/* NOLINTNEXTLINE(*.ArrayBound): a child is a node */
			inner += FRAME_WORDS + writer->words[child];
	return block_words(0, inner);
}

/* Nodes come in order, but their functions lie anywhere. */
INLINE void prefetch_function(const struct profile *profile, uint32_t node)
{
	if (node < profile->nodes.count &&
	    node_is_context(&profile->nodes.items[node])) {
		const struct function *function =
			node_function(profile, &profile->nodes.items[node]);

		__builtin_prefetch(&function->guid);
		__builtin_prefetch(&function->counters);
	}
}

/* Returns a bound on the words of the file. */
static uint64_t measure(const struct ctxp_writer *writer)
{
	const struct profile *profile = writer->profile;
	uint64_t all = BUFFER_SLACK;

	for (size_t left = profile->nodes.count; left; left--) {
		const uint32_t i = (uint32_t)left - 1;
		const struct node *node = &profile->nodes.items[i];
		const uint64_t *cells = node_cells(profile, node);
		const uint32_t width = node_width(profile, node);
		uint64_t bits = SINGLE_BITS + 8 + number_bits(width);

		prefetch_function(profile, i - LOOK_AHEAD);
		if (!node_is_context(node))
			continue;
		bits += number_bits(node_guid(profile, node));
		for (uint32_t cell = 0; cell < width; cell++)
			bits += number_bits(cells[cell]);
		if (node->kind == NODE_CALL) {
			bits += SINGLE_BITS + number_bits(node->site);
		} else if (node->kind == NODE_ROOT) {
			bits += SINGLE_BITS + number_bits(format_fit_total(
						      writer->fit, profile, i));
			writer->words[i] += FRAME_WORDS +
					    (uint32_t)section_words(
						    writer, i, NODE_UNHANDLED);
		}
		all += bits / 32 + 4 * FRAME_WORDS;
		writer->words[i] =
			(uint32_t)block_words(bits, writer->words[i]);
		if (node->kind == NODE_CALL)
			writer->words[node->parent] +=
				FRAME_WORDS + writer->words[i];
	}
	return all;
}

/* The names that llvm-bcanalyzer shows, which are those that LLVM writes. */
static struct pen write_names(const struct ctxp_writer *writer, struct pen pen)
{
	enum {
		SET_BLOCK = 1,
		BLOCK_NAME,
		RECORD_NAME
	};
	static const struct {
		const char *name;
		uint64_t block, record;
	} names[] = {
		{ "Metadata", CTXP_METADATA, 0 },
		{ "Version", 0, CTXP_RECORD_VERSION },
		{ "Contexts", CTXP_CONTEXTS, 0 },
		{ "Root", CTXP_ROOT, 0 },
		{ "GUID", 0, CTXP_RECORD_GUID },
		{ "TotalRootEntryCount", 0, CTXP_RECORD_TOTAL },
		{ "Counters", 0, CTXP_RECORD_COUNTERS },
		{ "Unhandled", CTXP_UNHANDLED, 0 },
		{ "Context", CTXP_CONTEXT, 0 },
		{ "GUID", 0, CTXP_RECORD_GUID },
		{ "CalleeIndex", 0, CTXP_RECORD_CALLSITE },
		{ "Counters", 0, CTXP_RECORD_COUNTERS },
		{ "FlatProfiles", CTXP_FLATS, 0 },
		{ "Flat", CTXP_FLAT, 0 },
		{ "GUID", 0, CTXP_RECORD_GUID },
		{ "Counters", 0, CTXP_RECORD_COUNTERS },
	};
	uint8_t *start;

	pen = enter(pen, CTXP_BLOCKINFO, 0);
	start = pen.at;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const size_t length = strlen(names[i].name);

		if (names[i].block)
			pen = start_record(
				put_single(pen, SET_BLOCK, names[i].block),
				BLOCK_NAME, length);
		else
			pen = put_number(
				start_record(pen, RECORD_NAME, length + 1),
				names[i].record);
		for (size_t c = 0; c < length; c++)
			pen = put_number(pen, (uint64_t)names[i].name[c]);
	}
	pen = leave(writer, pen);
	store32(start - 4, (uint32_t)(pen.at - start) / 4);
	return pen;
}

/* Enters a context's block and writes its records. */
INLINE struct pen enter_context(const struct ctxp_writer *writer,
				struct pen pen, enum ctxp_block block,
				uint32_t position)
{
	const struct profile *profile = writer->profile;
	const struct node *node = &profile->nodes.items[position];
	const struct function *function = node_function(profile, node);
	const uint64_t *cell = node_cells(profile, node);
	const uint64_t *end = cell + function->counters;

	pen = enter(pen, block, writer->words[position]);
	pen = put_single(pen, CTXP_RECORD_GUID, function->guid);
	if (block == CTXP_ROOT)
		pen = put_single(
			pen, CTXP_RECORD_TOTAL,
			format_fit_total(writer->fit, profile, position));
	if (block == CTXP_CONTEXT)
		pen = put_single(pen, CTXP_RECORD_CALLSITE, node->site);
	pen = start_record(pen, CTXP_RECORD_COUNTERS, function->counters);
	while (cell < end)
		pen = put_number(make_room(writer, pen), *cell++);
	return pen;
}

static struct pen write_flats(const struct ctxp_writer *writer, struct pen pen,
			      enum ctxp_block block, uint32_t parent)
{
	const enum node_kind kind =
		parent == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;

	pen = enter(pen, block, section_words(writer, parent, kind));
	each_child(child, writer->profile, parent)
		if (writer->profile->nodes.items[child].kind == kind)
			pen = leave(writer, enter_context(writer, pen,
							  CTXP_FLAT, child));
	return leave(writer, pen);
}

static struct pen write_tree(const struct ctxp_writer *writer, struct pen pen,
			     uint32_t root)
{
	const struct node *nodes = writer->profile->nodes.items;
	const uint32_t end = writer->profile->ends[root];
	uint32_t open = root;

	pen = enter_context(writer, pen, CTXP_ROOT, root);
	pen = write_flats(writer, pen, CTXP_UNHANDLED, root);
	for (uint32_t i = root + 1; i < end; i++) {
		prefetch_function(writer->profile, i + LOOK_AHEAD);
		if (nodes[i].kind != NODE_CALL)
			continue;
		for (; open != nodes[i].parent; open = nodes[open].parent)
			pen = leave(writer, pen);
		pen = enter_context(writer, pen, CTXP_CONTEXT, i);
		open = i;
	}
	for (; open != NO_INDEX; open = nodes[open].parent)
		pen = leave(writer, pen);
	return pen;
}

static void write_file(const struct ctxp_writer *writer)
{
	const uint64_t trees = section_words(writer, NO_INDEX, NODE_ROOT);
	const uint64_t flats = section_words(writer, NO_INDEX, NODE_FLAT);
	struct pen pen = { .at = writer->buffer };

	pen = write_names(writer, put(pen, load32(CTXP_MAGIC), 32));
	pen = enter(pen, CTXP_METADATA,
		    block_words(SINGLE_BITS + number_bits(CTXP_VERSION),
				trees + flats + 2 * FRAME_WORDS));
	pen = put_single(pen, CTXP_RECORD_VERSION, CTXP_VERSION);
	pen = enter(pen, CTXP_CONTEXTS, trees);
	each_child(root, writer->profile, NO_INDEX)
		if (writer->profile->nodes.items[root].kind == NODE_ROOT)
			pen = write_tree(writer, pen, root);
	pen = write_flats(writer, leave(writer, pen), CTXP_FLATS, NO_INDEX);
	pen = leave(writer, pen);
	(void)fwrite(writer->buffer, 1, (size_t)(pen.at - writer->buffer),
		     writer->out);
}

enum ctxprof_status ctxp_write(const struct profile *fitted,
			       const struct format_fit *fit, FILE *out,
			       struct ctxprof_error *err)
{
	const struct ctxp_writer writer = {
		.profile = fitted,
		.fit = fit,
		.words = calloc(fitted->nodes.count + 1, sizeof(uint32_t)),
		.buffer = calloc(1, BUFFER_SIZE + BUFFER_SLACK),
		.out = out,
	};
	enum ctxprof_status status = CTXPROF_OK;

	if (!writer.words || !writer.buffer)
		status = fail_nomem(err);
	else if (measure(&writer) > UINT32_MAX)
		status = fail(err, CTXPROF_LIMIT,
			      "a CTXP file cannot be over 16 GiB");
	else
		write_file(&writer);
	free(writer.buffer);
	free(writer.words);
	return status;
}
