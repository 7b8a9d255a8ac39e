#include "ingest/profdata/sum.h"

#include "base/parallel.h"

#include <stdlib.h>
#include <sys/param.h>

struct sum_worker {
	struct format_reader *reader;
	struct buffer file;
	struct profile profile;
	struct ctxprof_error failure; /* of the whole sum */

	/* Of its inputs with counters: the bits that any has, and any lacks. */
	uint32_t kinds_set, kinds_clear;
	size_t empty, too_foreign;
};

struct sum_run {
	struct profdata_sum *sum;
	struct sum_worker *workers;
	size_t count;
	size_t stride; /* between the two workers of a pair */
};

static void add_contents(struct sum_worker *worker,
			 const struct format_contents *contents,
			 uint64_t weight)
{
	for (size_t i = 0; i < contents->count && !worker->failure.status;
	     i++) {
		const struct profile *profile = contents->profiles[i];
		const uint32_t kind = profile->series.kind;

		worker->profile.series.kind |= kind;
		if (profile->functions.count) {
			worker->kinds_set |= kind;
			worker->kinds_clear |= ~kind;
		}
		(void)profile_merge(&worker->profile, profile, weight,
				    &worker->failure);
	}
}

/* A failure is the input's own. */
static enum ctxprof_status add_source(const struct profdata_sum *sum,
				      struct sum_worker *worker,
				      const struct ingest_source *source,
				      struct ctxprof_error *err)
{
	struct format_options *options = format_reader_options(worker->reader);
	struct format_contents contents;
	struct ctxprof_error again;
	enum ctxprof_status status;
	struct open_file rollup = { 0 };
	struct bytes bytes;

	TRY(ingest_source_read(source, &worker->file, &bytes, &rollup, NULL,
			       err));
	if (!bytes.size) {
		worker->empty++;
		return CTXPROF_OK;
	}
	*options = sum->options;
	options->wild_counts = false;
	status = format_reader_open(worker->reader, bytes, rollup, &contents,
				    err);
	open_file_close(&rollup);
	if (status) {
		worker->too_foreign +=
			status == CTXPROF_UNSUPPORTED && contents.format;
		options->wild_counts = true;
		if (status != CTXPROF_CORRUPT || !sum->options.wild_counts ||
		    format_reader_read(worker->reader, bytes, &contents,
				       &again))
			return status;
	}
	if (contents.count &&
	    contents.profiles[0]->series.kind & KIND_CONTEXTUAL)
		return fail(err, CTXPROF_UNSUPPORTED,
			    "a contextual profile; add it to a store with "
			    "ctxprof-ingest, and export that");
	add_contents(worker, &contents, source->weight);
	return status;
}

static void take_source(void *context, unsigned thread, size_t index)
{
	const struct sum_run *run = context;
	struct profdata_sum *sum = run->sum;
	struct sum_worker *worker = &run->workers[thread];
	const struct ingest_source *source = &sum->sources->list.items[index];
	struct ctxprof_error err;

	if (worker->failure.status || !add_source(sum, worker, source, &err))
		return;
	/* For want of memory, a good input must not be passed over. */
	if (err.status != CTXPROF_NOMEM &&
	    (sum->faults[index] = malloc(sizeof(err))))
		*sum->faults[index] = err;
	else
		error_set(&worker->failure, CTXPROF_NOMEM, "%s: out of memory",
			  ingest_source_name(source));
}

static void join_pair(void *context, unsigned thread, size_t pair)
{
	const struct sum_run *run = context;
	struct sum_worker *to = &run->workers[2 * pair * run->stride];
	struct sum_worker *from = to + run->stride;

	(void)thread;
	if (from->failure.status)
		to->failure = from->failure;
	if (!to->failure.status)
		(void)profile_merge(&to->profile, &from->profile, 1,
				    &to->failure);
	to->profile.series.kind |= from->profile.series.kind;
	to->kinds_set |= from->kinds_set;
	to->kinds_clear |= from->kinds_clear;
	to->empty += from->empty;
	to->too_foreign += from->too_foreign;
	profile_release(&from->profile);
}

static bool start_workers(struct sum_run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		struct sum_worker *worker = &run->workers[i];

		worker->reader = format_reader_new();
		if (!worker->reader ||
		    !metadata_keep_traces(&worker->profile.metadata,
					  run->sum->options.traces))
			return false;
	}
	return true;
}

enum ctxprof_status profdata_sum_run(struct profdata_sum *sum,
				     struct ctxprof_error *err)
{
	const size_t inputs = sum->sources->list.count;
	const unsigned threads =
		(unsigned)MIN(sum->threads ?: parallel_processors(), inputs);
	struct sum_run run = { sum, calloc(threads, sizeof(*run.workers)),
			       threads, 1 };
	struct sum_worker *first = run.workers;

	sum->faults = (struct ctxprof_error **)calloc(inputs, sizeof(void *));
	if (!first)
		return fail_nomem(err);
	if (sum->faults && start_workers(&run))
		parallel_run(threads, inputs, take_source, &run);
	else
		(void)fail_nomem(&first->failure);
	for (size_t i = 0; i < threads; i++) {
		format_reader_free(run.workers[i].reader);
		buffer_release(&run.workers[i].file);
	}
	for (size_t left = threads; left > 1; left -= left / 2) {
		parallel_run(threads, left / 2, join_pair, &run);
		run.stride *= 2;
	}
	sum->profile = first->profile;
	sum->mixed =
		first->kinds_set & first->kinds_clear & ~(uint32_t)KIND_CSIR;
	sum->empty = first->empty;
	sum->too_foreign = first->too_foreign;
	for (size_t i = 0; sum->faults && i < inputs; i++)
		sum->invalid += !!sum->faults[i];
	*err = first->failure;
	free(run.workers);
	return err->status;
}

void profdata_sum_release(struct profdata_sum *sum)
{
	for (size_t i = 0; sum->faults && i < sum->sources->list.count; i++)
		free(sum->faults[i]);
	free((void *)sum->faults);
	profile_release(&sum->profile);
}
