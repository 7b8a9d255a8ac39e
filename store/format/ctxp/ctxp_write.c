/*
 * Writing CTXP. A block starts with its length, so the file is made in a spill.
 * A walk meets the blocks in the file's order.
 */
#include "base/assert.h"
#include "store/format/contextual.h"
#include "store/format/ctxp/ctxp.h"

/* Bytes that are enough for any number, and for a context without counters. */
#define NUMBER_ROOM 10
#define CONTEXT_ROOM 128

/* Blocks: contexts, and the two around them. */
#define MOST_OPEN (FORMAT_CLANG_DEPTH + 2)

/* The end of the file, in room that has been made for it. */
struct ctxp_bits {
	uint8_t *at;
	uint64_t pending; /* bits that do not fill a byte yet */
	unsigned used;	  /* how many those are */
};

struct ctxp_writer {
	const struct format_fit *fit;
	struct spill file; /* the size of its tail lags behind `bits` */
	struct ctxp_bits bits;

	/* Where the length of each open block goes. */
	uint64_t open[MOST_OPEN];
	unsigned depth;

	bool in_unhandled, in_flats;
};

/* At most 56 bits. */
static inline void put(struct ctxp_bits *bits, uint64_t value, unsigned count)
{
	bits->pending |= value << bits->used;
	bits->used += count;
	store64(bits->at, bits->pending);
	bits->at += bits->used / 8;
	bits->pending >>= bits->used / 8 * 8;
	bits->used %= 8;
}

/* Puts a bit of zero above each five of the low 40. */
static inline uint64_t spread(uint64_t value)
{
	value = (value & 0xfffff) | (value & 0xfffff00000) << 4;
	value = (value & 0x3ff0003ff) | (value & 0xffc000ffc00) << 2;
	return (value & 0x01f01f01f01f) | (value & 0x3e03e03e03e0) << 1;
}

static inline void put_number(struct ctxp_bits *bits, uint64_t value)
{
	const uint64_t more = 0x820820820820;
	unsigned before_last;

	if (value >> 40) {
		put(bits, spread(value) | more, 48);
		value >>= 40;
	}
	before_last = (63 - (unsigned)__builtin_clzll(value | 1)) / 5 * 6;
	put(bits, spread(value) | (more & ((UINT64_C(1) << before_last) - 1)),
	    before_last + 6);
}

static inline void start_record(struct ctxp_bits *bits, unsigned code,
				uint64_t operands)
{
	put(bits, CTXP_RECORD | code << 2, 8);
	put_number(bits, operands);
}

static inline void put_single(struct ctxp_bits *bits, unsigned code,
			      uint64_t operand)
{
	start_record(bits, code, 1);
	put_number(bits, operand);
}

static uint64_t file_size(const struct ctxp_writer *writer)
{
	return writer->file.filed +
	       (uint64_t)(writer->bits.at - writer->file.tail.data);
}

/* Makes room for `size` more bytes. False after any failure. */
static bool make_room(struct ctxp_writer *writer, size_t size)
{
	struct buffer *tail = &writer->file.tail;

	if (tail->data && writer->bits.at + size <= tail->data + tail->size)
		return true;
	if (tail->data)
		tail->size = (size_t)(writer->bits.at - tail->data);
	return spill_settle(&writer->file) &&
	       (writer->bits.at = buffer_extend(tail, size + (16 << 10)));
}

static inline void align(struct ctxp_writer *writer)
{
	const unsigned used =
		(unsigned)file_size(writer) % 4 * 8 + writer->bits.used;

	put(&writer->bits, 0, -used % 32);
}

static inline void enter(struct ctxp_writer *writer, enum ctxp_block block)
{
	put(&writer->bits, CTXP_OPENING(block), CTXP_OPENING_BITS);
	align(writer);
	ASSERT(writer->depth < MOST_OPEN);
	writer->open[writer->depth++] = file_size(writer);
	put(&writer->bits, 0, 32);
}

static inline void leave(struct ctxp_writer *writer)
{
	const uint64_t at = writer->open[--writer->depth];

	put(&writer->bits, CTXP_END, 2);
	align(writer);
	spill_patch32(&writer->file, at,
		      (uint32_t)((file_size(writer) - at) / 4 - 1));
}

