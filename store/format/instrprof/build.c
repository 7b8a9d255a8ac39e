#include "store/format/instrprof/build.h"

#include <sys/param.h>

/* As in LLVM, a trace keeps its first functions only. */
#define TRACE_LENGTH 10000

const struct instrprof_flag instrprof_flags[INSTRPROF_FLAGS] = {
	{ ":csir", KIND_IR | KIND_CSIR, "CSIR level Instrumentation Flag" },
	{ ":ir", KIND_IR, "IR level Instrumentation Flag" },
	{ ":entry_first", KIND_ENTRY_FIRST,
	  "Always instrument the function entry block" },
	{ ":instrument_loop_entries", KIND_LOOP_ENTRIES,
	  "Always instrument the loop entry blocks" },
	{ ":single_byte_coverage", KIND_BYTE_COVERAGE,
	  "Instrument block coverage" },
};

enum ctxprof_status instrprof_refuse_samples(struct ctxprof_error *err)
{
	return fail(err, CTXPROF_UNSUPPORTED,
		    "a sample profile, which has no counters to add; "
		    "merge those with llvm-profdata merge --sample");
}

enum ctxprof_status instrprof_check_name(struct span name,
					 struct ctxprof_error *err)
{
	if (!name.length)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a name, found an empty one");
	return check_limit("bytes in a name", name.length, MAX_NAME, err);
}

static enum ctxprof_status check_room(const struct profile *profile,
				      uint64_t nodes, uint64_t cells,
				      struct ctxprof_error *err)
{
	TRY(check_limit("functions, values and bits",
			profile->nodes.count + nodes, MAX_NODES, err));
	return check_limit("counters", profile->cells.count + cells, MAX_CELLS,
			   err);
}

enum ctxprof_status instrprof_check_function(const struct profile *profile,
					     uint64_t counters,
					     uint64_t bitmap_bytes,
					     struct ctxprof_error *err)
{
	if (!counters)
		return fail(err, CTXPROF_CORRUPT,
			    "expected at least 1 counter, found 0");
	TRY(check_limit("counters in one function", counters, MAX_COUNTERS,
			err));
	TRY(check_limit("bytes in a bitmap", bitmap_bytes, MAX_COUNTERS, err));
	TRY(check_limit("functions", profile->functions.count + 1,
			MAX_FUNCTIONS, err));
	return check_room(profile, 1, counters, err);
}

enum ctxprof_status instrprof_add_function(struct profile *profile,
					   uint64_t guid, uint64_t hash,
					   uint64_t counters,
					   struct ctxprof_error *err)
{
	TRY(instrprof_check_function(profile, counters, 0, err));
	if (!array_reserve(&profile->functions, 1) ||
	    !array_reserve(&profile->nodes, 1) ||
	    !array_reserve(&profile->cells, counters))
		return fail_nomem(err);
	profile->nodes.items[profile->nodes.count++] = (struct node){
		.kind = NODE_FLAT,
		.parent = NO_INDEX,
		.target = profile->functions.count,
		.cell = (uint32_t)profile->cells.count,
	};
	profile->functions.items[profile->functions.count++] =
		(struct function){ .guid = guid,
				   .shape = hash,
				   .counters = (uint32_t)counters };
	profile->cells.count += counters;
	return CTXPROF_OK;
}

void instrprof_find_mark(struct profile *profile, uint32_t context)
{
	const struct node *node = &profile->nodes.items[context];
	struct function *function = node_function(profile, node);
	uint64_t *cells = node_cells(profile, node);

	if (cells[0] > COUNT_MAX) {
		function->mark =
			cells[0] == INSTRPROF_HOT ? MARK_HOT : MARK_WARM;
		memset(cells, 0, function->counters * sizeof(*cells));
	}
	for (uint32_t i = 1; i < function->counters; i++) {
		profile->stats.saturated |= cells[i] > COUNT_MAX;
		cells[i] = count_add(cells[i], 0);
	}
}

enum ctxprof_status instrprof_reserve_tallies(struct profile *profile,
					      size_t count,
					      struct ctxprof_error *err)
{
	TRY(check_room(profile, count, count, err));
	if (!array_reserve(&profile->nodes, count) ||
	    !array_reserve(&profile->cells, count))
		return fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status instrprof_add_bits(struct profile *profile,
				       uint32_t context, uint64_t position,
				       uint8_t byte, struct ctxprof_error *err)
{
	struct node tally = { .kind = NODE_BIT, .parent = context };

	TRY(instrprof_reserve_tallies(profile, 8, err));
	for (unsigned bits = byte; bits; bits &= bits - 1) {
		tally.target = 8 * position + (unsigned)__builtin_ctz(bits);
		instrprof_append_tally(profile, tally, 1);
	}
	return CTXPROF_OK;
}

bool instrprof_add_vtable(struct profile *profile, uint64_t guid,
			  struct span name)
{
	const struct metadata_entry entry = { .type = METADATA_VTABLE,
					      .key = &guid,
					      .key_count = 1 };

	return names_set(&profile->names, guid, name) &&
	       metadata_add(&profile->metadata, &entry);
}

bool instrprof_trace_start(struct instrprof_trace *trace)
{
	trace->words.count = 0;
	return array_push(&trace->words, 0);
}

bool instrprof_add_trace(struct profile *profile, struct instrprof_trace *trace,
			 uint64_t weight)
{
	const uint64_t values[] = { 1, weight };
	const size_t count =
		1 + MIN(trace->words.count - 1, trace->longest ?: TRACE_LENGTH);
	uint64_t *words = trace->words.items;

	for (size_t i = 1; i < count; i++)
		words[0] = hash_mix(words[0], words[i]);
	return count == 1 ||
	       metadata_add(&profile->metadata,
			    &(struct metadata_entry){ METADATA_TRACE, words,
						      count, values, 2 });
}

bool instrprof_add_traces_seen(struct profile *profile, uint64_t count)
{
	const struct metadata_entry entry = { .type = METADATA_TRACES_SEEN,
					      .values = &count,
					      .value_count = 1 };

	return !count || metadata_add(&profile->metadata, &entry);
}
