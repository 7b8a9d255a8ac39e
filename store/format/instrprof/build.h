/*
 * Filling the model from LLVM's records, whatever format they came in. The
 * messages of these functions do not say where the input stands.
 */
#ifndef STORE_FORMAT_INSTRPROF_BUILD_H
#define STORE_FORMAT_INSTRPROF_BUILD_H

#include "store/model/profile.h"

/* A first counter with one of these values is a mark, and no count. */
#define INSTRPROF_HOT UINT64_MAX
#define INSTRPROF_WARM (UINT64_MAX - 1)

/* What the text format calls a target without a name, whose GUID is 0. */
#define INSTRPROF_EXTERNAL "** External Symbol **"

/* The header lines of the text format, and the kinds that they stand for. */
struct instrprof_flag {
	const char *line;
	uint32_t kind;
	const char *comment; /* that llvm-profdata puts before it */
};

#define INSTRPROF_FLAGS 5
extern const struct instrprof_flag instrprof_flags[INSTRPROF_FLAGS];

enum ctxprof_status instrprof_refuse_samples(struct ctxprof_error *err);

enum ctxprof_status instrprof_check_name(struct span name,
					 struct ctxprof_error *err);

/* Refuses a function that has no counters, or that passes a limit. */
enum ctxprof_status instrprof_check_function(const struct profile *profile,
					     uint64_t counters,
					     uint64_t bitmap_bytes,
					     struct ctxprof_error *err);

/* Append a function and its flat context, whose cells the caller fills. */
enum ctxprof_status instrprof_add_function(struct profile *profile,
					   uint64_t guid, uint64_t hash,
					   uint64_t counters,
					   struct ctxprof_error *err);

/*
 * Once the cells of that context are filled, recognise a hot or warm mark. In
 * any counter but the first, those two values become the ceiling.
 */
void instrprof_find_mark(struct profile *profile, uint32_t context);

enum ctxprof_status instrprof_reserve_tallies(struct profile *profile,
					      size_t count,
					      struct ctxprof_error *err);

/* Into reserved room. */
static inline void instrprof_append_tally(struct profile *profile,
					  struct node tally, uint64_t count)
{
	tally.cell = (uint32_t)profile->cells.count;
	profile->nodes.items[profile->nodes.count++] = tally;
	profile->cells.items[profile->cells.count++] = count_add(count, 0);
}

/* Append a tally for each set bit of the bitmap's byte number `position`. */
enum ctxprof_status instrprof_add_bits(struct profile *profile,
				       uint32_t context, uint64_t position,
				       uint8_t byte, struct ctxprof_error *err);

/* The rest add to the metadata, and return false when memory is out. */
bool instrprof_add_vtable(struct profile *profile, uint64_t guid,
			  struct span name);

/* The key of a trace. Start it with one word, which becomes its digest. */
struct instrprof_trace {
	ARRAY(uint64_t) words;
	uint64_t longest; /* functions after so many are dropped; 0 as LLVM */
};

bool instrprof_trace_start(struct instrprof_trace *trace);
bool instrprof_add_trace(struct profile *profile, struct instrprof_trace *trace,
			 uint64_t weight);
bool instrprof_add_traces_seen(struct profile *profile, uint64_t count);

#endif
