/* Reading what clang's and rustc's own runtime writes. */
#include "store/format/format.h"
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/foreign.h"
#include "store/format/instrprof/layout_cache.h"

#include <inttypes.h>
#include <stdlib.h>

/* No run counts this far, and one such number would spoil a total for good. */
#define MAX_COUNT (UINT64_C(1) << 56)

struct profraw_entry {
	uint64_t time, guid;
};

struct profraw_state {
	uint64_t greatest_count; /* that is believed */
	struct instrprof_layouts layouts;
	ARRAY(struct instrprof_segment) segments;
	ARRAY(struct profraw_entry) entries; /* first entries of functions */
	struct instrprof_trace trace;
	ARRAY(struct instrprof_foreign_call) calls;
};

static enum ctxprof_status refuse_count(const struct instrprof_input *in,
					uint64_t count)
{
	return instrprof_corrupt(
		in,
		"expected a count of at most 2^56, found %" PRIu64
		"; the program overwrote its counters, or the file is damaged",
		count);
}

/* Every case, one counter at a time. */
static enum ctxprof_status read_run(const struct instrprof_segment *segment,
				    const struct instrprof_run *run,
				    uint64_t greatest, uint64_t *cells)
{
	struct instrprof_input in = segment->counters;

	instrprof_skip(&in, 1, run->from);
	for (uint32_t i = 0; i < run->length; i++) {
		uint64_t count = instrprof_take(&in, segment->counter_size);

		if (segment->counter_size == 1)
			count = !count; /* a covered block clears its byte */
		if (count > greatest)
			return refuse_count(&in, count);
		cells[i] = count_add(run->repeat ? cells[i] : 0, count);
	}
	return CTXPROF_OK;
}

/* The usual case. False if some count may be too great. */
static bool copy_counts(uint64_t *restrict to, const uint8_t *restrict from,
			size_t length)
{
	uint64_t bits = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < length; i++)
		bits |= to[i] = load64(from + 8 * i);
	return bits < MAX_COUNT;
}

static enum ctxprof_status
read_counters(const struct instrprof_segment *segment,
	      const struct instrprof_plan *plan, uint64_t greatest,
	      struct profile *profile)
{
	const uint8_t *counters = instrprof_rest(&segment->counters).data;
	const bool usual =
		segment->counter_size == 8 && !segment->counters.big_endian;

	array_each(run, &plan->runs) {
		uint64_t *cells = profile->cells.items + run->cell;

		if (!usual || run->repeat ||
		    !copy_counts(cells, counters + run->from, run->length))
			TRY(read_run(segment, run, greatest, cells));
	}
	return CTXPROF_OK;
}

/* Turns the address in a tally into a GUID. False when memory is out. */
static bool name_target(struct profraw_state *state,
			const struct instrprof_plan *plan, struct node *tally,
			uint32_t position)
{
	const uint64_t address = tally->target;

	if (tally->kind == NODE_VALUE_VTABLE)
		tally->target =
			instrprof_addresses_vtable(&plan->addresses, address);
	if (tally->kind != NODE_VALUE_CALL)
		return true;
	tally->target = instrprof_addresses_function(&plan->addresses, address);
	return tally->target || state->segments.count == 1 ||
	       array_push(&state->calls, (struct instrprof_foreign_call){
						 address, 0, position });
}

static enum ctxprof_status read_values(struct profraw_state *state,
				       struct instrprof_input *in,
				       const struct instrprof_plan *plan,
				       const struct instrprof_extra *extra,
				       struct profile *profile)
{
	const size_t first = profile->nodes.count;
	uint32_t sites[VALUE_KINDS];

