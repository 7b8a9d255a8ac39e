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
};

struct picture_frame {
	uint32_t function;
	uint32_t line; /* in it, or 0 */
	uint32_t depth;
	uint32_t parent, first_child, next_sibling; /* or NO_INDEX */
	uint64_t own[2][PICTURE_MEASURES];	    /* by side and measure */
};

/*
 * Frame 0 stands for the whole and has depth 0. Parents come before their
 * children, and siblings are linked in the order of their labels.
 */
struct picture_frames {
	ARRAY(struct picture_frame) list;
	ARRAY(struct picture_frame_function) functions;
	uint32_t *ranked; /* positions in `functions`, by label */
	long double totals[2][PICTURE_MEASURES]; /* by side and measure; never
						    saturated */
	enum picture_measure measure; /* the one that was asked for */
	bool differential, with_lines;
	struct hash_index frame_index, function_index;
};

/*
 * With `with_lines` a function has a frame for each line. Points into both
 * profiles. Release it even after a failure.
 */
enum ctxprof_status picture_frames_init(struct picture_frames *frames,
					const struct profile *profile,
					const struct picture_options *options,
					bool with_lines,
					struct ctxprof_error *err);
void picture_frames_release(struct picture_frames *frames);

/* The part of that which fills labels and ranks. False when memory is out. */
bool picture_label_functions(struct picture_frames *frames);

/* The frame after `position` in preorder, or NO_INDEX. */
uint32_t picture_frames_next(const struct picture_frames *frames,
			     uint32_t position);

/* A frame's count in the baseline, scaled so that both totals are equal. */
uint64_t picture_frames_baseline(const struct picture_frames *frames,
				 const struct picture_frame *frame,
				 enum picture_measure measure);

static inline const struct picture_frame_function *
picture_frames_function(const struct picture_frames *frames,
			const struct picture_frame *frame)
{
	return &frames->functions.items[frame->function];
}

#endif
