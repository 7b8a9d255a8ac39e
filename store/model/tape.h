/*
 * A profile whose nodes need not fit in memory.
 *
 * It is filled like any profile, through `profile`. When that holds a batch of
 * nodes they are sorted, written out as a run and dropped. A walk (see walk.h)
 * merges the runs, and so meets all nodes in canonical order, with repeats
 * added up. A tape that never filled a batch is simply a sorted profile.
 *
 * All else stays in `profile`, so memory still grows with the functions.
 */
#ifndef STORE_MODEL_TAPE_H
#define STORE_MODEL_TAPE_H

#include "base/spill.h"
#include "store/model/profile.h"

#define TAPE_BATCH_NODES UINT64_C(32768)

/* A zeroed tape is empty. */
struct tape {
	struct profile profile;
	bool in_memory; /* set this, and no batch is ever full */

	struct spill spill;
	ARRAY(uint64_t) runs;  /* where each ends */
	ARRAY(uint32_t) ranks; /* of the functions, as the runs number them */
	size_t written;	       /* nodes in the runs */
	uint64_t sum;	       /* of their counters */
	uint32_t kinds;	       /* a bit for each kind of node in the runs */
	uint32_t depth;	       /* the greatest there; 0 without a parent */

	ARRAY(uint32_t) held;
	size_t kept_nodes, kept_cells; /* of the last batch, for those */
};

void tape_release(struct tape *tape);

/* A tape that shares all with a sorted profile. Release only one of the two. */
static inline struct tape tape_over(const struct profile *sorted)
{
	return (struct tape){ .profile = *sorted, .in_memory = true };
}

/* A walk of a finished tape meets no more nodes than this. */
static inline size_t tape_length(const struct tape *tape)
{
	return tape->written + tape->profile.nodes.count;
}

/* The sum of the counters of all contexts, once it is finished. */
uint64_t tape_sum(const struct tape *tape);

/* False only if a finished tape has no such node. */
static inline bool tape_may_have(const struct tape *tape, enum node_kind kind)
{
	return !tape->runs.count || tape->kinds & 1U << kind;
}

/* The part of tape_settle() that writes a run. */
bool tape_write_batch(struct tape *tape);

/*
 * Call this now and then while filling it. It may end a batch, and with that
 * the positions of all nodes but those held. False after a failure, which
 * tape_finish() reports.
 */
static inline bool tape_settle(struct tape *tape)
{
	/* A batch fits the cache, unless it has to pay for sorting functions.
	 */
	const struct profile *batch = &tape->profile;
	const size_t nodes = TAPE_BATCH_NODES + batch->functions.count / 8;

	return tape->in_memory ||
	       (batch->nodes.count < nodes + 2 * tape->kept_nodes &&
		batch->cells.count < 16 * nodes + 2 * tape->kept_cells) ||
	       tape_write_batch(tape);
}

/*
 * Keep a node's position, or NO_INDEX, on a stack for the children to come, in
 * place of all from `level` on. Then settle.
 */
static inline bool tape_hold(struct tape *tape, uint32_t level, uint32_t node)
{
	tape->held.count = level;
	return array_push(&tape->held, node) && tape_settle(tape);
}

/* The level NO_INDEX holds NO_INDEX. */
static inline uint32_t tape_held(const struct tape *tape, uint32_t level)
{
	return level < tape->held.count ? tape->held.items[level] : NO_INDEX;
}

/*
 * End the filling, and sort the functions. Unless `filled`, report why that
 * failed. After a failure the tape is fit only to be released.
 */
enum ctxprof_status tape_finish(struct tape *tape, bool filled,
				struct ctxprof_error *err);

/*
 * Give `tape` the functions and nodes of `nodes`, which is left empty, and
 * finish it.
 */
enum ctxprof_status tape_replace(struct tape *tape, struct tape *nodes,
				 bool filled, struct ctxprof_error *err);

#endif
