/*
 * A job starts without the write lock, and usually ends before it needs it:
 * the transaction then only writes the workers' sums. When those outgrow their
 * budget, the rest of the job runs inside the transaction, and each worker
 * writes its sums whenever it has enough.
 */
#include "store/merge.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "store/batch.h"
#include "store/db/snapshot.h"
#include "store/format/format.h"

#include <pthread.h>
#include <stdlib.h>

enum {
	BATCH_BYTES = 128 << 20, /* for all workers together */
	FEW_INPUTS = 128,	 /* settled sooner than threads would start */
	KEPT_BYTES = 32 << 20,	 /* a larger input's memory is not kept */
};

struct worker {
	struct format_reader *reader;
	struct buffer buffer;
	struct merge_batch batch;
	bool swollen; /* it has read an input larger than KEPT_BYTES */
};

struct merger {
	struct db *db;
	unsigned threads;
	struct worker workers[];
};

/* Why an input was not merged, with all that the record of a reject needs. */
struct refusal {
	struct ctxprof_error error;
	struct series series;
	const char *name;
};

struct merge_entry {
	struct id id;
	struct refusal *refusal;
	size_t size;
	enum merge_outcome outcome;
	bool done;
};

struct merge_run {
	struct merger *merger;
	const struct merge_job *job;
	struct merge_entry *entries;
	bool written; /* a transaction has had the batches */
	bool saturated;

	/* Set when workers are to take no more inputs. */
	atomic_bool stop;

	pthread_mutex_t lock; /* for the fields below */
	struct db_snapshot *snapshot;
	uint64_t revision; /* of the snapshot that `ids` were checked against */
	ARRAY(struct id) ids;
	struct hash_index id_index;
	struct ctxprof_error failure; /* of the whole run */

	pthread_mutex_t txn_lock;
	struct db_txn *txn;
	struct ctxprof_error txn_failure; /* LMDB allows no call after one */
};

struct merger *merger_new(struct db *db, unsigned threads)
{
	struct merger *merger;

	threads = threads ?: parallel_processors();
	merger = calloc(1, sizeof(*merger) + threads * sizeof(struct worker));
	if (merger) {
		merger->db = db;
		merger->threads = threads;
	}
	return merger;
}

static void release_input_memory(struct worker *worker)
{
	format_reader_free(worker->reader);
	worker->reader = NULL;
	worker->swollen = false;
	buffer_release(&worker->buffer);
}

void merger_free(struct merger *merger)
{
	for (unsigned i = 0; merger && i < merger->threads; i++)
		release_input_memory(&merger->workers[i]);
	free(merger);
}

static uint64_t hash_id(const void *ids, size_t position)
{
	const struct id *id = (const struct id *)ids + position;

	return hash_mix(load64(id->bytes), load64(id->bytes + 8));
}

/* Whether the store or this run has merged a profile already. */
static enum ctxprof_status is_repeat(struct merge_run *run,
				     const struct merge_input *input,
				     const struct id *id, bool *repeat,
				     struct ctxprof_error *err)
{
	enum ctxprof_status status;

	*repeat = false;
	if (!id_is_set(id))
		return CTXPROF_OK;
	if (!index_update(&run->id_index, run->ids.items, run->ids.count,
			  hash_id))
		return fail_nomem(err);
	index_probe(slot, &run->id_index, hash_id(id, 0))
		*repeat |= id_same(&run->ids.items[*slot], id);
	if (*repeat)
		return CTXPROF_OK;
	status = db_snapshot_has_id(run->snapshot, id, repeat, err);
	return status == CTXPROF_STALE && input->force ? CTXPROF_OK : status;
}

/*
 * Takes the ids of an input's profiles for this run, all of them or none, and
 * leaves out of the count of profiles those that are repeats.
 */
