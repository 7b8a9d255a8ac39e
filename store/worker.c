#include "store/worker.h"

#include "base/assert.h"

/* A larger input's memory is not kept. */
#define KEPT_BYTES ((size_t)32 << 20)

void merge_worker_shrink(struct merge_worker *worker)
{
	format_reader_free(worker->reader);
	worker->reader = NULL;
	worker->swollen = false;
	buffer_release(&worker->buffer);
}

static enum ctxprof_status read_slice(struct merge_worker *worker,
				      const struct merge_input *input,
				      const struct merge_times *times,
				      struct ctxprof_error *err)
{
	struct format_contents contents = { 0 };
	const bool first = !worker->more;
	enum ctxprof_status status;
	size_t memory = 0;

	quota_apply(input->quota);
	status = first ? format_reader_open(worker->reader, input->bytes,
					    input->rollup, &contents, err)
		       : format_reader_next(worker->reader, &contents, err);
	quota_apply(NULL);
	for (size_t i = 0; !status && i < contents.count; i++) {
		const struct merge_candidate candidate = {
			.profile = contents.profiles[i],
		};

		memory += profile_memory(candidate.profile);
		if (!array_push(&worker->held, candidate))
			status = fail_nomem(err);
	}
	if (!status)
		status = merge_input_complete(input, times, worker->held.items,
					      worker->held.count, err);

	/* There is no telling how much a failed read has unpacked. */
	worker->swollen |= status || contents.size + memory > KEPT_BYTES;
	worker->more = !status && contents.more;
	if (input->bytes.size > KEPT_BYTES && first && !worker->more)
		buffer_release(&worker->buffer);
	if (status)
		worker->held.count = 0;
	/* One input that does not fit must not hold up all others. */
	if (status == CTXPROF_NOMEM)
		merge_worker_shrink(worker);
	return status;
}

enum ctxprof_status merge_worker_decode(struct merge_worker *worker,
					const struct merge_input *input,
					struct symfile_set *symfiles,
					const struct merge_times *times,
					struct ctxprof_error *err)
{
	ASSERT(!worker->held.count);
	if (!worker->reader && !(worker->reader = format_reader_new()))
		return fail_nomem(err);
	format_reader_options(worker->reader)->symfiles = symfiles;
	format_reader_options(worker->reader)->slices = true;
	worker->more = false;
	worker->allowance = input->quota ? input->quota->left : 0;
	return read_slice(worker, input, times, err);
}

enum ctxprof_status merge_worker_next(struct merge_worker *worker,
				      const struct merge_input *input,
				      const struct merge_times *times,
				      struct ctxprof_error *err)
{
	ASSERT(worker->more);
	worker->held.count = 0;
	if (input->quota)
		input->quota->left = worker->allowance;
	return read_slice(worker, input, times, err);
}
