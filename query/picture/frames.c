#include "query/picture/frames.h"

#include "query/cli/print.h"
#include "query/symbol.h"
#include "store/base/sort.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t hash_function(const void *items, size_t position)
{
	const struct ctxprof_frame_function *functions = items;

	return ctxprof_mix(functions[position].guid, 0);
}

static uint64_t hash_frame(const void *items, size_t position)
{
	const struct ctxprof_frame *frames = items;

	return ctxprof_mix(frames[position].parent, frames[position].function);
}

/* The `intern` functions give a position, or CTXPROF_NONE if memory is out. */
static uint32_t intern_function(struct ctxprof_frames *frames, uint64_t guid,
				struct ctxprof_span symbol)
{
	const struct ctxprof_frame_function added = { .guid = guid,
						      .symbol = symbol };

	if (!ctxprof_index_update(&frames->function_index,
				  frames->functions.items,
				  frames->functions.count, hash_function))
		return CTXPROF_NONE;
	ctxprof_index_probe(slot, &frames->function_index,
			    hash_function(&added, 0))
		if (frames->functions.items[*slot].guid == guid)
			return *slot;
	return ctxprof_array_push(&frames->functions, added)
		       ? (uint32_t)frames->functions.count - 1
		       : CTXPROF_NONE;
}

static uint32_t intern_frame(struct ctxprof_frames *frames, uint32_t parent,
			     uint32_t function)
{
	struct ctxprof_frame added = { .function = function,
				       .parent = parent,
				       .first_child = CTXPROF_NONE,
				       .next_sibling = CTXPROF_NONE };

	if (function == CTXPROF_NONE ||
	    !ctxprof_index_update(&frames->frame_index, frames->list.items,
				  frames->list.count, hash_frame))
		return CTXPROF_NONE;
	ctxprof_index_probe(slot, &frames->frame_index, hash_frame(&added, 0))
		if (frames->list.items[*slot].parent == parent &&
		    frames->list.items[*slot].function == function)
			return *slot;
	if (parent != CTXPROF_NONE)
		added.depth = frames->list.items[parent].depth + 1;
	return ctxprof_array_push(&frames->list, added)
		       ? (uint32_t)frames->list.count - 1
		       : CTXPROF_NONE;
}

/* A frame that stands for no function, and counts nothing itself. */
static uint32_t intern_marker(struct ctxprof_frames *frames, uint32_t parent,
			      const char *label)
{
	const struct ctxprof_span text = ctxprof_span_of(label);

	return intern_frame(frames, parent,
			    intern_function(frames, ctxprof_guid(text), text));
}

/* The frame to put a context below, given the frame of its parent. */
static uint32_t intern_parent(struct ctxprof_frames *frames,
			      const struct ctxprof_node *context,
			      uint32_t caller)
{
	const struct ctxprof_frame *frame = &frames->list.items[caller];

	if (frame->depth > CTXPROF_FRAMES_DEPTH)
		return frame->parent;
	if (frame->depth == CTXPROF_FRAMES_DEPTH)
		return intern_marker(frames, caller, "[deeper]");
	if (context->kind == CTXPROF_NODE_UNHANDLED)
		return intern_marker(frames, caller, "...");
	return caller;
}

static void add_count(struct ctxprof_frames *frames, uint32_t position,
		      enum ctxprof_frame_side side,
		      enum ctxprof_frame_measure measure, uint64_t count)
{
	uint64_t *own = &frames->list.items[position].own[side][measure];

	*own = ctxprof_count_add(*own, count);
	frames->totals[side][measure] += count;
}

