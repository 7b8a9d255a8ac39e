/*
 * Meeting the nodes of a finished tape in canonical order:
 *
 *	walk_start(&walk, tape, 0, 0);
 *	while (fine && walk_next(&walk))
 *		fine = use(&walk.path, walk.node);
 *	return walk_end(&walk, fine, err);
 *
 * `path` is the tape's profile with no other nodes than the one at hand and its
 * ancestors, each at the position of its depth. So what works on a node of a
 * profile and looks only upwards works in a walk too.
 */
#ifndef STORE_MODEL_WALK_H
#define STORE_MODEL_WALK_H

#include "store/model/tape.h"

enum walk_flags {
	/* Meet each node again, `leaving`, after all that is below it. */
	WALK_LEAVE = 1 << 0,
	/* With that: know the `calls` of a node that is being left. */
	WALK_CALLS = 1 << 1,
};

/* A node of the path. */
struct walk_level {
	size_t number;	/* how many were met before it */
	uint64_t calls; /* see profile_calls() */
	uint32_t width;
};

struct walk {
	struct profile path; /* read only */
	const struct node *node;
	uint32_t depth;
	uint32_t width; /* its number of cells */
	bool leaving;
	ARRAY(struct walk_level) levels;

	/* The rest is private. */
	const struct tape *tape;
	unsigned flags;
	size_t note_size, met;
	ARRAY(uint8_t) notes;
	struct run_reader *readers;
	ARRAY(struct run_head) heap;
	ARRAY(uint64_t) addend;
	struct ctxprof_error error;
};

/* Each node of the path has a note of `note_size` bytes, zeroed at first. */
void walk_start(struct walk *walk, const struct tape *tape, unsigned flags,
		size_t note_size);

/* False at the end, or after a failure. */
bool walk_next(struct walk *walk);

/* End it at any point. Reports its failure or, unless `fine`, lack of memory.
 */
enum ctxprof_status walk_end(struct walk *walk, bool fine,
			     struct ctxprof_error *err);

/* Lasts until the next step. */
static inline void *walk_note(const struct walk *walk, uint32_t depth)
{
	return walk->notes.items + depth * walk->note_size;
}

static inline const struct walk_level *walk_level(const struct walk *walk)
{
	return &walk->levels.items[walk->depth];
}

static inline const uint64_t *walk_cells(const struct walk *walk)
{
	return node_cells(&walk->path, walk->node);
}

static inline uint64_t walk_sum(const struct walk *walk)
{
	return counts_sum(walk_cells(walk), walk->width);
}

#endif