static enum ctxprof_status claim(struct merge_run *run,
				 const struct merge_input *input,
				 const struct format_contents *contents,
				 struct ctxprof_error *err)
{
	for (size_t i = 0; i < contents->count; i++) {
		struct profile *profile = contents->profiles[i];
		bool repeat;

		if (db_is_origin(db_snapshot_info(run->snapshot),
				 &profile->series.origin))
			return fail(err, CTXPROF_UNSUPPORTED,
				    "it is a roll-up of this very "
				    "store, and would count twice");
		TRY(db_snapshot_has_room(run->snapshot, &profile->series, err));
		TRY(is_repeat(run, input, &profile->id, &repeat, err));
		if (repeat)
			profile->stats.profiles = 0;
	}
	for (size_t i = 0; i < contents->count; i++) {
		const struct profile *profile = contents->profiles[i];

		if (profile->stats.profiles && id_is_set(&profile->id) &&
		    !array_push(&run->ids, profile->id))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

/* Writes one profile, or else the batch, through the shared transaction. */
static enum ctxprof_status write_out(struct merge_run *run,
				     const struct profile *profile,
				     struct merge_batch *batch,
				     struct ctxprof_error *err)
{
	struct ctxprof_error *failure = &run->txn_failure;
	enum ctxprof_status status;

	pthread_mutex_lock(&run->txn_lock);
	status = failure->status;
	if (!status)
		status = profile ? db_txn_merge(run->txn, profile, failure)
				 : merge_batch_flush(batch, run->txn, failure);
	failure->status = status;
	if (status)
		*err = *failure;
	pthread_mutex_unlock(&run->txn_lock);
	return status;
}

static size_t batch_budget(const struct merge_run *run)
{
	return BATCH_BYTES / run->merger->threads;
}

/* A roll-up is not added to anything, and a giant is not worth copying. */
static bool skips_batch(const struct merge_run *run,
			const struct profile *profile,
			const struct merge_input *input)
{
	return profile_is_rollup(profile) ||
	       (input->weight == 1 &&
		profile_memory(profile) > batch_budget(run));
}

static enum ctxprof_status add(struct merge_run *run, struct worker *worker,
			       const struct profile *profile,
			       const struct merge_input *input,
			       struct ctxprof_error *err)
{
	if (skips_batch(run, profile, input))
		return write_out(run, profile, NULL, err);
	TRY(merge_batch_add(&worker->batch, profile, input->weight, err));
	if (worker->batch.memory <= batch_budget(run))
		return CTXPROF_OK;
	if (run->txn)
		return write_out(run, NULL, &worker->batch, err);
	run->stop = true;
	return CTXPROF_OK;
}

static enum ctxprof_status refuse(struct merge_entry *entry,
				  const struct merge_input *input,
				  struct ctxprof_error *err)
{
	entry->refusal = calloc(1, sizeof(*entry->refusal));
	if (!entry->refusal)
		return fail_nomem(err);
	entry->refusal->error = *err;
	entry->refusal->name = input->name ?: "";
	if (input->series)
		entry->refusal->series = *input->series;
	entry->outcome = status_rejects(err->status) ? OUTCOME_REJECTED
						     : OUTCOME_DEFERRED;
	entry->done = true;
	return CTXPROF_OK;
}

static enum ctxprof_status decode(struct worker *worker,
				  const struct merge_input *input,
				  struct format_contents *contents,
				  struct ctxprof_error *err)
{
	size_t memory = input->bytes.size;
	enum ctxprof_status status;

	if (!worker->reader && !(worker->reader = format_reader_new()))
		return fail_nomem(err);
	status =
		format_reader_read(worker->reader, input->bytes, contents, err);
	for (size_t i = 0; !status && i < contents->count; i++) {
		memory += profile_memory(contents->profiles[i]);
		status =
			merge_input_complete(input, contents->profiles[i], err);
	}
	/* There is no telling how much a failed read has unpacked. */
	worker->swollen |= status || memory > KEPT_BYTES;
	if (input->bytes.size > KEPT_BYTES)
		buffer_release(&worker->buffer);
	return status;
}

/* A failure here is the run's; an input's own failure goes in its entry. */
static enum ctxprof_status take_input(struct merge_run *run,
				      struct worker *worker, size_t index,
				      struct ctxprof_error *err)
{
	struct merge_entry *entry = &run->entries[index];
	struct format_contents contents = { 0 };
	struct merge_input input = { 0 };
	enum ctxprof_status status;

	status = run->job->load(run->job->context, index, &input,
				&worker->buffer, err);
	input.weight = input.weight ?: 1;
	entry->id = input.id;
	entry->size = input.bytes.size;
	status = status ?: decode(worker, &input, &contents, err);
	if (status) {
		/* One input that does not fit must not hold up all others. */
		if (status == CTXPROF_NOMEM)
			release_input_memory(worker);
		return refuse(entry, &input, err);
	}
	for (size_t i = 0; i < contents.count; i++) {
		if (!run->txn &&
		    skips_batch(run, contents.profiles[i], &input)) {
			run->stop = true;
			return CTXPROF_OK;
		}
		entry->id = contents.profiles[i]->id;
	}
	pthread_mutex_lock(&run->lock);
	status = claim(run, &input, &contents, err);
	pthread_mutex_unlock(&run->lock);
	if (status)
		return status_rejects(status) ? refuse(entry, &input, err)
					      : status;
	entry->done = true;
	entry->outcome = contents.count ? OUTCOME_DUPLICATE : OUTCOME_MERGED;
	for (size_t i = 0; i < contents.count; i++) {
		if (!contents.profiles[i]->stats.profiles)
			continue;
		entry->outcome = OUTCOME_MERGED;
		TRY(add(run, worker, contents.profiles[i], &input, err));
	}
	return CTXPROF_OK;
}

static void work(void *context, unsigned thread, size_t index)
{
	struct merge_run *run = context;
	struct ctxprof_error err;

	if (run->stop || run->entries[index].done ||
	    !take_input(run, &run->merger->workers[thread], index, &err))
		return;
	run->stop = true;
	pthread_mutex_lock(&run->lock);
	if (!run->failure.status)
		run->failure = err;
	pthread_mutex_unlock(&run->lock);
}

static void start_over(struct merge_run *run)
{
	for (size_t i = 0; i < run->job->count; i++) {
		free(run->entries[i].refusal);
		run->entries[i] = (struct merge_entry){ 0 };
	}
	for (unsigned i = 0; i < run->merger->threads; i++)
		merge_batch_release(&run->merger->workers[i].batch);
	run->ids.count = 0;
	index_release(&run->id_index);
	run->failure.status = run->txn_failure.status = CTXPROF_OK;
}

/* Another writer may have merged some of our inputs since we looked. */
static enum ctxprof_status recheck_ids(struct merge_run *run,
				       struct ctxprof_error *err)
{
	const uint64_t revision = db_snapshot_info(run->snapshot)->revision;

	for (size_t i = 0; revision != run->revision && i < run->ids.count;
	     i++) {
		bool merged = false;
		const enum ctxprof_status status = db_snapshot_has_id(
			run->snapshot, &run->ids.items[i], &merged, err);

		if (merged || status == CTXPROF_STALE)
			start_over(run);
		else if (status)
			return status;
	}
	run->revision = revision;
	return CTXPROF_OK;
}

static bool any(const struct merge_run *run, bool done,
		enum merge_outcome outcome)
{
	for (size_t i = 0; i < run->job->count; i++)
		if (run->entries[i].done == done &&
		    (!done || run->entries[i].outcome == outcome))
			return true;
	return false;
}

/* Leaves what has not been written in the first worker's batch. */
static enum ctxprof_status take_inputs(struct merge_run *run,
				       struct ctxprof_error *err)
{
	struct merger *merger = run->merger;
	enum ctxprof_status status;

	TRY(db_snapshot_open(&run->snapshot, merger->db, err));
	status = recheck_ids(run, err);
	run->stop = false;
	if (!status && any(run, false, 0))
		parallel_run(merger->threads, run->job->count, work, run);
	db_snapshot_close(run->snapshot);
	if (!status && run->failure.status) {
		*err = run->failure;
		status = err->status;
	}
	for (unsigned i = 1; !status && i < merger->threads; i++)
		status = merge_batch_absorb(&merger->workers[0].batch,
					    &merger->workers[i].batch, err);
	return status;
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct id));
}