/* `functions` and `places` have room for the profile's functions and nodes. */
static bool add_contexts(struct ctxprof_frames *frames,
			 const struct ctxprof_profile *profile,
			 enum ctxprof_frame_side side, uint32_t *functions,
			 uint32_t *places)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint64_t guid = profile->functions.items[i].guid;
		const struct ctxprof_span symbol =
			ctxprof_names_get(&profile->names, guid);

		functions[i] = intern_function(frames, guid, symbol);
		if (functions[i] == CTXPROF_NONE)
			return false;
		/* The other side may have had it without a name. */
		if (!frames->functions.items[functions[i]].symbol.text)
			frames->functions.items[functions[i]].symbol = symbol;
	}
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct ctxprof_node *node = &profile->nodes.items[i];
		const uint64_t *cells = ctxprof_node_cells(profile, node);
		uint32_t parent = 0;

		if (!ctxprof_node_is_context(node))
			continue;
		if (node->parent != CTXPROF_NONE)
			parent = intern_parent(frames, node,
					       places[node->parent]);
		if (parent == CTXPROF_NONE)
			return false;
		places[i] =
			intern_frame(frames, parent, functions[node->target]);
		if (places[i] == CTXPROF_NONE)
			return false;
		add_count(frames, places[i], side, CTXPROF_FRAME_ENTRIES,
			  cells[0]);
		add_count(frames, places[i], side, CTXPROF_FRAME_COUNTS,
			  ctxprof_counts_sum(
				  cells, ctxprof_node_width(profile, node)));
	}
	return true;
}

static bool add_profile(struct ctxprof_frames *frames,
			const struct ctxprof_profile *profile,
			enum ctxprof_frame_side side)
{
	uint32_t *functions =
		calloc(profile->functions.count + 1, sizeof(*functions));
	uint32_t *places = calloc(profile->nodes.count + 1, sizeof(*places));
	const bool added =
		functions && places &&
		add_contexts(frames, profile, side, functions, places);

	free(functions);
	free(places);
	return added;
}

/* The source path of a static function; empty for any other. */
static struct ctxprof_span
path_of(const struct ctxprof_frame_function *function)
{
	const struct ctxprof_span name = function->symbol;
	const size_t prefix =
		name.text ? name.length - ctxprof_symbol_of(name).length : 0;

	return prefix ? (struct ctxprof_span){ name.text, prefix - 1 }
		      : ctxprof_span_of("");
}

static int compare_paths(const struct ctxprof_frame_function *a,
			 const struct ctxprof_frame_function *b)
{
	const struct ctxprof_span first = path_of(a), second = path_of(b);

	return memcmp(first.text, second.text, MIN(first.length, second.length))
		       ?: CTXPROF_COMPARE(first.length, second.length);
}

static int compare_labels(const void *left, const void *right, void *list)
{
	const struct ctxprof_frame_function *functions = list;
	const struct ctxprof_frame_function *a =
		&functions[*(const uint32_t *)left];
	const struct ctxprof_frame_function *b =
		&functions[*(const uint32_t *)right];
	const int order = strcmp(a->label, b->label) ?: compare_paths(a, b);

	return order ?: CTXPROF_COMPARE(a->guid, b->guid);
}

static bool set_label(void *context, size_t index,
		      struct ctxprof_buffer *scratch)
{
	const struct ctxprof_frames *frames = context;
	struct ctxprof_frame_function *function =
		&frames->functions.items[index];
	struct ctxprof_buffer label = { 0 };

	ctxprof_put_text(&label, ctxprof_display_name(scratch, function->guid,
						      function->symbol));
	ctxprof_put(&label, "", 1);
	function->label = (char *)label.data;
	return !label.failed;
}

/* Ends the label with the function's path if that will do, or else its GUID. */
static bool qualify(struct ctxprof_frame_function *function,
		    bool path_is_shared)
{
	struct ctxprof_span mark = path_of(function);
	struct ctxprof_buffer label = { 0 };
	char guid[24];

	if (path_is_shared || !mark.length) {
		snprintf(guid, sizeof(guid), "0x%016" PRIx64, function->guid);
		mark = ctxprof_span_of(guid);
	}
	ctxprof_put(&label, function->label, strlen(function->label));
	ctxprof_put(&label, " [", 2);
	ctxprof_put_text(&label, mark);
	ctxprof_put(&label, "]", 2);
	free(function->label);
	function->label = (char *)label.data;
	return !label.failed;
}

