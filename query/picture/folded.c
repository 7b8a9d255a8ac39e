/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#include "query/picture/frames.h"

#include <inttypes.h>

/* The format has no way to quote its separator. */
static void replace_semicolons(char *label)
{
	while ((label = strchr(label, ';')))
		*label = ':';
}

static void write_line(const struct ctxprof_frames *frames,
		       const struct ctxprof_frame *frame,
		       const struct ctxprof_buffer *stack, FILE *out)
{
	const uint64_t count = frame->own[CTXPROF_FRAME_NOW][frames->measure];
	const uint64_t before =
		ctxprof_frames_baseline(frames, frame, frames->measure);

	if (!count && !before)
		return;
	fwrite(stack->data, 1, stack->size, out);
	if (frames->differential)
		fprintf(out, " %" PRIu64, before);
	fprintf(out, " %" PRIu64 "\n", count);
}

enum ctxprof_status
ctxprof_folded_write(const struct ctxprof_profile *profile,
		     const struct ctxprof_picture_options *options, FILE *out,
		     struct ctxprof_error *err)
{
	size_t lengths[CTXPROF_FRAMES_LEVELS] = { 0 }; /* `stack`, by depth */
	struct ctxprof_buffer stack = { 0 };
	struct ctxprof_frames frames;
	enum ctxprof_status status;

	status = ctxprof_frames_init(&frames, profile, options, err);
	if (status)
		goto done;
	ctxprof_array_each(function, &frames.functions)
		replace_semicolons(function->label);
	for (uint32_t i = ctxprof_frames_next(&frames, 0);
	     i != CTXPROF_NONE && !ferror(out);
	     i = ctxprof_frames_next(&frames, i)) {
		const struct ctxprof_frame *frame = &frames.list.items[i];
		const char *label =
			ctxprof_frames_function(&frames, frame)->label;

		stack.size = lengths[frame->depth - 1];
		if (frame->depth > 1)
			ctxprof_put(&stack, ";", 1);
		ctxprof_put(&stack, label, strlen(label));
		if (stack.failed) {
			status = ctxprof_fail_nomem(err);
			goto done;
		}
		lengths[frame->depth] = stack.size;
		write_line(&frames, frame, &stack, out);
	}
done:
	ctxprof_buffer_release(&stack);
	ctxprof_frames_release(&frames);
	return status;
}
