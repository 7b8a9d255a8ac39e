/* Counts by line, branch and function of the source, wherever that was inlined.
 */
#ifndef QUERY_SOURCE_COVERAGE_H
#define QUERY_SOURCE_COVERAGE_H

#include "query/source/evidence.h"

/* One version of a file. */
struct query_file {
	const char *path, *directory;
	uint32_t checksum;
	bool outdated; /* a newer build has another version */
};

struct query_line {
	uint32_t file, line;
	uint64_t guid; /* of a function that it is in */
	uint64_t count, cost;
	bool unsure;  /* some of its code may have run, uncounted */
	bool entered; /* it has code in a copy of its function that ran */
	uint32_t first_split; /* a chain, or NO_INDEX */

	/* Of the last copy of its function: that, and its count and branches.
	 */
	uint64_t copy, copy_count;
	uint32_t copy_splits;
};

struct query_arm {
	uint64_t count;
	uint32_t line; /* where it leads, or 0 */
};

/* How one branch of a line went. */
struct query_split {
	struct raw_source_range arms;
	uint32_t rank; /* among the branches of its line */
	uint32_t next;
};

struct query_source_function {
	uint64_t guid;
	struct span name;
	uint32_t file, line;		   /* `file` may be NO_INDEX */
	uint64_t entries, inlined_entries; /* the latter an estimate */
	uint64_t cost;
	bool ran, unsure;
};

/* Set the first members and zero the rest. Failures stay in `maps`. */
struct query_coverage {
	struct query_maps *maps;
	const struct key_map *guids; /* if set, only the source of these */
	bool without_lines;

	ARRAY(struct query_file) files;
	ARRAY(struct query_line) lines;
	ARRAY(struct query_split) splits;
	ARRAY(struct query_arm) arms;
	ARRAY(struct query_source_function) functions;

	struct key_map file_index, line_index, function_index;
	struct query_flow flow;
	keyed_array order;
	ARRAY(uint64_t) entries; /* by frame */
	ARRAY(uint32_t) unit_files;
	const struct source_unit *unit; /* whose files those are */
	uint64_t copies;		/* of functions, so far */
	uint64_t guid;			/* of the copy at hand */
	bool entered;			/* likewise */
};

/* Add the counts of some contexts. */
void query_coverage_add(struct query_coverage *coverage,
			const struct query_evidence *evidence);

/*
 * Add the contexts that are `chosen`, or all, of a tape that is as
 * query_gather_evidence() needs it; then the code that did not run in those.
 * Lines end in the order of their files' paths and their numbers.
 */
enum ctxprof_status query_coverage_fill(struct query_coverage *coverage,
					const struct tape *tape,
					const uint8_t *chosen,
					struct ctxprof_error *err);

void query_coverage_release(struct query_coverage *coverage);

/* NULL if it has no source there. */
struct query_source_function *
query_coverage_function(const struct query_coverage *coverage, uint64_t guid);

/* The position after the last line of the file that has line `first`. */
size_t query_coverage_file_end(const struct query_coverage *coverage,
			       size_t first);

/* NULL if there is no code there. */
struct query_line *query_coverage_line(const struct query_coverage *coverage,
				       uint32_t file, uint32_t line);

static inline const struct query_split *
query_coverage_split(const struct query_coverage *coverage, uint32_t position)
{
	return position == NO_INDEX ? NULL : &coverage->splits.items[position];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `split` is declared here. */
#define each_split(split, coverage, line)                                 \
	for (const struct query_split *split =                            \
		     query_coverage_split(coverage, (line)->first_split); \
	     split; split = query_coverage_split(coverage, split->next))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether it is certain that the line ran, or that it did not. */
static inline bool query_line_is_known(const struct query_line *line)
{
	return line->count || !line->unsure;
}

#endif
