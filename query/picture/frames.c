#include "query/picture/frames.h"

#include "query/focus.h"

#include <math.h>
#include <stdlib.h>

static uint64_t hash_function(const void *items, size_t position)
{
	const struct picture_frame_function *functions = items;

	return hash_mix(functions[position].guid, 0);
}

/* Gives a position, or NO_INDEX if memory is out. */
static uint32_t intern_function(struct picture_frames *frames, uint64_t guid,
				struct span symbol)
{
	const struct picture_frame_function added = { .guid = guid,
						      .symbol = symbol };

	if (!index_update(&frames->function_index, frames->functions.items,
			  frames->functions.count, hash_function))
		return NO_INDEX;
	index_probe(slot, &frames->function_index, hash_function(&added, 0))
		if (frames->functions.items[*slot].guid == guid)
			return *slot;
	return array_push(&frames->functions, added)
		       ? (uint32_t)frames->functions.count - 1
		       : NO_INDEX;
}

/* Frames that stand for no function, and count nothing themselves. */
enum marker {
	MARKER_ALL,
	MARKER_UNHANDLED,
	MARKER_DEEPER,
	MARKERS
};

/* A frame in the batch. The first there is that of the whole. */
struct frame {
	uint32_t position, depth;
};

/* What a function of a profile is drawn as. */
struct likeness {
	const struct query_code *code; /* NULL unless that is drawn */
	uint32_t function, rank;
};

/* One tape on its way into the frames. */
struct picture_side {
	struct picture_frames *frames;
	const struct tape *tape;
	enum picture_frame_side side;
	bool inverted;
	struct likeness *functions;

	struct walk walk; /* its notes are the depths of the frames held */
	struct query_flow flow;
	ARRAY(uint32_t) inlined; /* frames of the code, from the innermost */
	bool failed;		 /* all then goes to the frame of the whole */
};

static uint32_t intern_symbol(struct picture_frames *frames,
			      const struct query_code *code, uint32_t frame)
{
	const uint32_t symbol = code->frames[frame].symbol;

	return intern_function(frames, code->unit->guids[symbol],
			       code->unit->names[symbol]);
}

/* Lists all functions that a side may come to draw. */
static bool list_functions(struct picture_side *side, struct query_maps *maps)
{
	const struct profile *profile = &side->tape->profile;
	struct picture_frames *frames = side->frames;
	const size_t count = profile->functions.count;

	side->functions = calloc(count + 1, sizeof(*side->functions));
	for (size_t i = 0; side->functions && i < count; i++) {
		const struct function *function = &profile->functions.items[i];
		const struct span symbol =
			names_get(&profile->names, function->guid);
		const uint32_t position =
			intern_function(frames, function->guid, symbol);

		if (position == NO_INDEX)
			return false;
		frames->functions.items[position].drawn = true;
		/* The other side may have had it without a name. */
		if (!frames->functions.items[position].symbol.text)
			frames->functions.items[position].symbol = symbol;
		side->functions[i].function = position;
		side->functions[i].code =
			maps ? query_maps_code(maps, function) : NULL;
	}
	for (size_t i = 0; side->functions && i < count; i++) {
		const struct query_code *code = side->functions[i].code;

		for (uint32_t at = 0; code && at < code->raw->frames.count;
		     at++)
			if (intern_symbol(frames, code, at) == NO_INDEX)
				return false;
	}
	return side->functions;
}

/* A frame that is not `likely` to be there already is added without a search.
 */
static struct frame add_frame(struct picture_side *side, struct frame parent,
			      uint32_t rank, uint32_t line, bool likely)
{
	struct profile *batch = &side->frames->tape.profile;
	const struct node node = { rank, parent.position, line, NODE_CALL, 0 };
	const uint32_t position =
		likely ? profile_intern_node(batch, &node)
		       : profile_append(batch, &node, NULL,
					batch->functions.items->counters);

	side->failed |= position == NO_INDEX;
	return side->failed ? (struct frame){ 0 }
			    : (struct frame){ position, parent.depth + 1 };
}

static struct frame add_marker(struct picture_side *side, struct frame parent,
			       enum marker marker)
{
	struct picture_frame_function *function =
		&side->frames->functions.items[marker];

	function->drawn = true;
	return add_frame(side, parent, function->rank, 0, true);
}

static struct frame frame_above(const struct picture_side *side,
				struct frame frame)
{
	const struct node *nodes = side->frames->tape.profile.nodes.items;

	return frame.depth ? (struct frame){ nodes[frame.position].parent,
					     frame.depth - 1 }
			   : frame;
}

