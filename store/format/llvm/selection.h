/* What an export writes, and in what order, whichever format it has. */
#ifndef STORE_FORMAT_LLVM_SELECTION_H
#define STORE_FORMAT_LLVM_SELECTION_H

#include "store/format/llvm/export.h"

/* LLVM's cap on the values of one site. */
#define CTXPROF_LLVM_MAX_VALUES 255

/* A name, with one context for each hash that it has. */
struct ctxprof_selected {
	struct ctxprof_span name;
	uint64_t guid;
	uint32_t first, count; /* in `contexts` */
};

struct ctxprof_value {
	uint64_t target, count;
};

struct ctxprof_selected_trace {
	const uint64_t *guids;
	size_t length;
	uint64_t weight;
};

struct ctxprof_selection {
	const struct ctxprof_profile *profile;
	const struct ctxprof_llvm_options *options;
	CTXPROF_ARRAY(struct ctxprof_selected) functions; /* by GUID */
	CTXPROF_ARRAY(uint32_t) contexts;

	struct ctxprof_selected_trace traces[CTXPROF_TRACES_KEPT];
	size_t trace_count;
	uint64_t traces_seen;

	uint32_t value_kinds; /* how many of them the reader knows */

	/* What ctxprof_selection_site() gave last; has room for any site. */
	CTXPROF_ARRAY(struct ctxprof_value) values;
};

/*
 * Fill a zeroed selection for a reader that knows indexed files up to
 * `version`, and note what it leaves out.
 */
enum ctxprof_status
ctxprof_selection_init(struct ctxprof_selection *selection,
		       const struct ctxprof_profile *sorted,
		       const struct ctxprof_llvm_options *options,
		       unsigned version, struct ctxprof_error *err);
void ctxprof_selection_release(struct ctxprof_selection *selection);

void ctxprof_selection_note(const struct ctxprof_selection *selection,
			    const char *format, ...) CTXPROF_PRINTF(2, 3);

/* The first counter of a context as a file has it, which may be a mark. */
uint64_t ctxprof_selection_first_count(const struct ctxprof_profile *profile,
				       const struct ctxprof_node *context);

/* Steps through the tallies of one context, which must be taken in order. */
struct ctxprof_tallies {
	const struct ctxprof_profile *profile;
	uint32_t at, end;
};

static inline struct ctxprof_tallies
ctxprof_tallies_of(const struct ctxprof_profile *sorted, uint32_t context)
{
	return (struct ctxprof_tallies){ sorted, context + 1,
					 sorted->ends[context] };
}

/* Fill `values` with those of a site, the most frequent first. */
void ctxprof_selection_site(struct ctxprof_selection *selection,
			    struct ctxprof_tallies *tallies, uint32_t kind,
			    uint32_t site);

/* Byte number `position` of the bitmap. */
uint8_t ctxprof_tallies_byte(struct ctxprof_tallies *tallies,
			     uint64_t position);

/* How many of the first `kinds` kinds of value a function has sites for. */
static inline uint32_t
ctxprof_selection_value_kinds(const struct ctxprof_function *function,
			      uint32_t kinds)
{
	uint32_t count = 0;

	while (kinds--)
		count += !!function->value_sites[kinds];
	return count;
}

#endif
