/* One function as its source map describes it, and the counts of its parts. */
#ifndef QUERY_SOURCE_CODE_H
#define QUERY_SOURCE_CODE_H

#include "store/model/source.h"

#include <limits.h>

/* A line of a source file. `file` is NULL where it is unknown. */
struct query_location {
	const char *file, *directory;
	uint32_t line;
};

/* The first of a branch's arms is the one that the source has first. */
struct query_branch {
	uint32_t block, spot;
	struct raw_source_range arms;
};

struct query_callsite {
	uint32_t block, spot;
};

/*
 * How to get one count from others. Blocks and edges are numbered together,
 * the blocks first.
 */
struct query_flow_step {
	uint32_t unknown;
	uint32_t block; /* whose count equals that of its edges... */
	bool inward;	/* ...on this side */
};

/* Its arrays are numbered from 0 within the function. */
struct query_code {
	const struct source_unit *unit;
	const struct raw_source_function *raw;
	uint64_t guid;

	const struct raw_source_frame *frames;
	const struct raw_source_block *blocks;
	const struct raw_source_spot *spots;
	const uint32_t *targets; /* by edge */
	uint32_t block_count, edge_count, spot_count;

	/* The edges into block b are `inward` from `first_in[b]` on. */
	uint32_t *first_in, *inward;
	uint32_t *sources; /* by edge */

	struct query_flow_step *steps;
	uint32_t step_count;
	uint64_t *weights; /* by block: its instructions */

	struct query_callsite *callsites;
	uint32_t callsite_count;

	struct query_branch *branches;
	uint32_t branch_count, arm_count;
	uint32_t *arms;	     /* by edge of a branch: its arm */
	uint32_t *arm_lines; /* by arm: where it leads, or 0 */
};

/* Its memory is the arena's. NULL when that is out. */
struct query_code *query_code_new(const struct source_unit *unit,
				  uint32_t function, struct arena *arena);

/* A block's edges and spots, numbered within the function. */
static inline struct raw_source_range
query_code_edges(const struct query_code *code, uint32_t block)
{
	const struct raw_source_range all = code->blocks[block].edges;

	return (struct raw_source_range){ all.first - code->blocks->edges.first,
					  all.count };
}

static inline struct raw_source_range
query_code_spots(const struct query_code *code, uint32_t block)
{
	const struct raw_source_range all = code->blocks[block].spots;

	return (struct raw_source_range){ all.first - code->blocks->spots.first,
					  all.count };
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here. */
#define each_in_range(item, range)                                             \
	for (uint32_t item = (range).first, item##_end = item + (range).count; \
	     item < item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The path of a file that was compiled in `directory`. Returns `whole`. */
const char *query_whole_path(char whole[PATH_MAX], const char *directory,
			     const char *path);

struct query_location query_unit_location(const struct source_unit *unit,
					  uint32_t file, uint32_t line);

static inline struct query_location
query_spot_location(const struct query_code *code, uint32_t spot)
{
	return query_unit_location(code->unit, code->spots[spot].file,
				   code->spots[spot].line);
}

/* The GUID of the function whose source a frame is. */
static inline uint64_t query_frame_guid(const struct query_code *code,
					uint32_t frame)
{
	return code->unit->guids[code->frames[frame].symbol];
}

/* The GUID that a call or copy goes to; 0 for an indirect call. */
static inline uint64_t query_spot_callee(const struct query_code *code,
					 uint32_t spot)
{
	const uint32_t symbol = code->spots[spot].operand;

	return symbol == RAW_SOURCE_NONE ? 0 : code->unit->guids[symbol];
}

#endif