	if (!instrprof_left(in)) {
		in->last = in->cursor.offset;
		return instrprof_corrupt(
			in, "expected more, found none; the file is cut short, "
			    "or comes from continuous mode (%%c), which needs "
			    "a program compiled with -mllvm -disable-vp");
	}
	TRY(instrprof_read_values(in, profile, extra->context, sites));
	for (int kind = 0; kind < VALUE_KINDS; kind++)
		if (sites[kind] != extra->record.value_sites[kind])
			return instrprof_corrupt(
				in,
				"expected %" PRIu32 " sites of kind %d, found "
				"%" PRIu32 PROFRAW_MIXED,
				extra->record.value_sites[kind], kind,
				sites[kind]);
	for (size_t i = first; i < profile->nodes.count; i++) {
		struct node *tally = &profile->nodes.items[i];

		if (*node_cells(profile, tally) > state->greatest_count)
			return refuse_count(in, *node_cells(profile, tally));
		if (!name_target(state, plan, tally, (uint32_t)i))
			return fail_nomem(in->err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_bitmap(const struct instrprof_segment *segment,
				       const struct instrprof_extra *extra,
				       struct profile *profile)
{
	struct instrprof_input in = segment->bitmaps;

	instrprof_skip(&in, 1, extra->record.bitmap_at);
	return instrprof_read_bitmap(
		instrprof_section(&in, 1, extra->record.bitmap_bytes, "bitmap"),
		1, profile, extra->context);
}

static bool read_stamp(struct profraw_state *state,
		       const struct instrprof_segment *segment,
		       const struct instrprof_extra *extra)
{
	const struct profraw_entry entry = {
		instrprof_load(instrprof_rest(&segment->counters).data +
				       extra->record.counters_at,
			       8, segment->counters.big_endian),
		extra->record.guid
	};

	/* Counters start as zeros, but the bytes of coverage as ones. */
	return !entry.time || entry.time == UINT64_MAX ||
	       array_push(&state->entries, entry);
}

static enum ctxprof_status read_extras(struct profraw_state *state,
				       const struct instrprof_segment *segment,
				       struct instrprof_plan *plan,
				       struct profile *profile)
{
	struct instrprof_input values = segment->values;

	if (instrprof_left(&values) &&
	    !instrprof_addresses_update(&plan->addresses, segment))
		return fail_nomem(values.err);
	array_each(extra, &plan->extras) {
		const uint32_t *sites = extra->record.value_sites;

		if (segment->temporal && !read_stamp(state, segment, extra))
			return fail_nomem(values.err);
		if (extra->record.bitmap_bytes)
			TRY(read_bitmap(segment, extra, profile));
		if (sites[0] || sites[1] || sites[2])
			TRY(read_values(state, &values, plan, extra, profile));
	}
	values.last = values.cursor.offset;
	if (instrprof_left(&values))
		return instrprof_corrupt(&values,
					 "expected their end, found %zu "
					 "more bytes" PROFRAW_MIXED,
					 instrprof_left(&values));
	return CTXPROF_OK;
}

static int compare_entries(const void *left, const void *right)
{
	const struct profraw_entry *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->guid, b->guid);
}

static bool add_trace(struct profraw_state *state, struct profile *profile)
{
	if (!state->entries.count)
		return true;
	qsort(state->entries.items, state->entries.count,
	      sizeof(struct profraw_entry), compare_entries);
	if (!instrprof_trace_start(&state->trace))
		return false;
	array_each(entry, &state->entries)
		if (!array_push(&state->trace.words, entry->guid))
			return false;
	return instrprof_add_trace(profile, &state->trace, 1) &&
	       instrprof_add_traces_seen(profile, 1);
}

/* Takes from a layout's profile whatever its last file and reader left. */
static enum ctxprof_status start_over(struct instrprof_layout *layout,
				      const struct instrprof_segment *segment,
				      struct ctxprof_error *err)
{
	struct profile *profile = &layout->profile;

	profile_truncate(profile, layout->identity.nodes);
	/* A sum need not remember a program that may never come again. */
	if (layout->repeated)
		profile->layout = layout->identity;
	profile->id = (struct id){ 0 };
	profile->stats = (struct stats){ .profiles = 1 };
	profile->series = (struct series){ .kind = segment->kind };
	memcpy(profile->series.build, layout->build, sizeof(layout->build));
	if (!layout->metadata_grew)
		return CTXPROF_OK;
	metadata_free(profile->metadata);
	profile->metadata = NULL;
	TRY(metadata_merge(&profile->metadata, layout->metadata, 1, err));
	layout->metadata_grew = false;
	return CTXPROF_OK;
}

/* Segments of one kind make one profile. */
static enum ctxprof_status
read_profile(struct format_reader *reader, struct profraw_state *state,
	     const struct instrprof_segment *segments, size_t count,
	     struct ctxprof_error *err)
{
	struct instrprof_layout *layout;

	TRY(instrprof_layouts_get(&state->layouts, segments, count, &layout,
				  err));
	TRY(start_over(layout, segments, err));
	state->entries.count = state->calls.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct instrprof_plan *plan = &layout->plans.items[i];

		TRY(read_counters(&segments[i], plan, state->greatest_count,
				  &layout->profile));
		TRY(read_extras(state, &segments[i], plan, &layout->profile));
	}
	layout->metadata_grew = state->entries.count || state->calls.count;
	if (!add_trace(state, &layout->profile) ||
	    !instrprof_foreign_add(&layout->profile, state->calls.items,
				   state->calls.count, segments, count) ||
	    (layout->metadata_grew &&
	     !metadata_seal(layout->profile.metadata)) ||
	    !format_reader_yield(reader, &layout->profile))
		return fail_nomem(err);
	return CTXPROF_OK;
}

/* By kind, and then in the order of the file, which has the program first. */
static int compare_segments(const void *left, const void *right)
{
	const struct instrprof_segment *a = left, *b = right;

	return COMPARE(a->kind, b->kind) ?: COMPARE(a->ids.last, b->ids.last);
}

static enum ctxprof_status find_segments(struct profraw_state *state,
					 struct symfile_set *symfiles,
					 struct instrprof_input in)
{
	state->segments.count = 0;
	do {
		if (state->segments.count == PROFRAW_MAX_SEGMENTS)
			return instrprof_fail(
				&in, CTXPROF_LIMIT,
				"more than the limit of %d profiles in a file",
				PROFRAW_MAX_SEGMENTS);
		if (!array_reserve(&state->segments, 1))
			return fail_nomem(in.err);
		TRY(instrprof_segment_open(
			&state->segments.items[state->segments.count++], &in,
			symfiles));
		while (instrprof_left(&in) && !*instrprof_rest(&in).data)
			in.cursor.offset++; /* padding */
	} while (instrprof_left(&in));
	qsort(state->segments.items, state->segments.count,
	      sizeof(struct instrprof_segment), compare_segments);
	return CTXPROF_OK;
}

static enum ctxprof_status read_profraw(struct format_reader *reader,
					void **kept, struct bytes bytes,
					struct ctxprof_error *err)
{
	const struct format_options *options = format_reader_options(reader);
	const struct instrprof_segment *segments;
	struct profraw_state *state;

	if (!*kept && !(*kept = calloc(1, sizeof(*state))))
		return fail_nomem(err);
	state = *kept;
	state->greatest_count = options->wild_counts ? UINT64_MAX : MAX_COUNT;
	state->trace.longest = options->trace_length;
	state->layouts.file++;
	TRY(find_segments(
		state, options->symfiles,
		(struct instrprof_input){ .cursor.bytes = bytes, .err = err }));
	segments = state->segments.items;
	for (size_t first = 0, end = 1; first < state->segments.count; end++) {
		if (end < state->segments.count &&
		    segments[end].kind == segments[first].kind)
			continue;
		TRY(read_profile(reader, state, segments + first, end - first,
				 err));
		first = end;
	}
	return CTXPROF_OK;
}

static void free_state(void *kept)
{
	struct profraw_state *state = kept;

	instrprof_layouts_release(&state->layouts);
	free(state->segments.items);
	free(state->entries.items);
	free(state->calls.items);
	free(state->trace.words.items);
	free(state);
}

const struct format format_profraw = {
	.name = "profraw",
	.matches = instrprof_segment_matches,
	.read = read_profraw,
	.free_state = free_state,
};
