/* The tree of stack frames that all pictures draw. */
#ifndef QUERY_PICTURE_FRAMES_H
#define QUERY_PICTURE_FRAMES_H

#include "query/picture/picture.h"

/*
 * These formats spell out each stack, so their size grows with the square of
 * its depth. Below this many frames comes one called "[deeper]", and below that
 * one frame for each function, so that every function keeps its total.
 */
#define CTXPROF_FRAMES_DEPTH 512
#define CTXPROF_FRAMES_LEVELS (CTXPROF_FRAMES_DEPTH + 3)

enum ctxprof_frame_side {
	CTXPROF_FRAME_NOW,
	CTXPROF_FRAME_BASELINE
};
enum ctxprof_frame_measure {
	CTXPROF_FRAME_ENTRIES,
	CTXPROF_FRAME_COUNTS
};

struct ctxprof_frame_function {
	uint64_t guid;
	struct ctxprof_span symbol; /* `text` is NULL if unknown */
	char *label;		    /* demangled and printable */
	uint32_t rank;		    /* by label */
};

struct ctxprof_frame {
	uint32_t function;
	uint32_t depth;
	uint32_t parent, first_child, next_sibling; /* or CTXPROF_NONE */
	uint64_t own[2][2];			    /* by side and measure */
};

/*
 * Frame 0 stands for the whole and has depth 0. Parents come before their
 * children, and siblings are linked in the order of their labels.
 */
struct ctxprof_frames {
	CTXPROF_ARRAY(struct ctxprof_frame) list;
	CTXPROF_ARRAY(struct ctxprof_frame_function) functions;
	uint32_t *ranked;	  /* positions in `functions`, by label */
	long double totals[2][2]; /* by side and measure; never saturated */
	enum ctxprof_frame_measure measure; /* the one that was asked for */
	bool differential;
	struct ctxprof_index frame_index, function_index;
};

/* Points into both profiles. Release it even after a failure. */
enum ctxprof_status
ctxprof_frames_init(struct ctxprof_frames *frames,
		    const struct ctxprof_profile *profile,
		    const struct ctxprof_picture_options *options,
		    struct ctxprof_error *err);
void ctxprof_frames_release(struct ctxprof_frames *frames);

/* The frame after `position` in preorder, or CTXPROF_NONE. */
uint32_t ctxprof_frames_next(const struct ctxprof_frames *frames,
			     uint32_t position);

/* A frame's count in the baseline, scaled so that both totals are equal. */
uint64_t ctxprof_frames_baseline(const struct ctxprof_frames *frames,
				 const struct ctxprof_frame *frame,
				 enum ctxprof_frame_measure measure);

static inline const struct ctxprof_frame_function *
ctxprof_frames_function(const struct ctxprof_frames *frames,
			const struct ctxprof_frame *frame)
{
	return &frames->functions.items[frame->function];
}

#endif
