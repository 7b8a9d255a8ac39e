#include "store/format/llvm/build.h"

/* As in LLVM, a trace keeps its first functions only. */
#define MAX_TRACE 10000

const struct ctxprof_llvm_flag ctxprof_llvm_flags[CTXPROF_LLVM_FLAGS] = {
	{ ":csir", CTXPROF_KIND_IR | CTXPROF_KIND_CSIR,
	  "CSIR level Instrumentation Flag" },
	{ ":ir", CTXPROF_KIND_IR, "IR level Instrumentation Flag" },
	{ ":entry_first", CTXPROF_KIND_ENTRY_FIRST,
	  "Always instrument the function entry block" },
	{ ":instrument_loop_entries", CTXPROF_KIND_LOOP_ENTRIES,
	  "Always instrument the loop entry blocks" },
	{ ":single_byte_coverage", CTXPROF_KIND_BYTE_COVERAGE,
	  "Instrument block coverage" },
};

enum ctxprof_status ctxprof_llvm_refuse_samples(struct ctxprof_error *err)
{
	return ctxprof_fail(err, CTXPROF_UNSUPPORTED,
			    "a sample profile, which has no counters to add; "
			    "merge those with llvm-profdata merge --sample");
}

enum ctxprof_status ctxprof_llvm_check_name(struct ctxprof_span name,
					    struct ctxprof_error *err)
{
	if (!name.length)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a name, found an empty one");
	return ctxprof_check_limit("bytes in a name", name.length,
				   CTXPROF_MAX_NAME, err);
}

static enum ctxprof_status check_room(const struct ctxprof_profile *profile,
				      uint64_t nodes, uint64_t cells,
				      struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_check_limit("functions, values and bits",
					profile->nodes.count + nodes,
					CTXPROF_MAX_NODES, err));
	return ctxprof_check_limit("counters", profile->cells.count + cells,
				   CTXPROF_MAX_CELLS, err);
}

enum ctxprof_status
ctxprof_llvm_check_function(const struct ctxprof_profile *profile,
			    uint64_t counters, uint64_t bitmap_bytes,
			    struct ctxprof_error *err)
{
	if (!counters)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected at least 1 counter, found 0");
	CTXPROF_TRY(ctxprof_check_limit("counters in one function", counters,
					CTXPROF_MAX_COUNTERS, err));
	CTXPROF_TRY(ctxprof_check_limit("bytes in a bitmap", bitmap_bytes,
					CTXPROF_MAX_COUNTERS, err));
	CTXPROF_TRY(ctxprof_check_limit("functions",
					profile->functions.count + 1,
					CTXPROF_MAX_FUNCTIONS, err));
	return check_room(profile, 1, counters, err);
}

enum ctxprof_status ctxprof_llvm_add_function(struct ctxprof_profile *profile,
					      uint64_t guid, uint64_t hash,
					      uint64_t counters,
					      struct ctxprof_error *err)
{
	const struct ctxprof_function function = {
		.guid = guid, .shape = hash, .counters = (uint32_t)counters
	};
	const struct ctxprof_node context = {
		.kind = CTXPROF_NODE_FLAT,
		.parent = CTXPROF_NONE,
		.target = profile->functions.count
	};

	CTXPROF_TRY(ctxprof_llvm_check_function(profile, counters, 0, err));
	if (!ctxprof_array_push(&profile->functions, function) ||
	    ctxprof_profile_append_node(profile, &context) == CTXPROF_NONE)
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

void ctxprof_llvm_find_mark(struct ctxprof_profile *profile, uint32_t context)
{
	const struct ctxprof_node *node = &profile->nodes.items[context];
	struct ctxprof_function *function =
		ctxprof_node_function(profile, node);
	uint64_t *cells = ctxprof_node_cells(profile, node);

	if (cells[0] > CTXPROF_COUNT_MAX) {
		function->mark = cells[0] == CTXPROF_LLVM_HOT
					 ? CTXPROF_MARK_HOT
					 : CTXPROF_MARK_WARM;
		memset(cells, 0, function->counters * sizeof(*cells));
	}
	for (uint32_t i = 1; i < function->counters; i++) {
		profile->stats.saturated |= cells[i] > CTXPROF_COUNT_MAX;
		cells[i] = ctxprof_count_add(cells[i], 0);
	}
}

enum ctxprof_status
ctxprof_llvm_reserve_tallies(struct ctxprof_profile *profile, size_t count,
			     struct ctxprof_error *err)
{
	CTXPROF_TRY(check_room(profile, count, count, err));
	if (!ctxprof_array_reserve(&profile->nodes, count) ||
	    !ctxprof_array_reserve(&profile->cells, count))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_llvm_add_bits(struct ctxprof_profile *profile,
					  uint32_t context, uint64_t position,
					  uint8_t byte,
					  struct ctxprof_error *err)
{
	struct ctxprof_node tally = { .kind = CTXPROF_NODE_BIT,
				      .parent = context };

	CTXPROF_TRY(ctxprof_llvm_reserve_tallies(profile, 8, err));
	for (unsigned bits = byte; bits; bits &= bits - 1) {
		tally.target = 8 * position + (unsigned)__builtin_ctz(bits);
		ctxprof_llvm_append_tally(profile, tally, 1);
	}
	return CTXPROF_OK;
}

bool ctxprof_llvm_add_vtable(struct ctxprof_profile *profile, uint64_t guid,
			     struct ctxprof_span name)
{
	const struct ctxprof_fact fact = { .topic = CTXPROF_FACT_VTABLE,
					   .key = &guid,
					   .key_count = 1 };

	return ctxprof_names_set(&profile->names, guid, name) &&
	       ctxprof_annex_add(&profile->annex, &fact);
}

bool ctxprof_llvm_trace_start(struct ctxprof_llvm_trace *trace)
{
	trace->words.count = 0;
	return ctxprof_array_push(&trace->words, 0);
}

bool ctxprof_llvm_add_trace(struct ctxprof_profile *profile,
			    struct ctxprof_llvm_trace *trace, uint64_t weight)
{
	const uint64_t values[] = { 1, weight };
	const size_t count = trace->words.count <= MAX_TRACE
				     ? trace->words.count
				     : 1 + MAX_TRACE;
	uint64_t *words = trace->words.items;

	for (size_t i = 1; i < count; i++)
		words[0] = ctxprof_mix(words[0], words[i]);
	return count == 1 ||
	       ctxprof_annex_add(&profile->annex,
				 &(struct ctxprof_fact){ CTXPROF_FACT_TRACE,
							 words, count, values,
							 2 });
}

bool ctxprof_llvm_add_traces_seen(struct ctxprof_profile *profile,
				  uint64_t count)
{
	const struct ctxprof_fact fact = { .topic = CTXPROF_FACT_TRACES_SEEN,
					   .values = &count,
					   .value_count = 1 };

	return !count || ctxprof_annex_add(&profile->annex, &fact);
}
