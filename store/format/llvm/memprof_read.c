/* Reading a memory profile: sites, with their call stacks written out. */
#include "store/format/llvm/memprof.h"

#include <inttypes.h>
#include <stdlib.h>

/* Sites share stacks in a file, so a small one may stand for many frames. */
#define MAX_FRAMES (UINT32_C(1) << 26)

/* An entry of a hash table of frames or of stacks. */
struct entry {
	uint64_t id;
	size_t offset, size;
};

struct lookup {
	CTXPROF_ARRAY(struct entry) entries;
	struct ctxprof_index index;
};

struct memprof {
	struct ctxprof_llvm_input file;
	uint64_t version;
	uint8_t schema[CTXPROF_MEMPROF_FIELDS];
	size_t schema_length;

	struct ctxprof_llvm_table records;
	struct lookup frames, stacks;			    /* old versions */
	struct ctxprof_llvm_input frame_array, stack_array; /* newer ones */
	uint64_t data_offset;

	/* While this is NULL, records are only checked and frames counted. */
	struct ctxprof_annex **annex;
	uint64_t frames_claimed;
	CTXPROF_ARRAY(uint64_t) key, values;
};

static uint64_t hash_entry(const void *entries, size_t position)
{
	return ctxprof_mix(((const struct entry *)entries)[position].id, 0);
}

/* An entry of the table of stacks leaves out the size of its key. */
static enum ctxprof_status read_lookup(struct lookup *lookup,
				       struct ctxprof_llvm_input payload,
				       uint64_t buckets, bool sized_keys)
{
	struct ctxprof_llvm_table table;
	struct ctxprof_llvm_input *in = &table.payload;

	CTXPROF_TRY(ctxprof_llvm_table_open(&table, &payload, buckets));
	while (table.left) {
		struct entry entry;

		ctxprof_llvm_table_next(&table);
		ctxprof_llvm_skip(in, sized_keys, 8);
		entry.size = ctxprof_llvm_take(in, 8);
		entry.id = ctxprof_llvm_take(in, 8);
		entry.offset = in->cursor.offset;
		if (!ctxprof_llvm_skip(in, 1, entry.size))
			return CTXPROF_CORRUPT;
		if (!ctxprof_array_push(&lookup->entries, entry))
			return ctxprof_fail_nomem(in->err);
	}
	if (!ctxprof_index_update(&lookup->index, lookup->entries.items,
				  lookup->entries.count, hash_entry))
		return ctxprof_fail_nomem(in->err);
	return CTXPROF_OK;
}

static bool look_up(const struct memprof *memprof, const struct lookup *lookup,
		    uint64_t id, struct ctxprof_llvm_input *found)
{
	ctxprof_index_probe(slot, &lookup->index, ctxprof_mix(id, 0)) {
		const struct entry *entry = &lookup->entries.items[*slot];

		if (entry->id == id) {
			*found = ctxprof_llvm_seek(&memprof->file,
						   entry->offset, "memprof");
			found->cursor.bytes.size = entry->offset + entry->size;
			return true;
		}
	}
	return false;
}

/* Stands `found` at an item of an array, if the array has that item. */
static bool pick(const struct ctxprof_llvm_input *array, uint64_t position,
		 size_t size, struct ctxprof_llvm_input *found)
{
	*found = *array;
	return position < ctxprof_llvm_left(array) / size &&
	       ctxprof_llvm_skip(found, position, size);
}

/* Appends to the key the frame whose id has just been read from `in`. */
static enum ctxprof_status add_frame(struct memprof *memprof,
				     const struct ctxprof_llvm_input *in,
				     uint64_t id)
{
	static const uint8_t sizes[] = { 8, 4, 4, 1 };
	struct ctxprof_llvm_input frame;

	CTXPROF_TRY(ctxprof_llvm_status(in));
	if (memprof->version >= CTXPROF_MEMPROF_ARRAYS
		    ? !pick(&memprof->frame_array, id,
			    CTXPROF_MEMPROF_FRAME_SIZE, &frame)
		    : !look_up(memprof, &memprof->frames, id, &frame))
		return ctxprof_llvm_corrupt(
			in, "frame id 0x%" PRIx64 " has no frame", id);
	for (size_t i = 0; i < CTXPROF_LENGTH(sizes); i++) {
		const uint64_t word = ctxprof_llvm_take(&frame, sizes[i]);

		if (!ctxprof_array_push(&memprof->key,
					sizes[i] == 1 ? !!word : word))
			return ctxprof_fail_nomem(in->err);
	}
	return ctxprof_llvm_status(&frame);
}

/* In the array of stacks, a negative number skips on to a shared remainder. */
static uint64_t take_frame_id(const struct memprof *memprof,
			      struct ctxprof_llvm_input *stack)
{
	uint32_t id;

