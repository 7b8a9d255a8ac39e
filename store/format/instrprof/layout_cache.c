#include "store/format/instrprof/layout_cache.h"

#include "base/xxh.h"
#include "store/format/instrprof/build.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* What one reader keeps, beside the layout in use. */
#define MAX_LAYOUTS 64
#define MAX_MEMORY (128 << 20)

/* Records of one function may share counters, but not without end. */
#define MAX_SHARING 8

static uint64_t hash_bytes(struct bytes bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* The header without the fields that differ between runs of one program. */
static void steady_header(const struct instrprof_segment *segment,
			  uint64_t header[PROFRAW_FIELDS])
{
	memcpy(header, segment->header, sizeof(segment->header));
	header[PROFRAW_NAMES_ADDRESS] = 0;
	header[PROFRAW_UNIFORMS_DELTA] = 0;
	if (!instrprof_left(&segment->bitmaps))
		header[PROFRAW_BITMAPS_DELTA] = 0;
}

/* Hashes the records but for their absolute pointers, which differ by run. */
static uint64_t hash_records(const struct instrprof_segment *segment,
			     uint64_t seed)
{
	struct bytes rest = instrprof_rest(&segment->records);
	_Alignas(64) uint8_t copy[128 * PROFRAW_MAX_RECORD];
	const size_t step = segment->record_size;

	while (rest.size) {
		const size_t size =
			rest.size < 128 * step ? rest.size : 128 * step;

		memcpy(copy, rest.data, size);
		for (size_t at = segment->pointers_at; at < size; at += step) {
			memset(copy + at, 0, 8);
			memset(copy + at + 2 * segment->pointer_size - 8, 0, 8);
		}
		seed = hash_bytes((struct bytes){ copy, size }, seed);
		rest.data += size;
		rest.size -= size;
	}
	return seed;
}

/* The seed is this process's own, so that nobody can make two files collide. */
static uint64_t key_of(const struct instrprof_segment *segments, size_t count)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it gives an address. */
	const uint8_t *random = (const uint8_t *)getauxval(AT_RANDOM);
	uint64_t key = hash_bytes((struct bytes){ random, 16 }, 0);

	for (const struct instrprof_segment *segment = segments;
	     segment < segments + count; segment++) {
		uint64_t header[PROFRAW_FIELDS];

		steady_header(segment, header);
		key = XXH3_64bits_withSeed(header, sizeof(header), key);
		key = hash_bytes(instrprof_rest(&segment->ids), key);
		key = hash_records(segment, key);
		key = hash_bytes(instrprof_rest(&segment->names), key);
		key = hash_bytes(instrprof_rest(&segment->vtable_names), key);
	}
	return key ?: 1;
}

/* Whether the plans stay within these segments, whatever a hash may say. */
static bool fits(const struct instrprof_layout *layout,
		 const struct instrprof_segment *segments, size_t count)
{
	uint64_t header[PROFRAW_FIELDS];

	if (layout->plans.count != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		steady_header(&segments[i], header);
		if (memcmp(header, layout->plans.items[i].header,
			   sizeof(header)) != 0)
			return false;
	}
	return true;
}

static enum ctxprof_status check_span(const struct instrprof_input *section,
				      uint64_t offset, uint64_t size)
{
	const size_t left = instrprof_left(section);

	if (offset <= left && size <= left - offset)
		return CTXPROF_OK;
	return fail(section->err, CTXPROF_CORRUPT,
		    "expected %s within %zu bytes, found %" PRIu64
		    " bytes at %" PRId64,
		    section->section, left, size, (int64_t)offset);
}

static bool add_run(struct instrprof_plan *plan, struct instrprof_run run,
		    size_t counter_size)
{
	if (plan->runs.count) {
		struct instrprof_run *last =
			&plan->runs.items[plan->runs.count - 1];

		if (last->from + last->length * counter_size == run.from &&
		    last->cell + last->length == run.cell &&
		    last->repeat == run.repeat) {
			last->length += run.length;
			return true;
		}
	}
	return array_push(&plan->runs, run);
}

/*
 * Gives the context of a record's function, whose GUID may be `fresh`; the two
 * have one position. Both are built in place, as copying a struct just written
 * would stall the processor.
 */
static uint32_t place(struct profile *profile,
		      const struct instrprof_segment_record *record,
		      uint32_t counters, bool fresh)
{
	uint32_t context = (uint32_t)profile->functions.count;
	struct function *function;

	if (!array_reserve(&profile->functions, 1) ||
	    !array_reserve(&profile->nodes, 1) ||
	    !array_reserve(&profile->cells, counters))
		return NO_INDEX;
	function = &profile->functions.items[context];
	*function = (struct function){
		.guid = record->guid,
		.shape = record->hash,
		.counters = counters,
		.value_sites = { record->value_sites[0], record->value_sites[1],
				 record->value_sites[2] },
		.bitmap_bytes = record->bitmap_bytes,
	};
	if (fresh)
		profile->functions.count++;
	else
		context = profile_intern_function(profile, function);
	if (context == profile->nodes.count) {
		profile->nodes.items[profile->nodes.count++] = (struct node){
			.kind = NODE_FLAT,
			.parent = NO_INDEX,
			.target = context,
			.cell = (uint32_t)profile->cells.count,
		};
		profile->cells.count += counters; /* each file fills them */
	}
	return context;
}

