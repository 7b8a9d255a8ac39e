/* Reading a memory profile: sites, with their call stacks written out. */
#include "store/format/instrprof/memprof.h"

#include <inttypes.h>
#include <stdlib.h>

/* An entry of a hash table of frames or of stacks. */
struct memprof_entry {
	uint64_t id;
	size_t offset, size;
};

struct lookup {
	ARRAY(struct memprof_entry) entries;
	struct hash_index index;
};

struct memprof {
	struct instrprof_input file;
	uint64_t version;
	uint8_t schema[MEMPROF_FIELDS];
	size_t schema_length;

	struct instrprof_table records;
	struct lookup frames, stacks;			 /* old versions */
	struct instrprof_input frame_array, stack_array; /* newer ones */
	uint64_t data_offset;

	/* While this is NULL, records are only checked and frames counted. */
	struct metadata **metadata;
	uint64_t frames_claimed;
	ARRAY(uint64_t) key, values;
};

static uint64_t hash_entry(const void *entries, size_t position)
{
	return hash_mix(((const struct memprof_entry *)entries)[position].id,
			0);
}

/* An entry of the table of stacks leaves out the size of its key. */
static enum ctxprof_status read_lookup(struct lookup *lookup,
				       struct instrprof_input payload,
				       uint64_t buckets, bool sized_keys)
{
	struct instrprof_table table;
	struct instrprof_input *in = &table.payload;

	TRY(instrprof_table_open(&table, &payload, buckets));
	while (table.left) {
		struct memprof_entry entry;

		instrprof_table_next(&table);
		instrprof_skip(in, sized_keys, 8);
		entry.size = instrprof_take(in, 8);
		entry.id = instrprof_take(in, 8);
		entry.offset = in->cursor.offset;
		if (!instrprof_skip(in, 1, entry.size))
			return CTXPROF_CORRUPT;
		if (!array_push(&lookup->entries, entry))
			return fail_nomem(in->err);
	}
	if (!index_update(&lookup->index, lookup->entries.items,
			  lookup->entries.count, hash_entry))
		return fail_nomem(in->err);
	return CTXPROF_OK;
}

static bool look_up(const struct memprof *memprof, const struct lookup *lookup,
		    uint64_t id, struct instrprof_input *found)
{
	index_probe(slot, &lookup->index, hash_mix(id, 0)) {
		const struct memprof_entry *entry =
			&lookup->entries.items[*slot];

		if (entry->id == id) {
			*found = instrprof_seek(&memprof->file, entry->offset,
						"memprof");
			found->cursor.bytes.size = entry->offset + entry->size;
			return true;
		}
	}
	return false;
}

/* Stands `found` at an item of an array, if the array has that item. */
static bool pick(const struct instrprof_input *array, uint64_t position,
		 size_t size, struct instrprof_input *found)
{
	*found = *array;
	return position < instrprof_left(array) / size &&
	       instrprof_skip(found, position, size);
}

/* Appends to the key the frame whose id has just been read from `in`. */
static enum ctxprof_status add_frame(struct memprof *memprof,
				     const struct instrprof_input *in,
				     uint64_t id)
{
	static const uint8_t sizes[] = { 8, 4, 4, 1 };
	struct instrprof_input frame;

	TRY(instrprof_status(in));
	if (memprof->version >= MEMPROF_ARRAYS
		    ? !pick(&memprof->frame_array, id, MEMPROF_FRAME_SIZE,
			    &frame)
		    : !look_up(memprof, &memprof->frames, id, &frame))
		return instrprof_corrupt(
			in, "frame id 0x%" PRIx64 " has no frame", id);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		const uint64_t word = instrprof_take(&frame, sizes[i]);

		if (!array_push(&memprof->key, sizes[i] == 1 ? !!word : word))
			return fail_nomem(in->err);
	}
	return instrprof_status(&frame);
}

/* In the array of stacks, a negative number skips on to a shared remainder. */
static uint64_t take_frame_id(const struct memprof *memprof,
			      struct instrprof_input *stack)
{
	uint32_t id;

