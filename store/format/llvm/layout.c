#include "store/format/llvm/layout.h"

#include "store/format/llvm/build.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* twice as fast, with the widest vectors */
#else
#include <xxhash.h>
#endif

/* What one reader keeps, beside the layout in use. */
#define MAX_LAYOUTS 64
#define MAX_MEMORY (128 << 20)

/* Records of one function may share counters, but not without end. */
#define MAX_SHARING 8

static uint64_t hash_bytes(struct ctxprof_bytes bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* Leaves out an address, and the distance to a section that is absent. */
static void steady_header(const struct ctxprof_segment *segment,
			  uint64_t header[CTXPROF_PROFRAW_FIELDS])
{
	memcpy(header, segment->header, sizeof(segment->header));
	header[CTXPROF_PROFRAW_NAMES_ADDRESS] = 0;
	header[CTXPROF_PROFRAW_UNIFORMS_DELTA] = 0;
	if (!ctxprof_llvm_left(&segment->bitmaps))
		header[CTXPROF_PROFRAW_BITMAPS_DELTA] = 0;
}

/* Leaves out their absolute pointers. */
static uint64_t hash_records(const struct ctxprof_segment *segment,
			     uint64_t seed)
{
	struct ctxprof_bytes rest = ctxprof_llvm_rest(&segment->records);
	_Alignas(64) uint8_t copy[128 * CTXPROF_PROFRAW_MAX_RECORD];
	const size_t step = segment->record_size;

	while (rest.size) {
		const size_t size =
			rest.size < 128 * step ? rest.size : 128 * step;

		memcpy(copy, rest.data, size);
		for (size_t at = segment->pointers_at; at < size; at += step) {
			memset(copy + at, 0, 8);
			memset(copy + at + 2 * segment->pointer_size - 8, 0, 8);
		}
		seed = hash_bytes((struct ctxprof_bytes){ copy, size }, seed);
		rest.data += size;
		rest.size -= size;
	}
	return seed;
}

/* The seed is this process's own, so that nobody can make two files collide. */
static uint64_t key_of(const struct ctxprof_segment *segments, size_t count)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it gives an address. */
	const uint8_t *random = (const uint8_t *)getauxval(AT_RANDOM);
	uint64_t key = hash_bytes((struct ctxprof_bytes){ random, 16 }, 0);

	for (const struct ctxprof_segment *segment = segments;
	     segment < segments + count; segment++) {
		uint64_t header[CTXPROF_PROFRAW_FIELDS];

		steady_header(segment, header);
		key = XXH3_64bits_withSeed(header, sizeof(header), key);
		key = hash_bytes(ctxprof_llvm_rest(&segment->ids), key);
		key = hash_records(segment, key);
		key = hash_bytes(ctxprof_llvm_rest(&segment->names), key);
		key = hash_bytes(ctxprof_llvm_rest(&segment->vtable_names),
				 key);
	}
	return key ?: 1;
}

/* Whether the plans stay within these segments, whatever a hash may say. */
static bool fits(const struct ctxprof_layout *layout,
		 const struct ctxprof_segment *segments, size_t count)
{
	uint64_t header[CTXPROF_PROFRAW_FIELDS];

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

/*
 * Gives the context of a record's function; the two have one position. Both are
 * built in place, as copying a struct just written would stall the processor.
 */
static uint32_t place(struct ctxprof_profile *profile,
		      const struct ctxprof_segment_record *record,
		      uint32_t counters, bool fresh)
{
	uint32_t context = (uint32_t)profile->functions.count;
	struct ctxprof_function *function;

	if (!ctxprof_array_reserve(&profile->functions, 1) ||
	    !ctxprof_array_reserve(&profile->nodes, 1) ||
	    !ctxprof_array_reserve(&profile->cells, counters))
		return CTXPROF_NONE;
	function = &profile->functions.items[context];
	*function = (struct ctxprof_function){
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
		context = ctxprof_profile_intern_function(profile, function);
	if (context == profile->nodes.count) {
		profile->nodes.items[profile->nodes.count++] =
			(struct ctxprof_node){
				.kind = CTXPROF_NODE_FLAT,
				.parent = CTXPROF_NONE,
				.target = context,
				.cell = (uint32_t)profile->cells.count,
			};
		profile->cells.count += counters; /* each file fills them */
	}
	return context;
}

static bool add_extra(struct ctxprof_plan *plan,
		      const struct ctxprof_segment_record *record,
		      uint32_t context, bool temporal)
{
	const uint32_t *sites = record->value_sites;

	if (!temporal && !record->bitmap_bytes && !sites[0] && !sites[1] &&
	    !sites[2])
		return true;
	return ctxprof_array_push(&plan->extras,
				  (struct ctxprof_extra){ *record, context });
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
	struct ctxprof_run run = {
		.from = record->counters_at + stamp * segment->counter_size,
		.length =
			record->counters > stamp ? record->counters - stamp : 0,
	};
	uint32_t context;
	bool fresh;

	CTXPROF_TRY(check_span(&segment->counters, record->counters_at,
			       record->counters * segment->counter_size));
	CTXPROF_TRY(check_span(&segment->bitmaps, record->bitmap_at,
			       record->bitmap_bytes));
	CTXPROF_TRY(ctxprof_llvm_check_function(profile, run.length,
						record->bitmap_bytes, err));
	if (!claim_name(layout, record->guid, &fresh))
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a name for the GUID 0x%016" PRIx64
				    ", found none",
				    record->guid);
	context = place(profile, record, run.length, fresh);
	if (context == CTXPROF_NONE)
		return ctxprof_fail_nomem(err);
	run.cell = profile->nodes.items[context].cell;
	run.repeat = context < contexts;
	if (!add_run(plan, run, segment->counter_size) ||
	    !add_extra(plan, record, context, segment->temporal))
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
	uint64_t claimed = 0;

	steady_header(segment, plan->header);
	for (size_t i = 0; ctxprof_llvm_left(&in); i++) {
		struct ctxprof_segment_record record;
		enum ctxprof_status status;

		ctxprof_llvm_skip(&in, 1, segment->record_size);
		ctxprof_segment_record(segment, i, &record);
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
	free(plan->runs.items);
	free(plan->extras.items);
	ctxprof_addresses_release(&plan->addresses);
}

/* Leaves `count` empty plans, with the memory that they had. */
static bool clear_layout(struct ctxprof_layout *layout, size_t count)
{
	layout->names_claimed = 0;
	ctxprof_profile_clear(&layout->profile);
	ctxprof_annex_free(layout->annex);
	layout->annex = NULL;
	while (layout->plans.count > count)
		release_plan(&layout->plans.items[--layout->plans.count]);
	ctxprof_array_each(plan, &layout->plans) {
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
		layout->memory +=
			plan->runs.count * sizeof(struct ctxprof_run) +
			plan->extras.count * sizeof(struct ctxprof_extra);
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
	profile->layout = key;
	profile->layout_nodes = profile->nodes.count;
	layout->memory += ctxprof_profile_memory(profile);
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
		if ((*known)->profile.layout == key &&
		    fits(*known, segments, count)) {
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
