#include "query/picture/frames.h"

#include "base/sort.h"
#include "query/source/flow.h"

#include <math.h>
#include <stdlib.h>

static uint64_t hash_function(const void *items, size_t position)
{
	const struct picture_frame_function *functions = items;

	return hash_mix(functions[position].guid, 0);
}

static uint64_t hash_frame(const void *items, size_t position)
{
	const struct picture_frame *frames = items;

	return hash_mix(frames[position].parent,
			(uint64_t)frames[position].line << 32 |
				frames[position].function);
}

/* The `intern` functions give a position, or NO_INDEX if memory is out. */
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

static uint32_t intern_frame(struct picture_frames *frames, uint32_t parent,
			     uint32_t function, uint32_t line)
{
	struct picture_frame added = { .function = function,
				       .line = line,
				       .parent = parent,
				       .first_child = NO_INDEX,
				       .next_sibling = NO_INDEX };

	if (function == NO_INDEX ||
	    !index_update(&frames->frame_index, frames->list.items,
			  frames->list.count, hash_frame))
		return NO_INDEX;
	index_probe(slot, &frames->frame_index, hash_frame(&added, 0))
		if (frames->list.items[*slot].parent == parent &&
		    frames->list.items[*slot].function == function &&
		    frames->list.items[*slot].line == line)
			return *slot;
	if (parent != NO_INDEX)
		added.depth = frames->list.items[parent].depth + 1;
	return array_push(&frames->list, added)
		       ? (uint32_t)frames->list.count - 1
		       : NO_INDEX;
}

/* A frame that stands for no function, and counts nothing itself. */
static uint32_t intern_marker(struct picture_frames *frames, uint32_t parent,
			      const char *label)
{
	const struct span text = span_of(label);

	return intern_frame(frames, parent,
			    intern_function(frames, guid_of(text), text), 0);
}

/* The frame to put a callee below, given that of its caller. */
static uint32_t intern_parent(struct picture_frames *frames, uint32_t caller,
			      bool unhandled)
{
	const struct picture_frame *frame;

	if (caller == NO_INDEX)
		return NO_INDEX;
	frame = &frames->list.items[caller];
	if (frame->depth > PICTURE_FRAMES_DEPTH)
		return frame->parent;
	if (frame->depth == PICTURE_FRAMES_DEPTH)
		return intern_marker(frames, caller, "[deeper]");
	if (unhandled)
		return intern_marker(frames, caller, "...");
	return caller;
}

static void add_count(struct picture_frames *frames, uint32_t position,
		      enum picture_frame_side side,
		      enum picture_measure measure, uint64_t count)
{
	uint64_t *own = &frames->list.items[position].own[side][measure];

	*own = count_add(*own, count);
	frames->totals[side][measure] += count;
}

/* One profile on its way into the frames. */
struct picture_side {
	struct picture_frames *frames;
	const struct profile *profile;
	enum picture_frame_side side;
	const struct query_weight *weights;

	/* By function of the profile. Its code is NULL unless it is drawn. */
	uint32_t *functions;
	const struct query_code **codes;

	uint32_t *places; /* by node: the frame of the function itself */
	struct query_flow flow;
	ARRAY(uint32_t) inlined; /* frames of the code, from the innermost */
};

static uint32_t intern_symbol(struct picture_frames *frames,
			      const struct source_unit *unit, uint32_t number)
{
	const struct raw_source_symbol *symbol = &unit->raw.symbols[number];
	const uint32_t function = intern_function(frames, unit->guids[number],
						  unit->names[number]);

	if (function != NO_INDEX &&
	    !frames->functions.items[function].definition.file)
		frames->functions.items[function].definition =
			query_unit_location(unit, symbol->file, symbol->line);
	return function;
}

/* A function is in one file, so lines from another go to its first line. */
static uint32_t intern_line(struct picture_frames *frames, uint32_t parent,
			    const struct query_code *code, uint32_t frame,
			    uint32_t file, uint32_t line)
{
	const uint32_t number = code->frames[frame].symbol;
	const struct raw_source_symbol *symbol =
		&code->unit->raw.symbols[number];

	if (!line || file != symbol->file)
		line = symbol->line;
	return parent == NO_INDEX
		       ? NO_INDEX
		       : intern_frame(frames, parent,
				      intern_symbol(frames, code->unit, number),
				      frames->with_lines ? line : 0);
}