/* The names that llvm-bcanalyzer shows, which are those that LLVM writes. */
static void write_names(struct ctxp_writer *writer)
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

	enter(writer, CTXP_BLOCKINFO);
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		const size_t length = strlen(names[i].name);

		if (names[i].block) {
			put_single(&writer->bits, SET_BLOCK, names[i].block);
			start_record(&writer->bits, BLOCK_NAME, length);
		} else {
			start_record(&writer->bits, RECORD_NAME, length + 1);
			put_number(&writer->bits, names[i].record);
		}
		for (size_t c = 0; c < length; c++)
			put_number(&writer->bits, (uint64_t)names[i].name[c]);
	}
	leave(writer);
}

/* Enters a context's block and writes its records. */
static void enter_context(struct ctxp_writer *writer, const struct walk *walk)
{
	const struct node *node = walk->node;
	const struct function *function = node_function(&walk->path, node);
	const uint64_t *cells = walk_cells(walk);
	const uint32_t counters = walk->width;
	struct ctxp_bits bits;

	enter(writer, node->kind == NODE_CALL	? CTXP_CONTEXT
		      : node->kind == NODE_ROOT ? CTXP_ROOT
						: CTXP_FLAT);
	bits = writer->bits; /* which can then stay in registers */
	put_single(&bits, CTXP_RECORD_GUID, function->guid);
	if (node->kind == NODE_ROOT)
		put_single(&bits, CTXP_RECORD_TOTAL,
			   format_fit_total(writer->fit, walk));
	if (node->kind == NODE_CALL)
		put_single(&bits, CTXP_RECORD_CALLSITE, node->site);
	start_record(&bits, CTXP_RECORD_COUNTERS, counters);
	for (uint32_t i = 0; i < counters; i++)
		put_number(&bits, cells[i]);
	writer->bits = bits;
}

/* The flat contexts have their block even if there are none. */
static void reach_flats(struct ctxp_writer *writer)
{
	if (writer->in_flats)
		return;
	leave(writer);
	enter(writer, CTXP_FLATS);
	writer->in_flats = true;
}

/* So have the unhandled ones of a root, which come before its callees. */
static bool write_step(struct ctxp_writer *writer, const struct walk *walk)
{
	const uint32_t kind = walk->node->kind;
	const size_t counters = walk->leaving ? 0 : walk->width;

	if (!make_room(writer, CONTEXT_ROOM + counters * NUMBER_ROOM))
		return false;
	if (writer->in_unhandled && kind != NODE_UNHANDLED) {
		leave(writer);
		writer->in_unhandled = false;
	}
	if (walk->leaving) {
		leave(writer);
		return true;
	}
	if (kind == NODE_FLAT)
		reach_flats(writer);
	enter_context(writer, walk);
	if (kind == NODE_ROOT) {
		enter(writer, CTXP_UNHANDLED);
		writer->in_unhandled = true;
	}
	return true;
}

static enum ctxprof_status write_blocks(struct ctxp_writer *writer,
					const struct tape *fitted,
					struct ctxprof_error *err)
{
	struct walk walk;
	bool fine = true;

	if (!make_room(writer, 1024))
		return spill_check(&writer->file, err);
	put(&writer->bits, load32(CTXP_MAGIC), 32);
	write_names(writer);
	enter(writer, CTXP_METADATA);
	put_single(&writer->bits, CTXP_RECORD_VERSION, CTXP_VERSION);
	enter(writer, CTXP_CONTEXTS);
	walk_start(&walk, fitted, WALK_LEAVE, 0);
	while (fine && walk_next(&walk))
		fine = !node_is_context(walk.node) || write_step(writer, &walk);
	TRY(walk_end(&walk, true, err));
	if (!fine || !make_room(writer, CONTEXT_ROOM))
		return spill_check(&writer->file, err);
	reach_flats(writer);
	leave(writer);
	leave(writer);
	writer->file.tail.size = file_size(writer) - writer->file.filed;
	if (file_size(writer) / 4 > UINT32_MAX)
		return fail(err, CTXPROF_LIMIT,
			    "a CTXP file cannot be over 16 GiB");
	return CTXPROF_OK;
}

enum ctxprof_status ctxp_write(const struct tape *fitted,
			       const struct format_fit *fit, FILE *out,
			       struct ctxprof_error *err)
{
	struct ctxp_writer writer = { .fit = fit };
	const enum ctxprof_status status =
		write_blocks(&writer, fitted, err)
			?: spill_copy(&writer.file, out, err);

	spill_release(&writer.file);
	return status;
}