/* The frame to put a callee below, given that of its caller. */
static struct frame add_parent(struct picture_side *side, struct frame caller,
			       bool unhandled)
{
	if (caller.depth > PICTURE_FRAMES_DEPTH)
		return frame_above(side, caller);
	if (caller.depth == PICTURE_FRAMES_DEPTH)
		return add_marker(side, caller, MARKER_DEEPER);
	if (unhandled)
		return add_marker(side, caller, MARKER_UNHANDLED);
	return caller;
}

static void add_count(struct picture_side *side, struct frame frame,
		      enum picture_measure measure, uint64_t count)
{
	const struct profile *batch = &side->frames->tape.profile;
	uint64_t *own = node_cells(batch, &batch->nodes.items[frame.position]) +
			picture_frame_cell(side->side, measure);

	*own = count_add(*own, count);
	side->frames->totals[side->side][measure] += count;
}

/* A function is in one file, so lines from another go to its first line. */
static struct frame add_line(struct picture_side *side, struct frame parent,
			     const struct query_code *code, uint32_t frame,
			     uint32_t file, uint32_t line)
{
	struct picture_frames *frames = side->frames;
	const struct raw_source_symbol *symbol =
		&code->unit->raw.symbols[code->frames[frame].symbol];
	const uint32_t position = intern_symbol(frames, code, frame);
	struct picture_frame_function *function;

	side->failed |= position == NO_INDEX;
	if (side->failed)
		return (struct frame){ 0 };
	function = &frames->functions.items[position];
	function->drawn = true;
	if (!function->definition.file)
		function->definition = query_unit_location(
			code->unit, symbol->file, symbol->line);
	if (!line || file != symbol->file)
		line = symbol->line;
	return add_frame(side, parent, function->rank,
			 frames->with_lines ? line : 0, true);
}

/* The frame of a spot of a context, below those that it was inlined into. */
static struct frame add_spot(struct picture_side *side, struct frame context,
			     const struct query_code *code,
			     const struct raw_source_spot *spot)
{
	struct frame parent = frame_above(side, context);

	if (!spot->frame && !side->frames->with_lines)
		return context;
	side->inlined.count = 0;
	for (uint32_t frame = spot->frame; frame;
	     frame = code->frames[frame].parent)
		side->failed |= !array_push(&side->inlined, frame);
	while (side->inlined.count) {
		const struct raw_source_frame *call =
			&code->frames[side->inlined
					      .items[--side->inlined.count]];

		parent = add_parent(side,
				    add_line(side, parent, code, call->parent,
					     call->file, call->line),
				    false);
	}
	return add_line(side, parent, code, spot->frame, spot->file,
			spot->line);
}

static void add_cost(struct picture_side *side, struct frame context,
		     const struct query_code *code)
{
	side->failed |=
		!query_flow_solve(&side->flow, code, walk_cells(&side->walk));
	for (uint32_t block = 0; !side->failed && block < code->block_count;
	     block++) {
		const uint64_t count = query_flow_count(&side->flow, block);

		each_in_range(spot, query_code_spots(code, block))
		{
			const uint64_t cost =
				count_times(count, code->spots[spot].cost);

			if (cost)
				add_count(side,
					  add_spot(side, context, code,
						   &code->spots[spot]),
					  PICTURE_COST, cost);
		}
	}
}

/* The tape holds the frame of the whole, and then that of each context. */
static struct frame add_caller(struct picture_side *side)
{
	const struct walk *walk = &side->walk;
	const struct node *node = walk->node;
	const struct query_code *code;
	struct frame caller;

	if (!walk->depth)
		return (struct frame){ 0 };
	caller =
		(struct frame){ tape_held(&side->frames->tape, walk->depth),
				*(uint32_t *)walk_note(walk, walk->depth - 1) };
	code = side->functions[node[-1].target].code;
	if (code && node->kind == NODE_CALL &&
	    node->site < code->callsite_count)
		caller = add_spot(
			side, caller, code,
			&code->spots[code->callsites[node->site].spot]);
	return add_parent(side, caller, node->kind == NODE_UNHANDLED);
}

static bool add_context(struct picture_side *side)
{
	const struct walk *walk = &side->walk;
	const struct likeness *function = &side->functions[walk->node->target];
	const uint64_t *cells = walk_cells(walk);
	const uint64_t sum = walk_sum(walk);
	const uint64_t *own = side->inverted ? cells + QUERY_INVERTED_WEIGHTS
					     : (uint64_t[]){ sum, sum };
	struct frame frame = add_caller(side);

	frame = function->code
			? add_line(side, frame, function->code, 0, 0, 0)
			: add_frame(side, frame, function->rank, 0, false);
	add_count(side, frame, PICTURE_ENTRIES, own[QUERY_SUM] ? cells[0] : 0);
	add_count(side, frame, PICTURE_SUM, own[QUERY_SUM]);
	if (function->code)
		add_cost(side, frame, function->code);
	else
		add_count(side, frame, PICTURE_COST, own[QUERY_COST]);
	*(uint32_t *)walk_note(walk, walk->depth) = frame.depth;
	return !side->failed &&
	       tape_hold(&side->frames->tape, walk->depth + 1, frame.position);
}

