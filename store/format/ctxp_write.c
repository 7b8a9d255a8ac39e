/* Writing CTXP, in memory first: a block starts with its length. */
#include "store/format/contextual.h"
#include "store/format/ctxp.h"

/* The most bytes that a number takes, and that all but a block's counters do.
 */
#define NUMBER_ROOM 10
#define BLOCK_ROOM 128

/* Passed by value, so that it stays in registers while bytes are stored. */
struct pen {
	uint8_t *at;
	uint64_t pending; /* the bits of `*at` that are written */
	unsigned used;	  /* how many those are */
};

struct writer {
	const struct ctxprof_profile *profile;
	const struct ctxprof_fit *fit;
	struct ctxprof_buffer out; /* its size is the room made so far */
	struct pen pen;
};

/* At most 56 bits. */
static inline struct pen put(struct pen pen, uint64_t value, unsigned bits)
{
	pen.pending |= value << pen.used;
	pen.used += bits;
	ctxprof_store64(pen.at, pen.pending);
	pen.at += pen.used / 8;
	pen.pending >>= pen.used & ~7U;
	pen.used %= 8;
	return pen;
}

/* Spreads 40 bits over eight groups. */
static inline uint64_t spread(uint64_t value)
{
	value = (value & CTXP_QUADS) | (value >> 20 & CTXP_QUADS) << 24;
	value = (value & CTXP_PAIRS) | (value >> 10 & CTXP_PAIRS) << 12;
	return (value & CTXP_GROUPS) | (value >> 5 & CTXP_GROUPS) << 6;
}

static inline struct pen put_number(struct pen pen, uint64_t value)
{
	unsigned lower; /* bits of the groups before the last */

	if (value >> 40) {
		pen = put(pen, spread(value) | CTXP_MORE, 48);
		value >>= 40;
	}
	lower = (63 - (unsigned)__builtin_clzll(value | 1)) / 5 * 6;
	return put(pen,
		   spread(value) | (CTXP_MORE & ((UINT64_C(1) << lower) - 1)),
		   lower + 6);
}

static inline struct pen put_record(struct pen pen, unsigned code,
				    const uint64_t *operands, size_t count)
{
	pen = put_number(put(pen, CTXP_RECORD | code << 2, 8), count);
	for (size_t i = 0; i < count; i++)
		pen = put_number(pen, operands[i]);
	return pen;
}

static size_t written(const struct writer *writer)
{
	return (size_t)(writer->pen.at - writer->out.data);
}

/* Makes room for one block's own items, with this many numbers among them. */
static inline bool reserve(struct writer *writer, size_t numbers)
{
	const size_t used = written(writer);
	const size_t room = BLOCK_ROOM + numbers * NUMBER_ROOM;

	if (writer->out.size - used >= room)
		return true;
	if (!ctxprof_buffer_extend(&writer->out, room + (64 << 10)))
		return false;
	writer->pen.at = writer->out.data + used;
	return true;
}

/* Writes `bits` bits and pads them to a word. */
static inline void put_padded(struct writer *writer, uint64_t value,
			      unsigned bits)
{
	const size_t at = written(writer) * 8 + writer->pen.used + bits;

	writer->pen = put(writer->pen, value, bits + (unsigned)(-at % 32));
}

/* Gives where the block's content starts, or 0 when memory is out. */
static inline size_t enter(struct writer *writer, enum ctxp_block block,
			   size_t numbers)
{
	if (!reserve(writer, numbers))
		return 0;
	put_padded(writer, CTXP_OPENING(block), CTXP_OPENING_BITS);
	writer->pen.at += 4;
	return written(writer);
}

static inline bool leave(struct writer *writer, size_t start)
{
	if (!reserve(writer, 0))
		return false;
	put_padded(writer, CTXP_END, 2);
	ctxprof_store32(writer->out.data + start - 4,
			(uint32_t)((written(writer) - start) / 4));
	return true;
}

