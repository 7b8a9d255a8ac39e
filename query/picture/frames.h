/* The tree of stack frames that all pictures draw. */
#ifndef QUERY_PICTURE_FRAMES_H
#define QUERY_PICTURE_FRAMES_H

#include "query/picture/picture.h"

/*
 * These formats spell out each stack, so their size grows with the square of
 * its depth. Below this many frames comes one called "[deeper]", and below that
 * one frame for each function, so that every function keeps its total.
 */
#define PICTURE_FRAMES_DEPTH 512
#define PICTURE_FRAMES_LEVELS (PICTURE_FRAMES_DEPTH + 3)

enum picture_frame_side {
	PICTURE_FRAME_NOW,
	PICTURE_FRAME_BASELINE
};

struct picture_frame_function {
	uint64_t guid;
	struct span symbol;		  /* `text` is NULL if unknown */
	struct query_location definition; /* where that has been seen */
	char *label;			  /* demangled and printable */
	uint32_t rank;			  /* by label */
	bool drawn;			  /* unless no frame came to have it */
	uint32_t id;			  /* among those drawn, from 1 */
};

/*
 * The root of `tape` stands for the whole, and a walk meets siblings in the
 * order of their lines and labels.
 */
struct picture_frames {
	struct tape tape; /* its functions are in the order of `ranked` */
	ARRAY(struct picture_frame_function) functions;
	uint32_t *ranked; /* positions in `functions`, by label */
	long double totals[2][PICTURE_MEASURES]; /* by side and measure; never
						    saturated */
	enum picture_measure measure; /* the one that was asked for */
	bool differential, with_lines;
	struct hash_index function_index;
};

/*
 * With `with_lines` a function has a frame for each line. Points into both
 * tapes. Release it even after a failure.
 */
enum ctxprof_status picture_frames_init(struct picture_frames *frames,
					const struct tape *tape,
					const struct picture_options *options,
					bool with_lines,
					struct ctxprof_error *err);
void picture_frames_release(struct picture_frames *frames);

/*
 * Parts of that, which return false when memory is out. The first fills labels
 * and ranks. The second gives ids to the functions drawn, and tells their
 * labels apart.
 */
bool picture_rank_functions(struct picture_frames *frames);
bool picture_number_functions(struct picture_frames *frames);

/* Which of a frame's cells holds a count. */
static inline size_t picture_frame_cell(enum picture_frame_side side,
					enum picture_measure measure)
{
	return (size_t)side * PICTURE_MEASURES + measure;
}

/* The rest is about the frame that a walk is at. Its site is its line, or 0. */
static inline const struct picture_frame_function *
picture_frames_function(const struct picture_frames *frames,
			const struct walk *walk)
{
	return &frames->functions.items[frames->ranked[walk->node->target]];
}

static inline uint64_t picture_frames_own(const struct picture_frames *frames,
					  const struct walk *walk,
					  enum picture_frame_side side,
					  enum picture_measure measure)
{
	return side == PICTURE_FRAME_NOW || frames->differential
		       ? walk_cells(walk)[picture_frame_cell(side, measure)]
		       : 0;
}

/* Its count in the baseline, scaled so that both totals are equal. */
uint64_t picture_frames_baseline(const struct picture_frames *frames,
				 const struct walk *walk,
				 enum picture_measure measure);

#endif