	if (memprof->version < CTXPROF_MEMPROF_ARRAYS)
		return ctxprof_llvm_take(stack, 8);
	id = (uint32_t)ctxprof_llvm_take(stack, 4);
	if (id <= INT32_MAX)
		return id;
	ctxprof_llvm_skip(stack, ~id, 4);
	return ctxprof_llvm_take(stack, 4);
}

/* Makes the key that of a site: its function, then the frames of its stack. */
static enum ctxprof_status read_stack(struct memprof *memprof,
				      struct ctxprof_llvm_input *in)
{
	const bool arrays = memprof->version >= CTXPROF_MEMPROF_ARRAYS;
	const uint64_t word = ctxprof_llvm_take(in, arrays ? 4 : 8);
	struct ctxprof_llvm_input stack;
	uint64_t length;

	CTXPROF_TRY(ctxprof_llvm_status(in));
	if (memprof->version < CTXPROF_MEMPROF_STACKS)
		stack = ctxprof_llvm_section(in, word, 8, "memprof stack");
	else if (arrays ? !pick(&memprof->stack_array, word, 4, &stack)
			: !look_up(memprof, &memprof->stacks, word, &stack))
		return ctxprof_llvm_corrupt(
			in, "call stack id 0x%" PRIx64 " has no call stack",
			word);
	length = arrays ? ctxprof_llvm_take(&stack, 4)
			: ctxprof_llvm_left(&stack) / 8;
	memprof->key.count = 1;
	if (!memprof->annex) {
		memprof->frames_claimed += length;
		if (memprof->frames_claimed > MAX_FRAMES)
			return ctxprof_llvm_fail(
				in, CTXPROF_LIMIT,
				"the call stacks of all sites exceed the limit "
				"of %" PRIu32 " frames",
				MAX_FRAMES);
		length = 0;
	}
	for (; length; length--)
		CTXPROF_TRY(add_frame(memprof, &stack,
				      take_frame_id(memprof, &stack)));
	return ctxprof_llvm_status(&stack);
}

static bool read_fields(struct memprof *memprof, struct ctxprof_llvm_input *in)
{
	uint64_t *values;

	if (!ctxprof_array_reserve(&memprof->values,
				   1 + CTXPROF_MEMPROF_FIELDS))
		return false;
	values = memprof->values.items;
	memprof->values.count = 1 + CTXPROF_MEMPROF_FIELDS;
	memset(values, 0, memprof->values.count * sizeof(*values));
	for (size_t i = 0; i < memprof->schema_length; i++) {
		const uint8_t field = memprof->schema[i];

		values[0] |= UINT64_C(1) << field;
		values[1 + field] = ctxprof_llvm_take(
			in, ctxprof_memprof_fields[field].size);
	}
	return true;
}

static bool read_callees(struct memprof *memprof, struct ctxprof_llvm_input *in)
{
	const uint64_t count = memprof->version >= CTXPROF_MEMPROF_CALLEES
				       ? ctxprof_llvm_take(in, 8)
				       : 0;
	struct ctxprof_llvm_input callees =
		ctxprof_llvm_section(in, count, 8, "memprof callees");

	while (ctxprof_llvm_left(&callees))
		if (!ctxprof_array_push(&memprof->values,
					ctxprof_llvm_take(&callees, 8)))
			return false;
	return true;
}

static enum ctxprof_status read_sites(struct memprof *memprof,
				      struct ctxprof_llvm_input *in,
				      enum ctxprof_topic topic)
{
	for (uint64_t count = ctxprof_llvm_take(in, 8); count; count--) {
		CTXPROF_TRY(read_stack(memprof, in));
		memprof->values.count = 0;
		if (topic == CTXPROF_FACT_ALLOCATION
			    ? !read_fields(memprof, in)
			    : !read_callees(memprof, in))
			return ctxprof_fail_nomem(in->err);
		if (memprof->annex &&
		    !ctxprof_annex_add(
			    memprof->annex,
			    &(struct ctxprof_fact){ topic, memprof->key.items,
						    memprof->key.count,
						    memprof->values.items,
						    memprof->values.count }))
			return ctxprof_fail_nomem(in->err);
	}
	return ctxprof_llvm_status(in);
}

static enum ctxprof_status read_records(struct memprof *memprof)
{
	struct ctxprof_llvm_table table = memprof->records;
	struct ctxprof_llvm_input *in = &table.payload, record;