/* The frame of a spot of a context, below those that it was inlined into. */
static uint32_t intern_spot(struct picture_side *side, uint32_t context,
			    const struct raw_source_spot *spot)
{
	const struct query_code *code =
		side->codes[side->profile->nodes.items[context].target];
	struct picture_frames *frames = side->frames;
	uint32_t parent = frames->list.items[side->places[context]].parent;

	if (!spot->frame && !frames->with_lines)
		return side->places[context];
	side->inlined.count = 0;
	for (uint32_t frame = spot->frame; frame;
	     frame = code->frames[frame].parent)
		if (!array_push(&side->inlined, frame))
			return NO_INDEX;
	while (side->inlined.count) {
		const struct raw_source_frame *call =
			&code->frames[side->inlined
					      .items[--side->inlined.count]];

		parent = intern_parent(frames,
				       intern_line(frames, parent, code,
						   call->parent, call->file,
						   call->line),
				       false);
	}
	return intern_line(frames, parent, code, spot->frame, spot->file,
			   spot->line);
}

static bool add_cost(struct picture_side *side, uint32_t context)
{
	const struct node *node = &side->profile->nodes.items[context];
	const struct query_code *code = side->codes[node->target];

	if (!query_flow_solve(&side->flow, code,
			      node_cells(side->profile, node)))
		return false;
	for (uint32_t block = 0; block < code->block_count; block++) {
		const uint64_t count = query_flow_count(&side->flow, block);

		each_in_range(spot, query_code_spots(code, block))
		{
			const uint64_t cost =
				count_times(count, code->spots[spot].cost);
			const uint32_t frame =
				cost ? intern_spot(side, context,
						   &code->spots[spot])
				     : 0;

			if (frame == NO_INDEX)
				return false;
			add_count(side->frames, frame, side->side, PICTURE_COST,
				  cost);
		}
	}
	return true;
}

static uint32_t intern_caller(struct picture_side *side,
			      const struct node *node)
{
	const struct query_code *code;

	if (node->parent == NO_INDEX)
		return 0;
	code = side->codes[side->profile->nodes.items[node->parent].target];
	return intern_parent(
		side->frames,
		code && node->kind == NODE_CALL &&
				node->site < code->callsite_count
			? intern_spot(side, node->parent,
				      &code->spots[code->callsites[node->site]
							   .spot])
			: side->places[node->parent],
		node->kind == NODE_UNHANDLED);
}

static bool add_context(struct picture_side *side, uint32_t position)
{
	const struct node *node = &side->profile->nodes.items[position];
	const struct query_code *code = side->codes[node->target];
	const uint64_t *cells = node_cells(side->profile, node);
	const uint64_t sum = counts_sum(cells, node_width(side->profile, node));
	const uint64_t *own = side->weights ? side->weights[position].own
					    : (uint64_t[]){ sum, sum };
	struct picture_frames *frames = side->frames;
	uint32_t frame = intern_caller(side, node);

	if (frame != NO_INDEX)
		frame = code ? intern_line(frames, frame, code, 0, 0, 0)
			     : intern_frame(frames, frame,
					    side->functions[node->target], 0);
	if (frame == NO_INDEX)
		return false;
	side->places[position] = frame;
	add_count(frames, frame, side->side, PICTURE_ENTRIES,
		  own[QUERY_SUM] ? cells[0] : 0);
	add_count(frames, frame, side->side, PICTURE_SUM, own[QUERY_SUM]);
	if (code)
		return add_cost(side, position);
	add_count(frames, frame, side->side, PICTURE_COST, own[QUERY_COST]);
	return true;
}

