/* Reading what clang's and rustc's own runtime writes. */
#include "store/format/format.h"
#include "store/format/llvm/build.h"
#include "store/format/llvm/foreign.h"
#include "store/format/llvm/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#define MEMPROF_MAGIC UINT64_C(0xff6d70726f667281)

/* No run counts this far, and one such number would spoil a total for good. */
#define MAX_COUNT (UINT64_C(1) << 56)

struct entry {
	uint64_t time, guid;
};

struct state {
	struct ctxprof_layouts layouts;
	CTXPROF_ARRAY(struct ctxprof_segment) segments;
	CTXPROF_ARRAY(struct entry) entries; /* first entries of functions */
	struct ctxprof_llvm_trace trace;
	CTXPROF_ARRAY(struct ctxprof_foreign_call) calls;
};

static enum ctxprof_status refuse_count(const struct ctxprof_llvm_input *in,
					uint64_t count)
{
	return ctxprof_llvm_corrupt(
		in,
		"expected a count of at most 2^56, found %" PRIu64
		"; the program overwrote its counters, or the file is damaged",
		count);
}

/* Every case, one counter at a time. */
static enum ctxprof_status read_run(const struct ctxprof_segment *segment,
				    const struct ctxprof_run *run,
				    uint64_t *cells)
{
	struct ctxprof_llvm_input in = segment->counters;

	ctxprof_llvm_skip(&in, 1, run->from);
	for (uint32_t i = 0; i < run->length; i++) {
		uint64_t count = ctxprof_llvm_take(&in, segment->counter_size);

		if (segment->counter_size == 1)
			count = !count; /* a covered block clears its byte */
		if (count > MAX_COUNT)
			return refuse_count(&in, count);
		cells[i] = ctxprof_count_add(run->repeat ? cells[i] : 0, count);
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
		bits |= to[i] = ctxprof_load64(from + 8 * i);
	return bits < MAX_COUNT;
}

static enum ctxprof_status read_counters(const struct ctxprof_segment *segment,
					 const struct ctxprof_plan *plan,
					 struct ctxprof_profile *profile)
{
	const uint8_t *counters = ctxprof_llvm_rest(&segment->counters).data;
	const bool usual =
		segment->counter_size == 8 && !segment->counters.big_endian;

	ctxprof_array_each(run, &plan->runs) {
		uint64_t *cells = profile->cells.items + run->cell;

		if (!usual || run->repeat ||
		    !copy_counts(cells, counters + run->from, run->length))
			CTXPROF_TRY(read_run(segment, run, cells));
	}
	return CTXPROF_OK;
}

/* Turns the address in a tally into a GUID. False when memory is out. */
static bool name_target(struct state *state, const struct ctxprof_plan *plan,
			struct ctxprof_node *tally, uint32_t position)
{
	const uint64_t address = tally->target;

	if (tally->kind == CTXPROF_NODE_VALUE_VTABLE)
		tally->target =
			ctxprof_addresses_vtable(&plan->addresses, address);
	if (tally->kind != CTXPROF_NODE_VALUE_CALL)
		return true;
	tally->target = ctxprof_addresses_function(&plan->addresses, address);
	return tally->target || state->segments.count == 1 ||
	       ctxprof_array_push(
		       &state->calls,
		       (struct ctxprof_foreign_call){ address, 0, position });
}

static enum ctxprof_status read_values(struct state *state,
				       struct ctxprof_llvm_input *in,
				       const struct ctxprof_plan *plan,
				       const struct ctxprof_extra *extra,
				       struct ctxprof_profile *profile)
{
	const size_t first = profile->nodes.count;
	uint32_t sites[CTXPROF_VALUE_KINDS];

	if (!ctxprof_llvm_left(in)) {
		in->last = in->cursor.offset;
		return ctxprof_llvm_corrupt(
			in, "expected more, found none; the file is cut short, "
			    "or comes from continuous mode (%%c), which needs "
			    "a program compiled with -mllvm -disable-vp");
	}
	CTXPROF_TRY(
		ctxprof_llvm_read_values(in, profile, extra->context, sites));
	for (int kind = 0; kind < CTXPROF_VALUE_KINDS; kind++)
		if (sites[kind] != extra->record.value_sites[kind])
			return ctxprof_llvm_corrupt(
				in,
				"expected %" PRIu32 " sites of kind %d, found "
				"%" PRIu32 CTXPROF_PROFRAW_MIXED,
				extra->record.value_sites[kind], kind,
				sites[kind]);
	for (size_t i = first; i < profile->nodes.count; i++) {
		struct ctxprof_node *tally = &profile->nodes.items[i];

		if (*ctxprof_node_cells(profile, tally) > MAX_COUNT)
			return refuse_count(
				in, *ctxprof_node_cells(profile, tally));
		if (!name_target(state, plan, tally, (uint32_t)i))
			return ctxprof_fail_nomem(in->err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_bitmap(const struct ctxprof_segment *segment,
				       const struct ctxprof_extra *extra,
				       struct ctxprof_profile *profile)
{
	struct ctxprof_llvm_input in = segment->bitmaps;

	ctxprof_llvm_skip(&in, 1, extra->record.bitmap_at);
	return ctxprof_llvm_read_bitmap(
		ctxprof_llvm_section(&in, 1, extra->record.bitmap_bytes,
				     "bitmap"),
		1, profile, extra->context);
}

static bool read_stamp(struct state *state,
		       const struct ctxprof_segment *segment,
		       const struct ctxprof_extra *extra)
{
	const struct entry entry = {
		ctxprof_llvm_load(ctxprof_llvm_rest(&segment->counters).data +
					  extra->record.counters_at,
				  8, segment->counters.big_endian),
		extra->record.guid
	};

	/* Counters start as zeros, but the bytes of coverage as ones. */
	return !entry.time || entry.time == UINT64_MAX ||
	       ctxprof_array_push(&state->entries, entry);
}

static enum ctxprof_status read_extras(struct state *state,
				       const struct ctxprof_segment *segment,
				       struct ctxprof_plan *plan,
				       struct ctxprof_profile *profile)
{
	struct ctxprof_llvm_input values = segment->values;

	if (ctxprof_llvm_left(&values) &&
	    !ctxprof_addresses_update(&plan->addresses, segment))
		return ctxprof_fail_nomem(values.err);
	ctxprof_array_each(extra, &plan->extras) {
		const uint32_t *sites = extra->record.value_sites;

		if (segment->temporal && !read_stamp(state, segment, extra))
			return ctxprof_fail_nomem(values.err);
		if (extra->record.bitmap_bytes)
			CTXPROF_TRY(read_bitmap(segment, extra, profile));
		if (sites[0] || sites[1] || sites[2])
			CTXPROF_TRY(read_values(state, &values, plan, extra,
						profile));
	}
	values.last = values.cursor.offset;
	if (ctxprof_llvm_left(&values))
		return ctxprof_llvm_corrupt(&values,
					    "expected their end, found %zu "
					    "more bytes" CTXPROF_PROFRAW_MIXED,
					    ctxprof_llvm_left(&values));
	return CTXPROF_OK;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return CTXPROF_COMPARE(a->time, b->time)
		       ?: CTXPROF_COMPARE(a->guid, b->guid);
}

static bool add_trace(struct state *state, struct ctxprof_profile *profile)
{
	if (!state->entries.count)
		return true;
	qsort(state->entries.items, state->entries.count, sizeof(struct entry),
	      compare_entries);
	if (!ctxprof_llvm_trace_start(&state->trace))
		return false;
	ctxprof_array_each(entry, &state->entries)
		if (!ctxprof_array_push(&state->trace.words, entry->guid))
			return false;
	return ctxprof_llvm_add_trace(profile, &state->trace, 1) &&
	       ctxprof_llvm_add_traces_seen(profile, 1);
}

/* Takes from a layout's profile whatever its last file and reader left. */
static enum ctxprof_status start_over(struct ctxprof_layout *layout,
				      const struct ctxprof_segment *segment,
				      struct ctxprof_error *err)
{
	struct ctxprof_profile *profile = &layout->profile;

	ctxprof_profile_truncate(profile, profile->layout_nodes);
	profile->id = (struct ctxprof_id){ 0 };
	profile->stats = (struct ctxprof_stats){ .profiles = 1 };
	profile->series = (struct ctxprof_series){ .kind = segment->kind };
	memcpy(profile->series.build, layout->build, sizeof(layout->build));
	if (!layout->annex_grew)
		return CTXPROF_OK;
	ctxprof_annex_free(profile->annex);
	profile->annex = NULL;
	CTXPROF_TRY(
		ctxprof_annex_merge(&profile->annex, layout->annex, 1, err));
	layout->annex_grew = false;
	return CTXPROF_OK;
}

/* Segments of one kind make one profile. */
static enum ctxprof_status read_profile(struct ctxprof_reader *reader,
					struct state *state,
					const struct ctxprof_segment *segments,
					size_t count, struct ctxprof_error *err)
{
	struct ctxprof_layout *layout;

	CTXPROF_TRY(ctxprof_layouts_get(&state->layouts, segments, count,
					&layout, err));
	CTXPROF_TRY(start_over(layout, segments, err));
	state->entries.count = state->calls.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct ctxprof_plan *plan = &layout->plans.items[i];

		CTXPROF_TRY(
			read_counters(&segments[i], plan, &layout->profile));
		CTXPROF_TRY(read_extras(state, &segments[i], plan,
					&layout->profile));
	}
	layout->annex_grew = state->entries.count || state->calls.count;
	if (!add_trace(state, &layout->profile) ||
	    !ctxprof_foreign_add(&layout->profile, state->calls.items,
				 state->calls.count, segments, count) ||
	    (layout->annex_grew &&
	     !ctxprof_annex_seal(layout->profile.annex)) ||
	    !ctxprof_reader_yield(reader, &layout->profile))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

/* By kind, and then in the order of the file, which has the program first. */
static int compare_segments(const void *left, const void *right)
{
	const struct ctxprof_segment *a = left, *b = right;

	return CTXPROF_COMPARE(a->kind, b->kind)
		       ?: CTXPROF_COMPARE(a->ids.last, b->ids.last);
}

static enum ctxprof_status find_segments(struct state *state,
					 struct ctxprof_llvm_input in)
{
	state->segments.count = 0;
	do {
		if (state->segments.count == CTXPROF_PROFRAW_MAX_SEGMENTS)
			return ctxprof_llvm_fail(
				&in, CTXPROF_LIMIT,
				"more than the limit of %d profiles in a file",
				CTXPROF_PROFRAW_MAX_SEGMENTS);
		if (!ctxprof_array_reserve(&state->segments, 1))
			return ctxprof_fail_nomem(in.err);
		CTXPROF_TRY(ctxprof_segment_open(
			&state->segments.items[state->segments.count++], &in));
		while (ctxprof_llvm_left(&in) && !*ctxprof_llvm_rest(&in).data)
			in.cursor.offset++; /* padding */
	} while (ctxprof_llvm_left(&in));
	qsort(state->segments.items, state->segments.count,
	      sizeof(struct ctxprof_segment), compare_segments);
	return CTXPROF_OK;
}

static bool matches(struct ctxprof_bytes bytes)
{
	return ctxprof_segment_matches(bytes) ||
	       (bytes.size >= 8 && ctxprof_load64(bytes.data) == MEMPROF_MAGIC);
}

static enum ctxprof_status read_profraw(struct ctxprof_reader *reader,
					void **kept, struct ctxprof_bytes bytes,
					struct ctxprof_error *err)
{
	const struct ctxprof_segment *segments;
	struct state *state;

	if (!ctxprof_segment_matches(bytes))
		return ctxprof_fail(
			err, CTXPROF_UNSUPPORTED,
			"a raw memory profile, which means nothing without its "
			"binary; run llvm-profdata merge with "
			"--profiled-binary=BINARY, and add the .profdata file "
			"that it writes");
	if (!*kept && !(*kept = calloc(1, sizeof(*state))))
		return ctxprof_fail_nomem(err);
	state = *kept;
	state->layouts.file++;
	CTXPROF_TRY(find_segments(
		state, (struct ctxprof_llvm_input){ .cursor.bytes = bytes,
						    .err = err }));
	segments = state->segments.items;
	for (size_t first = 0, end = 1; first < state->segments.count; end++) {
		if (end < state->segments.count &&
		    segments[end].kind == segments[first].kind)
			continue;
		CTXPROF_TRY(read_profile(reader, state, segments + first,
					 end - first, err));
		first = end;
	}
	return CTXPROF_OK;
}

static void free_state(void *kept)
{
	struct state *state = kept;

	ctxprof_layouts_release(&state->layouts);
	free(state->segments.items);
	free(state->entries.items);
	free(state->calls.items);
	free(state->trace.words.items);
	free(state);
}

const struct ctxprof_format ctxprof_format_profraw = {
	.name = "profraw",
	.matches = matches,
	.read = read_profraw,
	.free_state = free_state,
};
