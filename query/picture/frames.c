#include "query/picture/frames.h"

#include "query/cli/print.h"
#include "query/symbol.h"
#include "store/base/parallel.h"
#include "store/base/sort.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

		functions[i] = intern_function(
			frames, guid, ctxprof_names_get(&profile->names, guid));
		if (functions[i] == CTXPROF_NONE)
			return false;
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

static int compare_labels(const void *left, const void *right, void *list)
{
	const struct ctxprof_frame_function *functions = list;
	const struct ctxprof_frame_function
		*a = &functions[*(const uint32_t *)left],
		*b = &functions[*(const uint32_t *)right];

	return strcmp(a->label, b->label) ?: CTXPROF_COMPARE(a->guid, b->guid);
}

/* A `qualified` label ends with a static function's path, or with the GUID. */
static bool set_label(struct ctxprof_frame_function *function, bool qualified,
		      struct ctxprof_buffer *scratch)
{
	struct ctxprof_span path = function->symbol;
	struct ctxprof_buffer label = { 0 };

	ctxprof_put_text(&label, ctxprof_display_name(scratch, function->guid,
						      function->symbol));
	if (qualified && path.text) {
		char guid[24];

		snprintf(guid, sizeof(guid), "0x%016" PRIx64, function->guid);
		path.length -= ctxprof_symbol_of(path).length;
		if (!path.length--)
			path = ctxprof_span_of(guid);
		ctxprof_put(&label, " [", 2);
		ctxprof_put_text(&label, path);
		ctxprof_put(&label, "]", 1);
	}
	ctxprof_put(&label, "", 1);
	free(function->label);
	function->label = (char *)label.data;
	return !label.failed && !scratch->failed;
}

/* Readers know a function only by its label, and would add up namesakes. */
static bool qualify_namesakes(struct ctxprof_frames *frames,
			      struct ctxprof_buffer *scratch)
{
	struct ctxprof_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;
	bool like_previous = false;

	for (size_t i = 0; i < count; i++) {
		struct ctxprof_frame_function *function =
			&functions[frames->ranked[i]];
		const bool like_next =
			i + 1 < count &&
			!strcmp(function->label,
				functions[frames->ranked[i + 1]].label);

		if ((like_previous || like_next) &&
		    !set_label(function, true, scratch))
			return false;
		like_previous = like_next;
	}
	return true;
}

/* Demangling takes some microseconds a name, so threads take them in shares. */
enum {
	LABELS_A_SHARE = 2048
};

struct labelling {
	struct ctxprof_frames *frames;
	atomic_bool failed;
};

static void label_share(void *context, unsigned thread, size_t share)
{
	struct labelling *labelling = context;
	struct ctxprof_frames *frames = labelling->frames;
	struct ctxprof_buffer scratch = { 0 };

	(void)thread;
	for (size_t i = share * LABELS_A_SHARE;
	     i < frames->functions.count && i / LABELS_A_SHARE == share; i++)
		if (!set_label(&frames->functions.items[i], false, &scratch))
			labelling->failed = true;
	ctxprof_buffer_release(&scratch);
}

static bool rank_functions(struct ctxprof_frames *frames)
{
	struct ctxprof_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;
	struct ctxprof_buffer scratch = { 0 };
	struct labelling labelling = { .frames = frames };
	bool ranked;

	ctxprof_parallel(ctxprof_processors(), count / LABELS_A_SHARE + 1,
			 label_share, &labelling);
	frames->ranked = calloc(count, sizeof(*frames->ranked));
	if (!frames->ranked || labelling.failed)
		return false;
	for (uint32_t i = 0; i < count; i++)
		frames->ranked[i] = i;
	qsort_r(frames->ranked, count, sizeof(*frames->ranked), compare_labels,
		functions);
	for (uint32_t i = 0; i < count; i++)
		functions[frames->ranked[i]].rank = i;
	ranked = qualify_namesakes(frames, &scratch);
	ctxprof_buffer_release(&scratch);
	return ranked;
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