	if (memprof->version < MEMPROF_ARRAYS)
		return instrprof_take(stack, 8);
	id = (uint32_t)instrprof_take(stack, 4);
	if (id <= INT32_MAX)
		return id;
	instrprof_skip(stack, ~id, 4);
	return instrprof_take(stack, 4);
}

/* Makes the key that of a site: its function, then the frames of its stack. */
static enum ctxprof_status read_stack(struct memprof *memprof,
				      struct instrprof_input *in)
{
	const bool arrays = memprof->version >= MEMPROF_ARRAYS;
	const uint64_t word = instrprof_take(in, arrays ? 4 : 8);
	struct instrprof_input stack;
	uint64_t length;

	TRY(instrprof_status(in));
	if (memprof->version < MEMPROF_STACKS)
		stack = instrprof_section(in, word, 8, "memprof stack");
	else if (arrays ? !pick(&memprof->stack_array, word, 4, &stack)
			: !look_up(memprof, &memprof->stacks, word, &stack))
		return instrprof_corrupt(
			in, "call stack id 0x%" PRIx64 " has no call stack",
			word);
	length =
		arrays ? instrprof_take(&stack, 4) : instrprof_left(&stack) / 8;
	memprof->key.count = 1;
	if (!memprof->metadata) {
		memprof->frames_claimed += length;
		if (memprof->frames_claimed > MEMPROF_MAX_FRAMES)
			return instrprof_fail(
				in, CTXPROF_LIMIT,
				"the call stacks of all sites exceed the limit "
				"of %" PRIu32 " frames",
				MEMPROF_MAX_FRAMES);
		length = 0;
	}
	for (; length; length--)
		TRY(add_frame(memprof, &stack, take_frame_id(memprof, &stack)));
	return instrprof_status(&stack);
}

static bool read_fields(struct memprof *memprof, struct instrprof_input *in)
{
	uint64_t *values;

	if (!array_reserve(&memprof->values, 1 + MEMPROF_FIELDS))
		return false;
	values = memprof->values.items;
	memprof->values.count = 1 + MEMPROF_FIELDS;
	memset(values, 0, memprof->values.count * sizeof(*values));
	for (size_t i = 0; i < memprof->schema_length; i++) {
		const uint8_t field = memprof->schema[i];

		values[0] |= UINT64_C(1) << field;
		values[1 + field] =
			instrprof_take(in, memprof_fields[field].size);
	}
	return true;
}

static bool read_callees(struct memprof *memprof, struct instrprof_input *in)
{
	const uint64_t count =
		memprof->version >= MEMPROF_CALLEES ? instrprof_take(in, 8) : 0;
	struct instrprof_input callees =
		instrprof_section(in, count, 8, "memprof callees");

	while (instrprof_left(&callees))
		if (!array_push(&memprof->values, instrprof_take(&callees, 8)))
			return false;
	return true;
}

static enum ctxprof_status read_sites(struct memprof *memprof,
				      struct instrprof_input *in,
				      enum metadata_type type)
{
	for (uint64_t count = instrprof_take(in, 8); count; count--) {
		TRY(read_stack(memprof, in));
		memprof->values.count = 0;
		if (type == METADATA_ALLOCATION ? !read_fields(memprof, in)
						: !read_callees(memprof, in))
			return fail_nomem(in->err);
		if (memprof->metadata &&
		    !metadata_add(
			    memprof->metadata,
			    &(struct metadata_entry){ type, memprof->key.items,
						      memprof->key.count,
						      memprof->values.items,
						      memprof->values.count }))
			return fail_nomem(in->err);
	}
	return instrprof_status(in);
}

static enum ctxprof_status read_records(struct memprof *memprof)
{
	struct instrprof_table table = memprof->records;
	struct instrprof_input *in = &table.payload, record;

