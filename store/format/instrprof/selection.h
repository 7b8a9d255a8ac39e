/* What an export writes, and in what order, whichever format it has. */
#ifndef STORE_FORMAT_INSTRPROF_SELECTION_H
#define STORE_FORMAT_INSTRPROF_SELECTION_H

#include "store/format/instrprof/export.h"

/* LLVM's cap on the values of one site. */
#define INSTRPROF_MAX_VALUES 255

/* A name, with one context for each hash that it has. */
struct instrprof_selected {
	struct span name;
	uint64_t guid;
	uint32_t first, count; /* in `contexts` */
};

struct instrprof_value {
	uint64_t target, count;
};

struct instrprof_selected_trace {
	const uint64_t *guids;
	size_t length;
	uint64_t weight;
};

struct instrprof_selection {
	const struct profile *profile;
	const struct instrprof_options *options;
	ARRAY(struct instrprof_selected) functions; /* by GUID */
	ARRAY(uint32_t) contexts;

	ARRAY(struct instrprof_selected_trace) traces;
	uint64_t traces_seen;

	uint32_t value_kinds; /* how many of them the reader knows */

	/* What instrprof_selection_site() gave last; has room for any site. */
	ARRAY(struct instrprof_value) values;
};

/*
 * Fill a zeroed selection for a reader that knows indexed files up to
 * `version`, and note what it leaves out.
 */
enum ctxprof_status
instrprof_selection_init(struct instrprof_selection *selection,
			 const struct profile *sorted,
			 const struct instrprof_options *options,
			 unsigned version, struct ctxprof_error *err);
void instrprof_selection_release(struct instrprof_selection *selection);

void instrprof_selection_note(const struct instrprof_selection *selection,
			      const char *format, ...) PRINTF_LIKE(2, 3);

/* The first counter of a context as a file has it, which may be a mark. */
uint64_t instrprof_selection_first_count(const struct profile *profile,
					 const struct node *context);

/* Steps through the tallies of one context, which must be taken in order. */
struct instrprof_tallies {
	const struct profile *profile;
	uint32_t at, end;
};

static inline struct instrprof_tallies
instrprof_tallies_of(const struct profile *sorted, uint32_t context)
{
	return (struct instrprof_tallies){ sorted, context + 1,
					   sorted->ends[context] };
}

/* Fill `values` with those of a site, the most frequent first. */
void instrprof_selection_site(struct instrprof_selection *selection,
			      struct instrprof_tallies *tallies, uint32_t kind,
			      uint32_t site);

/* Byte number `position` of the bitmap. */
uint8_t instrprof_tallies_byte(struct instrprof_tallies *tallies,
			       uint64_t position);

/* How many of the first `kinds` kinds of value a function has sites for. */
static inline uint32_t
instrprof_selection_value_kinds(const struct function *function, uint32_t kinds)
{
	uint32_t count = 0;

	while (kinds--)
		count += !!function->value_sites[kinds];
	return count;
}

#endif