	while (table.left) {
		uint64_t size;

		ctxprof_llvm_table_next(&table);
		ctxprof_llvm_skip(in, 1, 8);
		size = ctxprof_llvm_take(in, 8);
		memprof->key.count = 0;
		if (!ctxprof_array_push(&memprof->key,
					ctxprof_llvm_take(in, 8)))
			return ctxprof_fail_nomem(in->err);
		record = ctxprof_llvm_section(in, 1, size, "memprof record");
		CTXPROF_TRY(
			read_sites(memprof, &record, CTXPROF_FACT_ALLOCATION));
		CTXPROF_TRY(
			read_sites(memprof, &record, CTXPROF_FACT_CALL_SITE));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_schema(struct memprof *memprof,
				       struct ctxprof_llvm_input *in)
{
	const uint64_t length = ctxprof_llvm_take(in, 8);

	if (length > CTXPROF_MEMPROF_FIELDS)
		return ctxprof_llvm_fail(in, CTXPROF_UNSUPPORTED,
					 "expected a schema of at most %d "
					 "fields, found %" PRIu64,
					 CTXPROF_MEMPROF_FIELDS, length);
	while (memprof->schema_length < length) {
		const uint64_t tag = ctxprof_llvm_take(in, 8);

		if (!tag || tag > CTXPROF_MEMPROF_FIELDS)
			return ctxprof_llvm_fail(in, CTXPROF_UNSUPPORTED,
						 "expected a field from 1 to "
						 "%d, found %" PRIu64,
						 CTXPROF_MEMPROF_FIELDS, tag);
		memprof->schema[memprof->schema_length++] = (uint8_t)(tag - 1);
	}
	return ctxprof_llvm_status(in);
}

/* Records follow the schema; frames and stacks have their own hash tables. */
static enum ctxprof_status open_tables(struct memprof *memprof,
				       struct ctxprof_llvm_input *in)
{
	const bool stacks = memprof->version >= CTXPROF_MEMPROF_STACKS;
	uint64_t offsets[5];

	for (int i = 0; i < (stacks ? 5 : 3); i++)
		offsets[i] = ctxprof_llvm_take(in, 8);
	CTXPROF_TRY(read_schema(memprof, in));
	CTXPROF_TRY(ctxprof_llvm_table_open(&memprof->records, in, offsets[0]));
	CTXPROF_TRY(
		read_lookup(&memprof->frames,
			    ctxprof_llvm_seek(in, offsets[1], "memprof frames"),
			    offsets[2], true));
	if (!stacks)
		return CTXPROF_OK;
	return read_lookup(&memprof->stacks,
			   ctxprof_llvm_seek(in, offsets[3], "memprof stacks"),
			   offsets[4], false);
}

/* After the schema come an array of frames, one of stacks, and the records. */
static enum ctxprof_status open_arrays(struct memprof *memprof,
				       struct ctxprof_llvm_input *in)
{
	const uint64_t stacks = ctxprof_llvm_take(in, 8);
	const uint64_t records = ctxprof_llvm_take(in, 8);
	const uint64_t buckets = ctxprof_llvm_take(in, 8);

	if (memprof->version >= CTXPROF_MEMPROF_CALLEES) {
		memprof->data_offset = ctxprof_llvm_take(in, 8);
		ctxprof_llvm_section(in, ctxprof_llvm_take(in, 4), 8,
				     "memprof summary");
	}
	CTXPROF_TRY(read_schema(memprof, in));
	memprof->frame_array = ctxprof_llvm_section(
		in, 1, stacks - in->cursor.offset, "memprof frames");
	memprof->stack_array =
		ctxprof_llvm_section(in, 1, records - stacks, "memprof stacks");
	return ctxprof_llvm_table_open(&memprof->records, in, buckets);
}

static enum ctxprof_status read_section(struct memprof *memprof,
					struct ctxprof_annex **annex)
{
	struct ctxprof_llvm_input in = memprof->file;

	memprof->version = ctxprof_llvm_take(&in, 8);
	CTXPROF_TRY(ctxprof_llvm_status(&in));
	if (memprof->version > in.last) {
		/* That was an offset, with which the first version starts. */
		memprof->version = 0;
		in = memprof->file;
	} else if (memprof->version > CTXPROF_MEMPROF_NEWEST) {
		return ctxprof_llvm_fail(
			&in, CTXPROF_UNSUPPORTED,
			"expected version 0 to %d, found %" PRIu64 "; keep the "
			"file, and add it again with a newer ctxprof",
			CTXPROF_MEMPROF_NEWEST, memprof->version);
	}
	CTXPROF_TRY(memprof->version >= CTXPROF_MEMPROF_ARRAYS
			    ? open_arrays(memprof, &in)
			    : open_tables(memprof, &in));
	CTXPROF_TRY(read_records(memprof));
	memprof->annex = annex;
	CTXPROF_TRY(read_records(memprof));
	if (!memprof->data_offset)
		return CTXPROF_OK;
	return ctxprof_memprof_read_data(
		ctxprof_llvm_seek(&in, memprof->data_offset, "data accesses"),
		annex);
}

enum ctxprof_status ctxprof_memprof_read(struct ctxprof_llvm_input in,
					 struct ctxprof_annex **annex)
{
	struct memprof memprof = { .file = in };
	const enum ctxprof_status status = read_section(&memprof, annex);

	free(memprof.frames.entries.items);
	free(memprof.stacks.entries.items);
	ctxprof_index_release(&memprof.frames.index);
	ctxprof_index_release(&memprof.stacks.index);
	free(memprof.key.items);
	free(memprof.values.items);
	return status;
}
