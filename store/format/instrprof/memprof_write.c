/* Writing a memory profile, with arrays for its frames and its call stacks. */
#include "store/format/instrprof/memprof.h"
#include "store/format/instrprof/output.h"

#include <stdlib.h>

#define SITE_TYPES 2
static const enum metadata_type types[SITE_TYPES] = { METADATA_ALLOCATION,
						      METADATA_CALL_SITE };

/* The fields that LLVM tells cold allocations by. */
enum {
	COUNT = 0,
	SIZE = 4,
	LIFETIME = 9,
	DENSITY = 22
};

#define BRIEF_SCHEMA (1 << COUNT | 1 << SIZE | 1 << LIFETIME | 1 << DENSITY)

/* In the order of the file. By default LLVM calls no allocation hot. */
enum {
	CONTEXTS,
	COLD,
	HOT,
	MAX_COLD,
	MAX_WARM,
	MAX_HOT,
	SUMMARY_FIELDS
};

/* One frame or several, and where in their array they were put. */
struct memprof_item {
	struct bytes frames;
	uint32_t place;
};

struct set {
	ARRAY(struct memprof_item) list;
	struct hash_index index;
};

struct memprof_writer {
	const struct metadata *metadata;
	enum memprof_version version;
	struct buffer *file;

	uint64_t schema; /* a bit for each field */
	uint64_t summary[SUMMARY_FIELDS];
	struct set frames, stacks;
	struct buffer frame_array, stack_array;
	ARRAY(uint64_t) functions;
};

static uint64_t hash_item(const void *items, size_t position)
{
	return metadata_digest(
		((const struct memprof_item *)items)[position].frames);
}

/* Gives the place of these frames, which is `next` if they are new. */
static uint32_t intern(struct memprof_writer *writer, struct set *set,
		       const struct memprof_frame *frames, size_t count,
		       size_t next)
{
	const struct memprof_item item = { { (const uint8_t *)frames,
					     count * sizeof(*frames) },
					   (uint32_t)next };

	if (!index_update(&set->index, set->list.items, set->list.count,
			  hash_item)) {
		writer->file->failed = true;
		return 0;
	}
	index_probe(slot, &set->index, hash_item(&item, 0)) {
		const struct memprof_item *known = &set->list.items[*slot];

		if (known->frames.size == item.frames.size &&
		    !memcmp(known->frames.data, frames, item.frames.size))
			return known->place;
	}
	if (next > INT32_MAX || !array_push(&set->list, item))
		writer->file->failed = true;
	return item.place;
}

static uint32_t place_frame(struct memprof_writer *writer,
			    const struct memprof_frame *frame)
{
	const size_t next = writer->frames.list.count;
	const uint32_t place = intern(writer, &writer->frames, frame, 1, next);

	if (place == next) {
		buffer_put64(&writer->frame_array, frame->function);
		buffer_put32(&writer->frame_array, (uint32_t)frame->line);
		buffer_put32(&writer->frame_array, (uint32_t)frame->column);
		buffer_put(&writer->frame_array, &(uint8_t){ !!frame->inlined },
			   1);
	}
	return place;
}

static uint32_t place_stack(struct memprof_writer *writer,
			    const struct memprof_site *site)
{
	const size_t next = writer->stack_array.size / 4;
	const uint32_t place = intern(writer, &writer->stacks, site->frames,
				      site->frame_count, next);

	if (place == next) {
		buffer_put32(&writer->stack_array, (uint32_t)site->frame_count);
		for (size_t i = 0; i < site->frame_count; i++)
			buffer_put32(&writer->stack_array,
				     place_frame(writer, &site->frames[i]));
	}
	return place;
}

/* Cold is under 0.05 accesses per byte and second, for at least 200 seconds. */
static void summarise(uint64_t *summary, const uint64_t *fields)
{
	const float count = (float)fields[COUNT];
	const bool cold = fields[COUNT] &&
			  (float)fields[DENSITY] / count / 100 < 0.05f &&
			  (float)fields[LIFETIME] / count >= 200 * 1000;
	uint64_t *greatest = &summary[cold ? MAX_COLD : MAX_WARM];

	summary[CONTEXTS]++;
	summary[COLD] += cold;
	if (fields[SIZE] > *greatest)
		*greatest = fields[SIZE];
}