static enum ctxprof_status record_inputs(struct merge_run *run,
					 struct ctxprof_error *err)
{
	/* In order, new ids fill LMDB's pages instead of splitting them. */
	if (run->ids.count)
		qsort(run->ids.items, run->ids.count, sizeof(*run->ids.items),
		      compare_ids);
	array_each(id, &run->ids)
		TRY(db_txn_remember(run->txn, id, err));
	for (size_t i = 0; i < run->job->count; i++) {
		const struct merge_entry *entry = &run->entries[i];
		const struct refusal *refusal = entry->refusal;
		struct db_reject reject;

		if (!refusal || entry->outcome != OUTCOME_REJECTED)
			continue;
		reject = (struct db_reject){
			.id = entry->id,
			.time = clock_now(),
			.status = refusal->error.status,
			.name = refusal->name,
			.reason = refusal->error.message,
			.series = &refusal->series,
		};
		if (!id_is_set(&reject.id))
			id_new(&reject.id);
		TRY(db_txn_reject(run->txn, &reject, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status finish(struct db_txn *txn, void *context,
				  struct ctxprof_error *err)
{
	struct merge_run *run = context;

	if (run->written)
		start_over(run);
	run->written = true;
	run->txn = txn;
	TRY(take_inputs(run, err));
	TRY(merge_batch_flush(&run->merger->workers[0].batch, txn, err));
	run->saturated = db_txn_saturated(txn);
	return record_inputs(run, err);
}

static void settle(void *context, unsigned thread, size_t index)
{
	const struct merge_run *run = context;
	const struct merge_entry *entry = &run->entries[index];
	const struct merge_receipt receipt = {
		.outcome = entry->outcome,
		.id = entry->id,
		.size = entry->size,
		.saturated = run->saturated,
		.error = entry->refusal ? &entry->refusal->error : NULL,
	};

	(void)thread;
	run->job->settle(run->job->context, index, &receipt);
}

enum ctxprof_status merger_run(struct merger *merger,
			       const struct merge_job *job,
			       struct ctxprof_error *err)
{
	struct merge_run run = {
		.merger = merger,
		.job = job,
		.entries = calloc(job->count + 1, sizeof(struct merge_entry)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.txn_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	enum ctxprof_status status;

	if (!run.entries)
		return fail_nomem(err);
	status = take_inputs(&run, err);
	if (!status &&
	    (any(&run, false, 0) || any(&run, true, OUTCOME_MERGED) ||
	     any(&run, true, OUTCOME_REJECTED)))
		status = db_write(merger->db, finish, &run, err);
	if (!status)
		parallel_run(job->count < FEW_INPUTS ? 1 : merger->threads,
			     job->count, settle, &run);
	start_over(&run);
	for (unsigned i = 0; i < merger->threads; i++)
		if (merger->workers[i].swollen)
			release_input_memory(&merger->workers[i]);
	free(run.entries);
	free(run.ids.items);
	return status;
}