static enum ctxprof_status add_side(struct picture_side *side,
				    struct ctxprof_error *err)
{
	struct picture_frames *frames = side->frames;
	bool fine = true;

	for (size_t i = 0; i < side->tape->profile.functions.count; i++)
		side->functions[i].rank =
			frames->functions.items[side->functions[i].function]
				.rank;
	walk_start(&side->walk, side->tape, 0, sizeof(uint32_t));
	while (fine && walk_next(&side->walk))
		fine = !node_is_context(side->walk.node) || add_context(side);
	TRY(walk_end(&side->walk, true, err));
	return fine ? CTXPROF_OK : tape_finish(&frames->tape, false, err);
}

/* Ranks all functions first, since the tape sorts frames as they come. */
static bool begin_tape(struct picture_frames *frames,
		       struct picture_side *sides, size_t count,
		       struct query_maps *maps)
{
	static const char *const markers[MARKERS] = { "[all]", "...",
						      "[deeper]" };
	struct profile *batch = &frames->tape.profile;
	struct node whole = { .parent = NO_INDEX, .kind = NODE_ROOT };

	for (size_t i = 0; i < MARKERS; i++)
		if (intern_function(frames, guid_of(span_of(markers[i])),
				    span_of(markers[i])) == NO_INDEX)
			return false;
	for (size_t i = 0; i < count; i++)
		if (!list_functions(&sides[i], maps))
			return false;
	if (!picture_rank_functions(frames) ||
	    !array_reserve(&batch->functions, frames->functions.count))
		return false;
	for (size_t rank = 0; rank < frames->functions.count; rank++)
		batch->functions.items[batch->functions.count++] =
			(struct function){ .guid = rank,
					   .counters = (uint32_t)count *
						       PICTURE_MEASURES };
	frames->functions.items[MARKER_ALL].drawn = true;
	whole.target = frames->functions.items[MARKER_ALL].rank;
	return profile_append_node(batch, &whole) != NO_INDEX &&
	       tape_hold(&frames->tape, 0, 0);
}

enum ctxprof_status picture_frames_init(struct picture_frames *frames,
					const struct tape *tape,
					const struct picture_options *options,
					bool with_lines,
					struct ctxprof_error *err)
{
	struct picture_side sides[] = {
		{ .frames = frames, .tape = tape, .side = PICTURE_FRAME_NOW },
		{ .frames = frames,
		  .tape = options->baseline,
		  .side = PICTURE_FRAME_BASELINE },
	};
	const size_t count = options->baseline ? 2 : 1;
	const bool with_code = !options->inverted &&
			       (with_lines || options->measure == PICTURE_COST);
	enum ctxprof_status status = CTXPROF_OK;

	*frames = (struct picture_frames){
		.measure = options->measure,
		.with_lines = with_lines && options->maps,
		.differential = options->baseline,
	};
	if (!begin_tape(frames, sides, count, with_code ? options->maps : NULL))
		status = fail_nomem(err);
	for (size_t i = 0; i < count; i++) {
		sides[i].inverted = options->inverted;
		status = status ?: add_side(&sides[i], err);
		query_flow_release(&sides[i].flow);
		free(sides[i].inlined.items);
		free(sides[i].functions);
	}
	return status
		       ?: tape_finish(&frames->tape,
				      picture_number_functions(frames), err);
}

void picture_frames_release(struct picture_frames *frames)
{
	array_each(function, &frames->functions)
		free(function->label);
	free(frames->functions.items);
	free(frames->ranked);
	tape_release(&frames->tape);
	index_release(&frames->function_index);
}

uint64_t picture_frames_baseline(const struct picture_frames *frames,
				 const struct walk *walk,
				 enum picture_measure measure)
{
	const uint64_t count = picture_frames_own(
		frames, walk, PICTURE_FRAME_BASELINE, measure);
	const long double total = frames->totals[PICTURE_FRAME_NOW][measure];
	long double scaled;

	if (!count || total == 0)
		return count;
	scaled =
		count * total / frames->totals[PICTURE_FRAME_BASELINE][measure];
	return (uint64_t)fminl(roundl(scaled), COUNT_MAX);
}
