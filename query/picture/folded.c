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
		       const struct picture_frame *frame,
		       const struct buffer *stack, FILE *out)
{
	const uint64_t count = frame->own[PICTURE_FRAME_NOW][frames->measure];
	const uint64_t before =
		picture_frames_baseline(frames, frame, frames->measure);

	if (!count && !before)
		return;
	fwrite(stack->data, 1, stack->size, out);
	if (frames->differential)
		fprintf(out, " %" PRIu64, before);
	fprintf(out, " %" PRIu64 "\n", count);
}

enum ctxprof_status picture_folded_write(const struct profile *profile,
					 const struct picture_options *options,
					 FILE *out, struct ctxprof_error *err)
{
	size_t lengths[PICTURE_FRAMES_LEVELS] = { 0 }; /* `stack`, by depth */
	struct buffer stack = { 0 };
	struct picture_frames frames;
	enum ctxprof_status status;

	status = picture_frames_init(&frames, profile, options, false, err);
	if (status)
		goto done;
	array_each(function, &frames.functions)
		replace_semicolons(function->label);
	for (uint32_t i = picture_frames_next(&frames, 0);
	     i != NO_INDEX && !ferror(out);
	     i = picture_frames_next(&frames, i)) {
		const struct picture_frame *frame = &frames.list.items[i];
		const char *label =
			picture_frames_function(&frames, frame)->label;

		stack.size = lengths[frame->depth - 1];
		if (frame->depth > 1)
			buffer_put(&stack, ";", 1);
		buffer_put(&stack, label, strlen(label));
		if (stack.failed) {
			status = fail_nomem(err);
			goto done;
		}
		lengths[frame->depth] = stack.size;
		write_line(&frames, frame, &stack, out);
	}
done:
	buffer_release(&stack);
	picture_frames_release(&frames);
	return status;
}