	while (table.left) {
		uint64_t size;

		instrprof_table_next(&table);
		instrprof_skip(in, 1, 8);
		size = instrprof_take(in, 8);
		memprof->key.count = 0;
		if (!array_push(&memprof->key, instrprof_take(in, 8)))
			return fail_nomem(in->err);
		record = instrprof_section(in, 1, size, "memprof record");
		TRY(read_sites(memprof, &record, METADATA_ALLOCATION));
		TRY(read_sites(memprof, &record, METADATA_CALL_SITE));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_schema(struct memprof *memprof,
				       struct instrprof_input *in)
{
	const uint64_t length = instrprof_take(in, 8);

	if (length > MEMPROF_FIELDS)
		return instrprof_fail(in, CTXPROF_UNSUPPORTED,
				      "expected a schema of at most %d "
				      "fields, found %" PRIu64,
				      MEMPROF_FIELDS, length);
	while (memprof->schema_length < length) {
		const uint64_t tag = instrprof_take(in, 8);

		if (!tag || tag > MEMPROF_FIELDS)
			return instrprof_fail(in, CTXPROF_UNSUPPORTED,
					      "expected a field from 1 to "
					      "%d, found %" PRIu64,
					      MEMPROF_FIELDS, tag);
		memprof->schema[memprof->schema_length++] = (uint8_t)(tag - 1);
	}
	return instrprof_status(in);
}

/* Records follow the schema; frames and stacks have their own hash tables. */
static enum ctxprof_status open_tables(struct memprof *memprof,
				       struct instrprof_input *in)
{
	const bool stacks = memprof->version >= MEMPROF_STACKS;
	uint64_t offsets[5];

	for (int i = 0; i < (stacks ? 5 : 3); i++)
		offsets[i] = instrprof_take(in, 8);
	TRY(read_schema(memprof, in));
	TRY(instrprof_table_open(&memprof->records, in, offsets[0]));
	TRY(read_lookup(&memprof->frames,
			instrprof_seek(in, offsets[1], "memprof frames"),
			offsets[2], true));
	if (!stacks)
		return CTXPROF_OK;
	return read_lookup(&memprof->stacks,
			   instrprof_seek(in, offsets[3], "memprof stacks"),
			   offsets[4], false);
}

/* After the schema come an array of frames, one of stacks, and the records. */
static enum ctxprof_status open_arrays(struct memprof *memprof,
				       struct instrprof_input *in)
{
	const uint64_t stacks = instrprof_take(in, 8);
	const uint64_t records = instrprof_take(in, 8);
	const uint64_t buckets = instrprof_take(in, 8);

	if (memprof->version >= MEMPROF_CALLEES) {
		memprof->data_offset = instrprof_take(in, 8);
		instrprof_section(in, instrprof_take(in, 4), 8,
				  "memprof summary");
	}
	TRY(read_schema(memprof, in));
	memprof->frame_array = instrprof_section(
		in, 1, stacks - in->cursor.offset, "memprof frames");
	memprof->stack_array =
		instrprof_section(in, 1, records - stacks, "memprof stacks");
	return instrprof_table_open(&memprof->records, in, buckets);
}

static enum ctxprof_status read_section(struct memprof *memprof,
					struct metadata **metadata)
{
	struct instrprof_input in = memprof->file;

	memprof->version = instrprof_take(&in, 8);
	TRY(instrprof_status(&in));
	if (memprof->version > in.last) {
		/* That was an offset, with which the first version starts. */
		memprof->version = 0;
		in = memprof->file;
	} else if (memprof->version > MEMPROF_NEWEST) {
		return instrprof_fail(
			&in, CTXPROF_UNSUPPORTED,
			"expected version 0 to %d, found %" PRIu64 "; keep the "
			"file, and add it again with a newer ctxprof",
			MEMPROF_NEWEST, memprof->version);
	}
	TRY(memprof->version >= MEMPROF_ARRAYS ? open_arrays(memprof, &in)
					       : open_tables(memprof, &in));
	TRY(read_records(memprof));
	memprof->metadata = metadata;
	TRY(read_records(memprof));
	if (!memprof->data_offset)
		return CTXPROF_OK;
	return memprof_read_data(
		instrprof_seek(&in, memprof->data_offset, "data accesses"),
		metadata);
}

enum ctxprof_status memprof_read(struct instrprof_input in,
				 struct metadata **metadata)
{
	struct memprof memprof = { .file = in };
	const enum ctxprof_status status = read_section(&memprof, metadata);

	free(memprof.frames.entries.items);
	free(memprof.stacks.entries.items);
	index_release(&memprof.frames.index);
	index_release(&memprof.stacks.index);
	free(memprof.key.items);
	free(memprof.values.items);
	return status;
}