/* The names that llvm-bcanalyzer shows, which are those that LLVM writes. */
static bool write_names(struct writer *writer)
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
	uint64_t text[24];
	const size_t start =
		enter(writer, CTXP_BLOCKINFO,
		      CTXPROF_LENGTH(names) * CTXPROF_LENGTH(text));

	for (size_t i = 0; start && i < CTXPROF_LENGTH(names); i++) {
		size_t length = 0;

		if (names[i].block)
			writer->pen = put_record(writer->pen, SET_BLOCK,
						 &names[i].block, 1);
		else
			text[length++] = names[i].record;
		for (const char *c = names[i].name; *c; c++)
			text[length++] = (uint64_t)*c;
		writer->pen = put_record(
			writer->pen, names[i].block ? BLOCK_NAME : RECORD_NAME,
			text, length);
	}
	return start && leave(writer, start);
}

static bool write_context(struct writer *writer, uint32_t position);

static bool write_children(struct writer *writer, uint32_t parent,
			   enum ctxprof_node_kind kind)
{
	ctxprof_each_child(child, writer->profile, parent)
		if (writer->profile->nodes.items[child].kind == kind &&
		    !write_context(writer, child))
			return false;
	return true;
}

static bool write_section(struct writer *writer, enum ctxp_block block,
			  uint32_t parent, enum ctxprof_node_kind kind)
{
	const size_t start = enter(writer, block, 0);

	return start && write_children(writer, parent, kind) &&
	       leave(writer, start);
}

/* Recurses no deeper than clang will. */
static bool write_context(struct writer *writer, uint32_t position)
{
	static const enum ctxp_block blocks[] = {
		[CTXPROF_NODE_ROOT] = CTXP_ROOT,
		[CTXPROF_NODE_FLAT] = CTXP_FLAT,
		[CTXPROF_NODE_UNHANDLED] = CTXP_FLAT,
		[CTXPROF_NODE_CALL] = CTXP_CONTEXT,
	};
	const struct ctxprof_profile *profile = writer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[position];
	const struct ctxprof_function *function =
		ctxprof_node_function(profile, node);
	const bool root = node->kind == CTXPROF_NODE_ROOT;
	const size_t start =
		enter(writer, blocks[node->kind], function->counters);
	const uint64_t second =
		root ? ctxprof_fit_total(writer->fit, profile, position)
		     : node->site;
	struct pen pen;

	if (!start)
		return false;
	pen = put_record(writer->pen, CTXP_RECORD_GUID, &function->guid, 1);
	if (blocks[node->kind] != CTXP_FLAT)
		pen = put_record(
			pen, root ? CTXP_RECORD_TOTAL : CTXP_RECORD_CALLSITE,
			&second, 1);
	writer->pen = put_record(pen, CTXP_RECORD_COUNTERS,
				 ctxprof_node_cells(profile, node),
				 function->counters);
	if (root && !write_section(writer, CTXP_UNHANDLED, position,
				   CTXPROF_NODE_UNHANDLED))
		return false;
	return write_children(writer, position, CTXPROF_NODE_CALL) &&
	       leave(writer, start);
}

static bool write_file(struct writer *writer)
{
	const uint64_t version = CTXP_VERSION;
	size_t start;

	ctxprof_put(&writer->out, CTXP_MAGIC, 4);
	if (writer->out.failed)
		return false;
	writer->pen.at = writer->out.data + writer->out.size;
	if (!write_names(writer) || !(start = enter(writer, CTXP_METADATA, 0)))
		return false;
	writer->pen = put_record(writer->pen, CTXP_RECORD_VERSION, &version, 1);
	return write_section(writer, CTXP_CONTEXTS, CTXPROF_NONE,
			     CTXPROF_NODE_ROOT) &&
	       write_section(writer, CTXP_FLATS, CTXPROF_NONE,
			     CTXPROF_NODE_FLAT) &&
	       leave(writer, start);
}

enum ctxprof_status ctxprof_ctxp_write(const struct ctxprof_profile *fitted,
				       const struct ctxprof_fit *fit, FILE *out,
				       struct ctxprof_error *err)
{
	struct writer writer = { .profile = fitted, .fit = fit };
	enum ctxprof_status status = CTXPROF_OK;

	if (!write_file(&writer))
		status = ctxprof_fail_nomem(err);
	else if (written(&writer) / 4 > UINT32_MAX)
		status = ctxprof_fail(err, CTXPROF_LIMIT,
				      "a CTXP file cannot be over 16 GiB");
	else
		(void)fwrite(writer.out.data, 1, written(&writer), out);
	ctxprof_buffer_release(&writer.out);
	return status;
}