/* Readers know a function only by its label, and would add up namesakes. */
static bool qualify_namesakes(struct ctxprof_frames *frames)
{
	struct ctxprof_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;
	bool like_previous = false, beside_previous = false;

	for (size_t i = 0; i < count; i++) {
		struct ctxprof_frame_function *function =
			&functions[frames->ranked[i]];
		const struct ctxprof_frame_function *next =
			i + 1 < count ? &functions[frames->ranked[i + 1]]
				      : NULL;
		const bool like_next =
			next && !strcmp(function->label, next->label);
		const bool beside_next =
			like_next && !compare_paths(function, next);

		if ((like_previous || like_next) &&
		    !qualify(function, beside_previous || beside_next))
			return false;
		like_previous = like_next;
		beside_previous = beside_next;
	}
	return true;
}

static bool rank_functions(struct ctxprof_frames *frames)
{
	struct ctxprof_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;

	frames->ranked = calloc(count, sizeof(*frames->ranked));
	if (!frames->ranked ||
	    !ctxprof_name_in_parallel(count, set_label, frames))
		return false;
	for (uint32_t i = 0; i < count; i++)
		frames->ranked[i] = i;
	qsort_r(frames->ranked, count, sizeof(*frames->ranked), compare_labels,
		functions);
	for (uint32_t i = 0; i < count; i++)
		functions[frames->ranked[i]].rank = i;
	return qualify_namesakes(frames);
}

/*
 * Orders all families with one sort: each frame goes to the head of its family,
 * from the last label to the first.
 */
static bool link_siblings(struct ctxprof_frames *frames)
{
	struct ctxprof_frame *list = frames->list.items;
	const size_t count = frames->list.count;
	struct ctxprof_keyed *order = calloc(count, sizeof(*order));
	bool sorted;

	if (!order)
		return false;
	for (size_t i = 0; i < count; i++)
		order[i] = (struct ctxprof_keyed){
			ctxprof_frames_function(frames, &list[i])->rank, i
		};
	sorted = ctxprof_sort_keyed(order + 1, count - 1);
	for (size_t i = count - 1; i; i--) {
		const uint32_t position = (uint32_t)order[i].value;
		struct ctxprof_frame *parent = &list[list[position].parent];

		list[position].next_sibling = parent->first_child;
		parent->first_child = position;
	}
	free(order);
	return sorted;
}

enum ctxprof_status
ctxprof_frames_init(struct ctxprof_frames *frames,
		    const struct ctxprof_profile *profile,
		    const struct ctxprof_picture_options *options,
		    struct ctxprof_error *err)
{
	const struct ctxprof_profile *baseline = options->baseline;

	*frames = (struct ctxprof_frames){
		.measure = options->entries ? CTXPROF_FRAME_ENTRIES
					    : CTXPROF_FRAME_COUNTS,
		.differential = baseline,
	};
	if (intern_marker(frames, CTXPROF_NONE, "[all]") == CTXPROF_NONE ||
	    !add_profile(frames, profile, CTXPROF_FRAME_NOW) ||
	    (baseline &&
	     !add_profile(frames, baseline, CTXPROF_FRAME_BASELINE)) ||
	    !rank_functions(frames) || !link_siblings(frames))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

void ctxprof_frames_release(struct ctxprof_frames *frames)
{
	ctxprof_array_each(function, &frames->functions)
		free(function->label);
	free(frames->functions.items);
	free(frames->list.items);
	free(frames->ranked);
	ctxprof_index_release(&frames->frame_index);
	ctxprof_index_release(&frames->function_index);
}

uint32_t ctxprof_frames_next(const struct ctxprof_frames *frames,
			     uint32_t position)
{
	const struct ctxprof_frame *frame = &frames->list.items[position];

	if (frame->first_child != CTXPROF_NONE)
		return frame->first_child;
	while (frame->next_sibling == CTXPROF_NONE && frame->depth)
		frame = &frames->list.items[frame->parent];
	return frame->next_sibling;
}

uint64_t ctxprof_frames_baseline(const struct ctxprof_frames *frames,
				 const struct ctxprof_frame *frame,
				 enum ctxprof_frame_measure measure)
{
	const uint64_t count = frame->own[CTXPROF_FRAME_BASELINE][measure];
	const long double total = frames->totals[CTXPROF_FRAME_NOW][measure];
	long double scaled;

	if (!count || total == 0)
		return count;
	scaled =
		count * total / frames->totals[CTXPROF_FRAME_BASELINE][measure];
	return (uint64_t)fminl(roundl(scaled), CTXPROF_COUNT_MAX);
}
