/*
 * Writing CTXP. A block starts with its length, so the file is made in memory.
 * A sorted profile has the blocks in the file's order.
 */
#include "store/format/contextual.h"
#include "store/format/ctxp/ctxp.h"

#include <stdlib.h>

struct ctxp_writer {
	const struct profile *profile;
	const struct format_fit *fit;
	ARRAY(uint32_t) words; /* little-endian */
	uint64_t pending;      /* bits that do not fill a word yet */
	unsigned used;	       /* how many those are */

	/*
	 * The length word of the innermost open block. Until that block ends,
	 * the word holds the same for the block around it.
	 */
	uint32_t open;
	bool failed; /* memory is out */
};

/* At most 32 bits. */
static inline void put(struct ctxp_writer *writer, uint64_t value,
		       unsigned bits)
{
	writer->pending |= value << writer->used;
	writer->used += bits;
	if (writer->used < 32)
		return;
	if (!array_push(&writer->words, htole32((uint32_t)writer->pending)))
		writer->failed = true;
	writer->pending >>= 32;
	writer->used -= 32;
}

static inline void put_number(struct ctxp_writer *writer, uint64_t value)
{
	for (; value >= 32; value >>= 5)
		put(writer, value % 32 | 32, 6);
	put(writer, value, 6);
}

static void start_record(struct ctxp_writer *writer, unsigned code,
			 uint64_t operands)
{
	put(writer, CTXP_RECORD | code << 2, 8);
	put_number(writer, operands);
}

static void put_single(struct ctxp_writer *writer, unsigned code,
		       uint64_t operand)
{
	start_record(writer, code, 1);
	put_number(writer, operand);
}

static void enter(struct ctxp_writer *writer, enum ctxp_block block)
{
	put(writer, CTXP_OPENING(block), CTXP_OPENING_BITS);
	put(writer, 0, -writer->used % 32);
	put(writer, writer->open, 32);
	writer->open = (uint32_t)writer->words.count - 1;
}

static void leave(struct ctxp_writer *writer)
{
	const uint32_t at = writer->open;

	put(writer, CTXP_END, 2);
	put(writer, 0, -writer->used % 32);
	if (writer->failed)
		return;
	writer->open = load32(&writer->words.items[at]);
	store32(&writer->words.items[at],
		(uint32_t)writer->words.count - at - 1);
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
			put_single(writer, SET_BLOCK, names[i].block);
			start_record(writer, BLOCK_NAME, length);
		} else {
			start_record(writer, RECORD_NAME, length + 1);
			put_number(writer, names[i].record);
		}
		for (size_t c = 0; c < length; c++)
			put_number(writer, (uint64_t)names[i].name[c]);
	}
	leave(writer);
}

/* Enters a context's block and writes its records. */
static void enter_context(struct ctxp_writer *writer, enum ctxp_block block,
			  uint32_t position)
{
	const struct profile *profile = writer->profile;
	const struct node *node = &profile->nodes.items[position];
	const struct function *function = node_function(profile, node);
	const uint64_t *cells = node_cells(profile, node);

	enter(writer, block);
	put_single(writer, CTXP_RECORD_GUID, function->guid);
	if (block == CTXP_ROOT)
		put_single(writer, CTXP_RECORD_TOTAL,
			   format_fit_total(writer->fit, profile, position));
	if (block == CTXP_CONTEXT)
		put_single(writer, CTXP_RECORD_CALLSITE, node->site);
	start_record(writer, CTXP_RECORD_COUNTERS, function->counters);
	for (uint32_t i = 0; i < function->counters; i++)
		put_number(writer, cells[i]);
}

static void write_flats(struct ctxp_writer *writer, enum ctxp_block block,
			uint32_t parent)
{
	const enum node_kind kind =
		parent == NO_INDEX ? NODE_FLAT : NODE_UNHANDLED;

	enter(writer, block);
	each_child(child, writer->profile, parent) {
		if (writer->profile->nodes.items[child].kind != kind)
			continue;
		enter_context(writer, CTXP_FLAT, child);
		leave(writer);
	}
	leave(writer);
}

static void write_tree(struct ctxp_writer *writer, uint32_t root)
{
	const struct node *nodes = writer->profile->nodes.items;
	uint32_t open = root;

	enter_context(writer, CTXP_ROOT, root);
	write_flats(writer, CTXP_UNHANDLED, root);
	for (uint32_t i = root + 1; i < writer->profile->ends[root]; i++) {
		if (nodes[i].kind != NODE_CALL)
			continue;
		for (; open != nodes[i].parent; open = nodes[open].parent)
			leave(writer);
		enter_context(writer, CTXP_CONTEXT, i);
		open = i;
	}
	for (; open != NO_INDEX; open = nodes[open].parent)
		leave(writer);
}

enum ctxprof_status ctxp_write(const struct profile *fitted,
			       const struct format_fit *fit, FILE *out,
			       struct ctxprof_error *err)
{
	struct ctxp_writer writer = { .profile = fitted, .fit = fit };
	enum ctxprof_status status = CTXPROF_OK;

	put(&writer, load32(CTXP_MAGIC), 32);
	write_names(&writer);
	enter(&writer, CTXP_METADATA);
	put_single(&writer, CTXP_RECORD_VERSION, CTXP_VERSION);
	enter(&writer, CTXP_CONTEXTS);
	each_child(root, fitted, NO_INDEX)
		if (fitted->nodes.items[root].kind == NODE_ROOT)
			write_tree(&writer, root);
	leave(&writer);
	write_flats(&writer, CTXP_FLATS, NO_INDEX);
	leave(&writer);
	if (writer.failed)
		status = fail_nomem(err);
	else if (writer.words.count > UINT32_MAX)
		status = fail(err, CTXPROF_LIMIT,
			      "a CTXP file cannot be over 16 GiB");
	else
		(void)fwrite(writer.words.items, 4, writer.words.count, out);
	free(writer.words.items);
	return status;
}
