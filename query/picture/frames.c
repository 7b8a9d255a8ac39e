#include "query/picture/frames.h"

#include "base/cli/print.h"
#include "base/sort.h"
#include "query/symbol.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t hash_function(const void *items, size_t position)
{
	const struct picture_frame_function *functions = items;

	return hash_mix(functions[position].guid, 0);
}

static uint64_t hash_frame(const void *items, size_t position)
{
	const struct picture_frame *frames = items;

	return hash_mix(frames[position].parent, frames[position].function);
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
			     uint32_t function)
{
	struct picture_frame added = { .function = function,
				       .parent = parent,
				       .first_child = NO_INDEX,
				       .next_sibling = NO_INDEX };

	if (function == NO_INDEX ||
	    !index_update(&frames->frame_index, frames->list.items,
			  frames->list.count, hash_frame))
		return NO_INDEX;
	index_probe(slot, &frames->frame_index, hash_frame(&added, 0))
		if (frames->list.items[*slot].parent == parent &&
		    frames->list.items[*slot].function == function)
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
			    intern_function(frames, guid_of(text), text));
}

/* The frame to put a context below, given the frame of its parent. */
static uint32_t intern_parent(struct picture_frames *frames,
			      const struct node *context, uint32_t caller)
{
	const struct picture_frame *frame = &frames->list.items[caller];

	if (frame->depth > PICTURE_FRAMES_DEPTH)
		return frame->parent;
	if (frame->depth == PICTURE_FRAMES_DEPTH)
		return intern_marker(frames, caller, "[deeper]");
	if (context->kind == NODE_UNHANDLED)
		return intern_marker(frames, caller, "...");
	return caller;
}

static void add_count(struct picture_frames *frames, uint32_t position,
		      enum picture_frame_side side,
		      enum picture_frame_measure measure, uint64_t count)
{
	uint64_t *own = &frames->list.items[position].own[side][measure];

	*own = count_add(*own, count);
	frames->totals[side][measure] += count;
}

/* `functions` and `places` have room for the profile's functions and nodes. */
static bool add_contexts(struct picture_frames *frames,
			 const struct profile *profile,
			 enum picture_frame_side side, uint32_t *functions,
			 uint32_t *places)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint64_t guid = profile->functions.items[i].guid;
		const struct span symbol = names_get(&profile->names, guid);

		functions[i] = intern_function(frames, guid, symbol);
		if (functions[i] == NO_INDEX)
			return false;
		/* The other side may have had it without a name. */
		if (!frames->functions.items[functions[i]].symbol.text)
			frames->functions.items[functions[i]].symbol = symbol;
	}
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint64_t *cells = node_cells(profile, node);
		uint32_t parent = 0;

		if (!node_is_context(node))
			continue;
		if (node->parent != NO_INDEX)
			parent = intern_parent(frames, node,
					       places[node->parent]);
		if (parent == NO_INDEX)
			return false;
		places[i] =
			intern_frame(frames, parent, functions[node->target]);
		if (places[i] == NO_INDEX)
			return false;
		add_count(frames, places[i], side, PICTURE_FRAME_ENTRIES,
			  cells[0]);
		add_count(frames, places[i], side, PICTURE_FRAME_COUNTS,
			  counts_sum(cells, node_width(profile, node)));
	}
	return true;
}

static bool add_profile(struct picture_frames *frames,
			const struct profile *profile,
			enum picture_frame_side side)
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
static struct span path_of(const struct picture_frame_function *function)
{
	const struct span name = function->symbol;
	const size_t prefix =
		name.text ? name.length - query_symbol_of(name).length : 0;

	return prefix ? (struct span){ name.text, prefix - 1 } : span_of("");
}

static int compare_paths(const struct picture_frame_function *a,
			 const struct picture_frame_function *b)
{
	const struct span first = path_of(a), second = path_of(b);

	return memcmp(first.text, second.text, MIN(first.length, second.length))
		       ?: COMPARE(first.length, second.length);
}

static int compare_labels(const void *left, const void *right, void *list)
{
	const struct picture_frame_function *functions = list;
	const struct picture_frame_function *a =
		&functions[*(const uint32_t *)left];
	const struct picture_frame_function *b =
		&functions[*(const uint32_t *)right];
	const int order = strcmp(a->label, b->label) ?: compare_paths(a, b);

	return order ?: COMPARE(a->guid, b->guid);
}

static bool set_label(void *context, size_t index, struct buffer *scratch)
{
	const struct picture_frames *frames = context;
	struct picture_frame_function *function =
		&frames->functions.items[index];
	struct buffer label = { 0 };

	cli_put_text(&label, query_display_name(scratch, function->guid,
						function->symbol));
	buffer_put(&label, "", 1);
	function->label = (char *)label.data;
	return !label.failed;
}

/* Ends the label with the function's path if that will do, or else its GUID. */
static bool qualify(struct picture_frame_function *function,
		    bool path_is_shared)
{
	struct span mark = path_of(function);
	struct buffer label = { 0 };
	char guid[24];

	if (path_is_shared || !mark.length) {
		snprintf(guid, sizeof(guid), "0x%016" PRIx64, function->guid);
		mark = span_of(guid);
	}
	buffer_put(&label, function->label, strlen(function->label));
	buffer_put(&label, " [", 2);
	cli_put_text(&label, mark);
	buffer_put(&label, "]", 2);
	free(function->label);
	function->label = (char *)label.data;
	return !label.failed;
}

/* Readers know a function only by its label, and would add up namesakes. */
static bool qualify_namesakes(struct picture_frames *frames)
{
	struct picture_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;
	bool like_previous = false, beside_previous = false;

	for (size_t i = 0; i < count; i++) {
		struct picture_frame_function *function =
			&functions[frames->ranked[i]];
		const struct picture_frame_function *next =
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

static bool rank_functions(struct picture_frames *frames)
{
	struct picture_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;

	frames->ranked = calloc(count, sizeof(*frames->ranked));
	if (!frames->ranked ||
	    !query_name_in_parallel(count, set_label, frames))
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
					struct ctxprof_error *err)
{
	const struct profile *baseline = options->baseline;

	*frames = (struct picture_frames){
		.measure = options->entries ? PICTURE_FRAME_ENTRIES
					    : PICTURE_FRAME_COUNTS,
		.differential = baseline,
	};
	if (intern_marker(frames, NO_INDEX, "[all]") == NO_INDEX ||
	    !add_profile(frames, profile, PICTURE_FRAME_NOW) ||
	    (baseline &&
	     !add_profile(frames, baseline, PICTURE_FRAME_BASELINE)) ||
	    !rank_functions(frames) || !link_siblings(frames))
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
				 enum picture_frame_measure measure)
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