static bool add_extra(struct instrprof_plan *plan,
		      const struct instrprof_segment_record *record,
		      uint32_t context, bool temporal)
{
	const uint32_t *sites = record->value_sites;

	if (!temporal && !record->bitmap_bytes && !sites[0] && !sites[1] &&
	    !sites[2])
		return true;
	return array_push(&plan->extras,
			  (struct instrprof_extra){ *record, context });
}

static enum ctxprof_status
plan_record(struct instrprof_layout *layout, struct instrprof_guids *guids,
	    struct instrprof_plan *plan,
	    const struct instrprof_segment *segment,
	    const struct instrprof_segment_record *record)
{
	struct profile *profile = &layout->profile;
	struct ctxprof_error *err = segment->records.err;
	const size_t contexts = profile->nodes.count;
	const uint32_t stamp =
		segment->temporal ? 8 / (uint32_t)segment->counter_size : 0;
	struct instrprof_run run = {
		.from = record->counters_at + stamp * segment->counter_size,
		.length =
			record->counters > stamp ? record->counters - stamp : 0,
	};
	uint32_t context;
	bool fresh;

	TRY(check_span(&segment->counters, record->counters_at,
		       record->counters * segment->counter_size));
	TRY(check_span(&segment->bitmaps, record->bitmap_at,
		       record->bitmap_bytes));
	TRY(instrprof_check_function(profile, run.length, record->bitmap_bytes,
				     err));
	TRY(instrprof_guids_take(guids, record->guid, &profile->names, &fresh,
				 err));
	context = place(profile, record, run.length, fresh);
	if (context == NO_INDEX)
		return fail_nomem(err);
	run.cell = profile->nodes.items[context].cell;
	run.repeat = context < contexts;
	if (!add_run(plan, run, segment->counter_size) ||
	    !add_extra(plan, record, context, segment->temporal))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status plan_records(struct instrprof_layout *layout,
					struct instrprof_guids *guids,
					struct instrprof_plan *plan,
					const struct instrprof_segment *segment)
{
	struct instrprof_input in = segment->records;
	const uint64_t limit =
		MAX_SHARING *
		(instrprof_left(&in) + instrprof_left(&segment->counters) +
		 instrprof_left(&segment->bitmaps));
	uint64_t claimed = 0;

	steady_header(segment, plan->header);
	for (size_t i = 0; instrprof_left(&in); i++) {
		struct instrprof_segment_record record;
		enum ctxprof_status status;

		instrprof_skip(&in, 1, segment->record_size);
		instrprof_segment_record(segment, i, &record);
		status = plan_record(layout, guids, plan, segment, &record);
		claimed += record.counters * segment->counter_size +
			   record.bitmap_bytes;
		if (status)
			return instrprof_fail(
				&in, status, "record %zu: %s%s", i,
				in.err->message,
				status == CTXPROF_CORRUPT ? PROFRAW_MIXED : "");
		if (claimed > limit)
			return instrprof_corrupt(
				&in,
				"record %zu: the same counters are claimed "
				"again and again" PROFRAW_MIXED,
				i);
	}
	return CTXPROF_OK;
}

static void release_plan(struct instrprof_plan *plan)
{
	free(plan->runs.items);
	free(plan->extras.items);
	instrprof_addresses_release(&plan->addresses);
}

/* Leaves `count` empty plans, with the memory that they had. */
static bool clear_layout(struct instrprof_layout *layout, size_t count)
{
	layout->identity = (struct profile_layout){ 0 };
	profile_clear(&layout->profile);
	metadata_free(layout->metadata);
	layout->metadata = NULL;
	while (layout->plans.count > count)
		release_plan(&layout->plans.items[--layout->plans.count]);
	array_each(plan, &layout->plans) {
		plan->runs.count = plan->extras.count = 0;
		instrprof_addresses_release(&plan->addresses);
	}
	while (layout->plans.count < count)
		if (!array_push(&layout->plans, (struct instrprof_plan){ 0 }))
			return false;
	return true;
}

/* The header's numbers have been checked against the size of the file. */
static bool reserve(struct profile *profile,
		    const struct instrprof_segment *segment)
{
	const size_t records = segment->header[PROFRAW_RECORDS];
	const size_t counters = segment->header[PROFRAW_COUNTERS];

	return records > MAX_FUNCTIONS || counters > MAX_CELLS ||
	       (array_reserve(&profile->names.list, records) &&
		array_reserve(&profile->functions, records) &&
		array_reserve(&profile->nodes, records) &&
		array_reserve(&profile->cells, counters));
}

static enum ctxprof_status make_layout(struct instrprof_layout *layout,
				       struct instrprof_guids *guids,
				       const struct instrprof_segment *segments,
				       size_t count, uint64_t key,
				       struct ctxprof_error *err)
{
	struct profile *profile = &layout->profile;

	if (!clear_layout(layout, count))
		return fail_nomem(err);
	profile->series.kind = segments->kind;
	layout->memory = 0;
	instrprof_guids_begin(guids);
	for (size_t i = 0; i < count; i++) {
		const struct instrprof_segment *segment = &segments[i];
		struct instrprof_plan *plan = &layout->plans.items[i];

		TRY(instrprof_read_binary_ids(segment->ids, profile));
		if (!reserve(profile, segment))
			return fail_nomem(err);
		TRY(instrprof_guids_read(guids, segment->names));
		TRY(plan_records(layout, guids, plan, segment));
		layout->memory +=
			plan->runs.count * sizeof(struct instrprof_run) +
			plan->extras.count * sizeof(struct instrprof_extra);
	}
	profile->names.proven = true;
	if (!names_index(&profile->names))
		return fail_nomem(err);
	for (size_t i = 0; i < count; i++) {
		TRY(instrprof_read_vtables(segments[i].vtable_names, profile));
		if ((!i || segments[i].version != segments[i - 1].version) &&
		    !instrprof_segment_add_versions(&segments[i], profile))
			return fail_nomem(err);
	}
	if (!metadata_seal(profile->metadata))
		return fail_nomem(err);
	TRY(metadata_merge(&layout->metadata, profile->metadata, 1, err));
	memcpy(layout->build, profile->series.build, sizeof(layout->build));
	layout->identity = (struct profile_layout){ key, profile->nodes.count };
	layout->memory += profile_memory(profile);
	return CTXPROF_OK;
}

static void free_layout(struct instrprof_layout *layout)
{
	clear_layout(layout, 0);
	profile_release(&layout->profile);
	free(layout->plans.items);
	free(layout);
}

/* Drops the layouts that were used longest ago, until another one fits. */
static void make_room(struct instrprof_layouts *layouts)
{
	for (;;) {
		struct instrprof_layout **oldest = NULL;
		size_t memory = 0;

		array_each(layout, &layouts->list) {
			memory += (*layout)->memory;
			if (!oldest || (*layout)->used < (*oldest)->used)
				oldest = layout;
		}
		if (!oldest || (*oldest)->used == layouts->file ||
		    (memory <= MAX_MEMORY && layouts->list.count < MAX_LAYOUTS))
			return;
		free_layout(*oldest);
		*oldest = layouts->list.items[--layouts->list.count];
	}
}

/*
 * A layout that has been met only once gives way to the next new one, so that
 * programs which never repeat take the memory of one.
 */
static struct instrprof_layout *spare_layout(struct instrprof_layouts *layouts)
{
	struct instrprof_layout *spare;

	make_room(layouts);
	array_each(layout, &layouts->list)
		if (!(*layout)->repeated && (*layout)->used != layouts->file)
			return *layout;
	spare = calloc(1, sizeof(*spare));
	if (spare && array_push(&layouts->list, spare))
		return spare;
	free(spare);
	return NULL;
}

enum ctxprof_status
instrprof_layouts_get(struct instrprof_layouts *layouts,
		      const struct instrprof_segment *segments, size_t count,
		      struct instrprof_layout **out, struct ctxprof_error *err)
{
	const uint64_t key = key_of(segments, count);
	struct instrprof_layout *layout;

	array_each(known, &layouts->list) {
		if ((*known)->identity.key == key &&
		    fits(*known, segments, count)) {
			*out = *known;
			(*out)->used = layouts->file;
			(*out)->repeated = true;
			return CTXPROF_OK;
		}
	}
	layout = spare_layout(layouts);
	if (!layout)
		return fail_nomem(err);
	layout->used = layouts->file;
	TRY(make_layout(layout, &layouts->guids, segments, count, key, err));
	for (size_t i = 0; i < INSTRPROF_LAYOUTS_REMEMBERED; i++)
		layout->repeated |= layouts->keys[i] == key;
	layouts->keys[layouts->made++ % INSTRPROF_LAYOUTS_REMEMBERED] = key;
	*out = layout;
	return CTXPROF_OK;
}

void instrprof_layouts_release(struct instrprof_layouts *layouts)
{
	array_each(layout, &layouts->list)
		free_layout(*layout);
	free((void *)layouts->list.items);
	instrprof_guids_release(&layouts->guids);
}
