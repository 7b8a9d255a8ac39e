/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#include "query/picture/frames.h"

#include <inttypes.h>

/* The format has no way to quote its separator. */
static void replace_semicolons(char *label)
{
	while ((label = strchr(label, ';')))
		*label = ':';
}

static void write_line(const struct picture_frames *frames,
		       const struct walk *walk, const struct buffer *stack,
		       FILE *out)
{
	const uint64_t count = picture_frames_own(
		frames, walk, PICTURE_FRAME_NOW, frames->measure);
	const uint64_t before =
		picture_frames_baseline(frames, walk, frames->measure);

	if (!count && !before)
		return;
	fwrite(stack->data, 1, stack->size, out);
	if (frames->differential)
		fprintf(out, " %" PRIu64, before);
	fprintf(out, " %" PRIu64 "\n", count);
}

static enum ctxprof_status write_stacks(const struct picture_frames *frames,
					FILE *out, struct ctxprof_error *err)
{
	size_t lengths[PICTURE_FRAMES_LEVELS] = { 0 }; /* `stack`, by depth */
	struct buffer stack = { 0 };
	enum ctxprof_status status;
	struct walk walk;

	walk_start(&walk, &frames->tape, 0, 0);
	while (!ferror(out) && walk_next(&walk)) {
		const char *label =
			picture_frames_function(frames, &walk)->label;

		if (!walk.depth)
			continue;
		stack.size = lengths[walk.depth - 1];
		if (walk.depth > 1)
			buffer_put(&stack, ";", 1);
		buffer_put(&stack, label, strlen(label));
		if (stack.failed)
			break;
		lengths[walk.depth] = stack.size;
		write_line(frames, &walk, &stack, out);
	}
	status = walk_end(&walk, !stack.failed, err);
	buffer_release(&stack);
	return status;
}

enum ctxprof_status picture_folded_write(const struct tape *tape,
					 const struct picture_options *options,
					 FILE *out, struct ctxprof_error *err)
{
	struct picture_frames frames;
	enum ctxprof_status status =
		picture_frames_init(&frames, tape, options, false, err);

	for (size_t i = 0; !status && i < frames.functions.count; i++)
		replace_semicolons(frames.functions.items[i].label);
	status = status ?: write_stacks(&frames, out, err);
	picture_frames_release(&frames);
	return status;
}
