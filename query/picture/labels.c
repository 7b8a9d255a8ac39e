/* What the functions of a picture are called, and their order. */
#include "query/picture/frames.h"

#include "base/cli/print.h"
#include "query/symbol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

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

/* The first rank from that one on whose function is drawn, or their count. */
static size_t next_drawn(const struct picture_frames *frames, size_t rank)
{
	while (rank < frames->functions.count &&
	       !frames->functions.items[frames->ranked[rank]].drawn)
		rank++;
	return rank;
}

/* Readers know a function only by its label, and would add up namesakes. */
bool picture_number_functions(struct picture_frames *frames)
{
	struct picture_frame_function *functions = frames->functions.items;
	const size_t count = frames->functions.count;
	bool like_previous = false, beside_previous = false;
	uint32_t id = 0;

	for (size_t i = next_drawn(frames, 0), after; i < count; i = after) {
		struct picture_frame_function *function =
			&functions[frames->ranked[i]];
		const struct picture_frame_function *next =
			(after = next_drawn(frames, i + 1)) < count
				? &functions[frames->ranked[after]]
				: NULL;
		const bool like_next =
			next && !strcmp(function->label, next->label);
		const bool beside_next =
			like_next && !compare_paths(function, next);

		if ((like_previous || like_next) &&
		    !qualify(function, beside_previous || beside_next))
			return false;
		function->id = ++id;
		like_previous = like_next;
		beside_previous = beside_next;
	}
	return true;
}

bool picture_rank_functions(struct picture_frames *frames)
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
	return true;
}