/* Fills the arrays, the schema, the summary and the list of functions. */
static void gather(struct memprof_writer *writer, enum metadata_type type)
{
	const struct metadata *metadata = writer->metadata;
	struct memprof_site site, other;
	size_t at = 0, count = writer->functions.count;

	while (memprof_next(metadata, type, &at, &site)) {
		const size_t stacks = writer->stacks.list.count;
		size_t first = metadata_seek(metadata, types[0], site.function);

		place_stack(writer, &site);
		writer->schema |= site.present;
		if (site.fields && stacks < writer->stacks.list.count)
			summarise(writer->summary, site.fields);
		if (count < writer->functions.count &&
		    writer->functions.items[writer->functions.count - 1] ==
			    site.function)
			continue;
		if (type != types[0] &&
		    memprof_next(metadata, types[0], &first, &other) &&
		    other.function == site.function)
			continue;
		if (!array_push(&writer->functions, site.function))
			writer->file->failed = true;
	}
}

static void put_site(struct memprof_writer *writer,
		     const struct memprof_site *site)
{
	struct buffer *file = writer->file;

	buffer_put32(file, place_stack(writer, site));
	for (size_t i = 0; site->fields && i < MEMPROF_FIELDS; i++) {
		const uint64_t value = site->fields[i];

		if (!(writer->schema >> i & 1))
			continue;
		if (memprof_fields[i].size == 8)
			buffer_put64(file, value);
		else
			buffer_put32(file, value < UINT32_MAX ? (uint32_t)value
							      : UINT32_MAX);
	}
	if (site->fields || writer->version < MEMPROF_CALLEES)
		return;
	buffer_put64(file, site->callee_count);
	for (size_t i = 0; i < site->callee_count; i++)
		buffer_put64(file, site->callees[i]);
}

static void put_record(void *context, size_t entry)
{
	struct memprof_writer *writer = context;
	struct buffer *file = writer->file;
	const uint64_t function = writer->functions.items[entry];
	size_t size, start;

	buffer_put64(file, sizeof(function));
	size = instrprof_put_blank(file);
	buffer_put64(file, function);
	start = file->size;
	for (size_t i = 0; i < SITE_TYPES; i++) {
		const size_t blank = instrprof_put_blank(file);
		size_t at = metadata_seek(writer->metadata, types[i], function);
		struct memprof_site site;
		uint64_t count = 0;

		for (; memprof_next(writer->metadata, types[i], &at, &site) &&
		       site.function == function;
		     count++)
			put_site(writer, &site);
		instrprof_patch(file, blank, count);
	}
	instrprof_patch(file, size, file->size - start);
}

static void put_array(struct buffer *file, const struct buffer *array)
{
	file->failed |= array->failed;
	buffer_put(file, array->data, array->size);
}

static void put_section(struct memprof_writer *writer)
{
	struct buffer *file = writer->file;
	const bool newest = writer->version >= MEMPROF_CALLEES;
	size_t offsets;

	buffer_put64(file, writer->version);
	offsets = file->size;
	instrprof_put_zeros(file, newest ? 32 : 24);
	if (newest) {
		buffer_put32(file, SUMMARY_FIELDS);
		for (int i = 0; i < SUMMARY_FIELDS; i++)
			buffer_put64(file, writer->summary[i]);
	}
	buffer_put64(file, (uint64_t)__builtin_popcountll(writer->schema));
	for (unsigned i = 0; i < MEMPROF_FIELDS; i++)
		if (writer->schema >> i & 1)
			buffer_put64(file, i + 1);
	put_array(file, &writer->frame_array);
	instrprof_patch(file, offsets, file->size);
	put_array(file, &writer->stack_array);
	instrprof_patch(file, offsets + 8, file->size);
	instrprof_patch(file, offsets + 16,
			instrprof_put_table(file, writer->functions.items,
					    writer->functions.count, put_record,
					    writer));
	if (newest && memprof_has_data(writer->metadata)) {
		instrprof_patch(file, offsets + 24, file->size);
		memprof_write_data(writer->metadata, file);
	}
}

void memprof_write(const struct metadata *metadata,
		   enum memprof_version version, bool brief,
		   struct buffer *file)
{
	struct memprof_writer writer = {
		.metadata = metadata,
		.version = version,
		.file = file,
		.schema = BRIEF_SCHEMA,
	};

	for (size_t i = 0; i < SITE_TYPES; i++)
		gather(&writer, types[i]);
	if (brief)
		writer.schema = BRIEF_SCHEMA;
	put_section(&writer);
	free(writer.frames.list.items);
	free(writer.stacks.list.items);
	index_release(&writer.frames.index);
	index_release(&writer.stacks.index);
	buffer_release(&writer.frame_array);
	buffer_release(&writer.stack_array);
	free(writer.functions.items);
}