static bool add_profile(struct picture_frames *frames,
			const struct picture_options *options,
			const struct profile *profile,
			enum picture_frame_side which)
{
	const size_t count = profile->functions.count;
	struct picture_side side = {
		.frames = frames,
		.profile = profile,
		.side = which,
		.weights = options->weights[which],
		.functions = calloc(count + 1, sizeof(uint32_t)),
		.codes = (const struct query_code **)calloc(count + 1,
							    sizeof(void *)),
		.places = calloc(profile->nodes.count + 1, sizeof(uint32_t)),
	};
	const bool with_code =
		options->maps && !side.weights &&
		(frames->with_lines || frames->measure == PICTURE_COST);
	bool fine = side.functions && side.codes && side.places;

	for (size_t i = 0; fine && i < count; i++) {
		const struct function *function = &profile->functions.items[i];
		const struct span symbol =
			names_get(&profile->names, function->guid);

		side.codes[i] =
			with_code ? query_maps_code(options->maps, function)
				  : NULL;
		side.functions[i] =
			intern_function(frames, function->guid, symbol);
		fine = side.functions[i] != NO_INDEX;
		/* The other side may have had it without a name. */
		if (fine &&
		    !frames->functions.items[side.functions[i]].symbol.text)
			frames->functions.items[side.functions[i]].symbol =
				symbol;
	}
	for (uint32_t i = 0; fine && i < profile->nodes.count; i++)
		fine = !node_is_context(&profile->nodes.items[i]) ||
		       add_context(&side, i);
	query_flow_release(&side.flow);
	free(side.inlined.items);
	free(side.functions);
	free((void *)side.codes);
	free(side.places);
	return fine;
}

/*
 * Orders all families with one sort: each frame goes to the head of its family,
 * from the last label to the first.
 */
static bool link_siblings(struct picture_frames *frames)
{
	struct picture_frame *list = frames->list.items;
	const size_t count = frames->list.count;
	struct keyed *order = calloc(count, sizeof(*order));
	bool sorted;

	if (!order)
		return false;
	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){
			picture_frames_function(frames, &list[i])->rank, i
		};
	sorted = sort_keyed(order + 1, count - 1);
	for (size_t i = count - 1; i; i--) {
		const uint32_t position = (uint32_t)order[i].value;
		struct picture_frame *parent = &list[list[position].parent];

		list[position].next_sibling = parent->first_child;
		parent->first_child = position;
	}
	free(order);
	return sorted;
}

enum ctxprof_status picture_frames_init(struct picture_frames *frames,
					const struct profile *profile,
					const struct picture_options *options,
					bool with_lines,
					struct ctxprof_error *err)
{
	const struct profile *baseline = options->baseline;

	*frames = (struct picture_frames){
		.measure = options->measure,
		.with_lines = with_lines && options->maps,
		.differential = baseline,
	};
	if (intern_marker(frames, NO_INDEX, "[all]") == NO_INDEX ||
	    !add_profile(frames, options, profile, PICTURE_FRAME_NOW) ||
	    (baseline &&
	     !add_profile(frames, options, baseline, PICTURE_FRAME_BASELINE)) ||
	    !picture_label_functions(frames) || !link_siblings(frames))
		return fail_nomem(err);
	return CTXPROF_OK;
}

void picture_frames_release(struct picture_frames *frames)
{
	array_each(function, &frames->functions)
		free(function->label);
	free(frames->functions.items);
	free(frames->list.items);
	free(frames->ranked);
	index_release(&frames->frame_index);
	index_release(&frames->function_index);
}

uint32_t picture_frames_next(const struct picture_frames *frames,
			     uint32_t position)
{
	const struct picture_frame *frame = &frames->list.items[position];

	if (frame->first_child != NO_INDEX)
		return frame->first_child;
	while (frame->next_sibling == NO_INDEX && frame->depth)
		frame = &frames->list.items[frame->parent];
	return frame->next_sibling;
}

uint64_t picture_frames_baseline(const struct picture_frames *frames,
				 const struct picture_frame *frame,
				 enum picture_measure measure)
{
	const uint64_t count = frame->own[PICTURE_FRAME_BASELINE][measure];
	const long double total = frames->totals[PICTURE_FRAME_NOW][measure];
	long double scaled;

	if (!count || total == 0)
		return count;
	scaled =
		count * total / frames->totals[PICTURE_FRAME_BASELINE][measure];
	return (uint64_t)fminl(roundl(scaled), COUNT_MAX);
}
