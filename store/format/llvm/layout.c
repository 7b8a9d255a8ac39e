#include "store/format/llvm/layout.h"

#include "store/format/llvm/build.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* What one reader keeps, beside the layout in use. */
#define MAX_LAYOUTS 64
#define MAX_MEMORY (128 << 20)

/* Records of one function may share counters, but not without end. */
#define MAX_SHARING 8

#define RECORD_WORDS (CTXPROF_PROFRAW_MAX_RECORD / 8)

static uint64_t hash_bytes(struct ctxprof_bytes bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* An address, and the distance to a section that is absent, and so at 0. */
static bool varies(const struct ctxprof_segment *segment, int field)
{
	return field == CTXPROF_PROFRAW_NAMES_ADDRESS ||
	       field == CTXPROF_PROFRAW_UNIFORMS_DELTA ||
	       (field == CTXPROF_PROFRAW_BITMAPS_DELTA &&
		!ctxprof_llvm_left(&segment->bitmaps));
}

static uint64_t key_of(const struct ctxprof_segment *segments, size_t count)
{
	uint64_t key = 0;

	for (const struct ctxprof_segment *segment = segments;
	     segment < segments + count; segment++) {
		for (int i = 0; i < CTXPROF_PROFRAW_FIELDS; i++)
			if (!varies(segment, i))
				key = ctxprof_mix(key, segment->header[i]);
		key = hash_bytes(ctxprof_llvm_rest(&segment->ids), key);
		key = hash_bytes(ctxprof_llvm_rest(&segment->names), key);
		key = hash_bytes(ctxprof_llvm_rest(&segment->vtable_names),
				 key);
	}
	return key | 1;
}

static void clear_pointers(const struct ctxprof_segment *segment, void *record)
{
	memset((uint8_t *)record + segment->pointers_at, 0,
	       2 * segment->pointer_size);
}

static bool same_records(const struct ctxprof_plan *plan,
			 const struct ctxprof_segment *segment)
{
	const struct ctxprof_bytes records =
		ctxprof_llvm_rest(&segment->records);
	const size_t size = segment->record_size;
	uint8_t mask[CTXPROF_PROFRAW_MAX_RECORD];
	uint64_t differs = 0;

	if (records.size != plan->records.size)
		return false;
	memset(mask, 0xff, sizeof(mask));
	clear_pointers(segment, mask);
	for (size_t at = 0; at < records.size && !differs; at += size) {
#pragma GCC unroll 9
		for (size_t word = 0; word < RECORD_WORDS; word++) {
			if (8 * word == size)
				break;
			differs |=
				(ctxprof_load64(records.data + at + 8 * word) &
				 ctxprof_load64(mask + 8 * word)) ^
				ctxprof_load64(plan->records.data + at +
					       8 * word);
		}
	}
	return !differs;
}

static bool fits(const struct ctxprof_layout *layout,
		 const struct ctxprof_segment *segments, size_t count)
{
	if (layout->plans.count != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!same_records(&layout->plans.items[i], &segments[i]))
			return false;
	return true;
}

static enum ctxprof_status check_span(const struct ctxprof_llvm_input *section,
				      uint64_t offset, uint64_t size)
{
	const size_t left = ctxprof_llvm_left(section);

	if (offset <= left && size <= left - offset)
		return CTXPROF_OK;
	return ctxprof_fail(section->err, CTXPROF_CORRUPT,
			    "expected %s within %zu bytes, found %" PRIu64
			    " bytes at %" PRId64,
			    section->section, left, size, (int64_t)offset);
}

static bool add_run(struct ctxprof_plan *plan, struct ctxprof_run run,
		    size_t counter_size)
{
	if (plan->runs.count) {
		struct ctxprof_run *last =
			&plan->runs.items[plan->runs.count - 1];

		if (last->from + last->length * counter_size == run.from &&
		    last->cell + last->length == run.cell &&
		    last->repeat == run.repeat) {
			last->length += run.length;
			return true;
		}
	}
	return ctxprof_array_push(&plan->runs, run);
}

/*
 * Records come in the order of the names, as a rule. One that claims a later
 * name than all before it has a `fresh` GUID.
 */
static bool claim_name(struct ctxprof_layout *layout, uint64_t guid,
		       bool *fresh)
{
	const struct ctxprof_names *names = &layout->profile.names;
	const struct ctxprof_name *name;
	size_t place = layout->names_claimed;

	if (place == names->list.count ||
	    names->list.items[place].guid != guid) {
		name = ctxprof_names_find(names, guid);
		if (!name)
			return false;
		place = (size_t)(name - names->list.items);
	}
	*fresh = place >= layout->names_claimed;
	if (*fresh)
		layout->names_claimed = place + 1;
	return true;
}

/* Gives the context of a function; they have the same position. */
static uint32_t place(struct ctxprof_profile *profile,
		      const struct ctxprof_function *function, bool fresh)
{
	uint32_t context = (uint32_t)profile->functions.count;

	if (!fresh)
		context = ctxprof_profile_intern_function(profile, function);
	else if (!ctxprof_array_push(&profile->functions, *function))
		return CTXPROF_NONE;
	if (context != profile->nodes.count)
		return context;
	return ctxprof_profile_append_node(
		profile, &(struct ctxprof_node){ .kind = CTXPROF_NODE_FLAT,
						 .parent = CTXPROF_NONE,
						 .target = context });
}

static enum ctxprof_status
plan_record(struct ctxprof_layout *layout, struct ctxprof_plan *plan,
	    const struct ctxprof_segment *segment,
	    const struct ctxprof_segment_record *record)
{
	struct ctxprof_profile *profile = &layout->profile;
	struct ctxprof_error *err = segment->records.err;
	const size_t contexts = profile->nodes.count;
	const uint32_t stamp =
		segment->temporal ? 8 / (uint32_t)segment->counter_size : 0;
	struct ctxprof_function function = {
		.guid = record->guid,
		.shape = record->hash,
		.counters =
			record->counters > stamp ? record->counters - stamp : 0,
		.bitmap_bytes = record->bitmap_bytes,
	};
	struct ctxprof_run run = {
		.from = record->counters_at + stamp * segment->counter_size,
		.length = function.counters,
	};
	struct ctxprof_extra extra = { .guid = record->guid,
				       .stamp_at = record->counters_at,
				       .bitmap_at = record->bitmap_at,
				       .bitmap_bytes = record->bitmap_bytes };
	uint32_t more = stamp | record->bitmap_bytes;
	bool fresh;

	CTXPROF_TRY(check_span(&segment->counters, record->counters_at,
			       record->counters * segment->counter_size));
	CTXPROF_TRY(check_span(&segment->bitmaps, record->bitmap_at,
			       record->bitmap_bytes));
	CTXPROF_TRY(ctxprof_llvm_check_function(profile, function.counters,
						function.bitmap_bytes, err));
	if (!claim_name(layout, record->guid, &fresh))
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a name for the GUID 0x%016" PRIx64
				    ", found none",
				    record->guid);
	for (int kind = 0; kind < CTXPROF_VALUE_KINDS; kind++)
		more |= function.value_sites[kind] = extra.value_sites[kind] =
			record->value_sites[kind];
	extra.context = place(profile, &function, fresh);
	if (extra.context == CTXPROF_NONE)
		return ctxprof_fail_nomem(err);
	run.cell = profile->nodes.items[extra.context].cell;
	run.repeat = extra.context < contexts;
	if (!add_run(plan, run, segment->counter_size) ||
	    (more && !ctxprof_array_push(&plan->extras, extra)))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status plan_records(struct ctxprof_layout *layout,
					struct ctxprof_plan *plan,
					const struct ctxprof_segment *segment)
{
	struct ctxprof_llvm_input in = segment->records;
	const uint64_t limit = MAX_SHARING * (segment->values.cursor.offset -
					      in.cursor.offset);
	const struct ctxprof_bytes records = ctxprof_llvm_rest(&in);
	uint64_t claimed = 0;

	ctxprof_put(&plan->records, records.data, records.size);
	if (plan->records.failed)
		return ctxprof_fail_nomem(in.err);
	for (size_t i = 0; ctxprof_llvm_left(&in); i++) {
		const struct ctxprof_segment_record record =
			ctxprof_segment_record(segment, i);
		enum ctxprof_status status;

		ctxprof_llvm_skip(&in, 1, segment->record_size);
		clear_pointers(segment,
			       plan->records.data + i * segment->record_size);
		status = plan_record(layout, plan, segment, &record);
		claimed += record.counters * segment->counter_size +
			   record.bitmap_bytes;
		if (status)
			return ctxprof_llvm_fail(&in, status,
						 "record %zu: %s%s", i,
						 in.err->message,
						 status == CTXPROF_CORRUPT
							 ? CTXPROF_PROFRAW_MIXED
							 : "");
		if (claimed > limit)
			return ctxprof_llvm_corrupt(
				&in,
				"record %zu: the same counters are claimed "
				"again and again" CTXPROF_PROFRAW_MIXED,
				i);
	}
	return CTXPROF_OK;
}

static void release_plan(struct ctxprof_plan *plan)
{
	ctxprof_buffer_release(&plan->records);
	free(plan->runs.items);
	free(plan->extras.items);
	ctxprof_addresses_release(&plan->addresses);
}

/* Leaves `count` empty plans, with the memory that they had. */
static bool clear_layout(struct ctxprof_layout *layout, size_t count)
{
	layout->key = layout->names_claimed = 0;
	ctxprof_profile_clear(&layout->profile);
	ctxprof_annex_free(layout->annex);
	layout->annex = NULL;
	while (layout->plans.count > count)
		release_plan(&layout->plans.items[--layout->plans.count]);
	ctxprof_array_each(plan, &layout->plans) {
		ctxprof_buffer_clear(&plan->records);
		plan->runs.count = plan->extras.count = 0;
		ctxprof_addresses_release(&plan->addresses);
	}
	while (layout->plans.count < count)
		if (!ctxprof_array_push(&layout->plans,
					(struct ctxprof_plan){ 0 }))
			return false;
	return true;
}

/* The header's numbers have been checked against the size of the file. */
static bool reserve(struct ctxprof_profile *profile,
		    const struct ctxprof_segment *segment)
{
	const size_t records = segment->header[CTXPROF_PROFRAW_RECORDS];
	const size_t counters = segment->header[CTXPROF_PROFRAW_COUNTERS];

	return records > CTXPROF_MAX_FUNCTIONS ||
	       counters > CTXPROF_MAX_CELLS ||
	       (ctxprof_names_reserve(&profile->names, records) &&
		ctxprof_array_reserve(&profile->functions, records) &&
		ctxprof_array_reserve(&profile->nodes, records) &&
		ctxprof_array_reserve(&profile->cells, counters));
}

static enum ctxprof_status make_layout(struct ctxprof_layout *layout,
				       struct ctxprof_guids *guids,
				       const struct ctxprof_segment *segments,
				       size_t count, uint64_t key,
				       struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = &layout->profile;
	uint64_t identity = key;

	if (!clear_layout(layout, count))
		return ctxprof_fail_nomem(err);
	profile->series.kind = segments->kind;
	layout->memory = 0;
	for (size_t i = 0; i < count; i++) {
		const struct ctxprof_segment *segment = &segments[i];
		struct ctxprof_plan *plan = &layout->plans.items[i];

		CTXPROF_TRY(
			ctxprof_llvm_read_binary_ids(segment->ids, profile));
		if (!reserve(profile, segment))
			return ctxprof_fail_nomem(err);
		CTXPROF_TRY(ctxprof_guids_read(guids, segment->names,
					       &profile->names));
		CTXPROF_TRY(ctxprof_llvm_read_vtables(segment->vtable_names,
						      profile));
		CTXPROF_TRY(plan_records(layout, plan, segment));
		identity = hash_bytes(ctxprof_buffer_bytes(&plan->records),
				      identity);
		layout->memory += plan->records.size;
	}
	for (size_t i = 0; i < count; i++)
		if ((!i || segments[i].version != segments[i - 1].version) &&
		    !ctxprof_segment_add_versions(&segments[i], profile))
			return ctxprof_fail_nomem(err);
	if (!ctxprof_annex_seal(profile->annex))
		return ctxprof_fail_nomem(err);
	CTXPROF_TRY(
		ctxprof_annex_merge(&layout->annex, profile->annex, 1, err));
	memcpy(layout->build, profile->series.build, sizeof(layout->build));
	profile->layout = identity | 1;
	profile->layout_nodes = profile->nodes.count;
	layout->memory += ctxprof_profile_memory(profile);
	layout->key = key;
	return CTXPROF_OK;
}

static void free_layout(struct ctxprof_layout *layout)
{
	clear_layout(layout, 0);
	ctxprof_profile_release(&layout->profile);
	free(layout->plans.items);
	free(layout);
}

/* Drops the layouts that were used longest ago, until another one fits. */
static void make_room(struct ctxprof_layouts *layouts)
{
	for (;;) {
		struct ctxprof_layout **oldest = NULL;
		size_t memory = 0;

		ctxprof_array_each(layout, &layouts->list) {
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
static struct ctxprof_layout *spare_layout(struct ctxprof_layouts *layouts)
{
	struct ctxprof_layout *spare;

	make_room(layouts);
	ctxprof_array_each(layout, &layouts->list)
		if (!(*layout)->repeated && (*layout)->used != layouts->file)
			return *layout;
	spare = calloc(1, sizeof(*spare));
	if (spare && ctxprof_array_push(&layouts->list, spare))
		return spare;
	free(spare);
	return NULL;
}

enum ctxprof_status ctxprof_layouts_get(struct ctxprof_layouts *layouts,
					const struct ctxprof_segment *segments,
					size_t count,
					struct ctxprof_layout **out,
					struct ctxprof_error *err)
{
	const uint64_t key = key_of(segments, count);
	struct ctxprof_layout *layout;

	ctxprof_array_each(known, &layouts->list) {
		if ((*known)->key == key && fits(*known, segments, count)) {
			*out = *known;
			(*out)->used = layouts->file;
			(*out)->repeated = true;
			return CTXPROF_OK;
		}
	}
	layout = spare_layout(layouts);
	if (!layout)
		return ctxprof_fail_nomem(err);
	layout->used = layouts->file;
	CTXPROF_TRY(make_layout(layout, &layouts->guids, segments, count, key,
				err));
	for (size_t i = 0; i < CTXPROF_LAYOUTS_REMEMBERED; i++)
		layout->repeated |= layouts->keys[i] == key;
	layouts->keys[layouts->made++ % CTXPROF_LAYOUTS_REMEMBERED] = key;
	*out = layout;
	return CTXPROF_OK;
}

void ctxprof_layouts_release(struct ctxprof_layouts *layouts)
{
	ctxprof_array_each(layout, &layouts->list)
		free_layout(*layout);
	free((void *)layouts->list.items);
	ctxprof_guids_release(&layouts->guids);
}
