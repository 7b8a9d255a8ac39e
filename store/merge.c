/*
 * A job goes through three phases:
 *
 *	UNLOCKED  Workers decode inputs and add them up in their batches. Most
 *	          jobs are decoded whole here, without the store's write lock.
 *	LOCKED    Inside the transaction, the job's own thread writes the
 *	          batches. If they had filled before the inputs ran out, rounds
 *	          of decoding and writing take turns.
 *	REPORTING The commit is on disk, and each input gets its receipt.
 *
 * Workers never touch the transaction: LMDB ties it to the thread that began
 * it.
 */
#include "store/merge.h"

#include "base/assert.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "store/batch.h"
#include "store/db/snapshot.h"
#include "store/format/format.h"

#include <pthread.h>
#include <stdlib.h>

enum {
	BATCH_BYTES = 128 << 20, /* for all workers together */
	FEW_INPUTS = 128,	 /* reported sooner than threads would start */
	KEPT_BYTES = 32 << 20,	 /* a larger input's memory is not kept */
};

struct worker {
	struct format_reader *reader;
	struct buffer buffer;
	struct merge_batch batch;

	/* In its reader, to be written as they are when the round has ended. */
	ARRAY(const struct profile *) held;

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

enum merge_phase {
	PHASE_UNLOCKED,
	PHASE_LOCKED,
	PHASE_REPORTING,
};

struct merge_run {
	struct merger *merger;
	const struct merge_job *job;
	enum merge_phase phase;
	struct merge_entry *entries;
	size_t first_undone;
	bool saturated;

	/* A worker has no more room, or has failed: none takes another input.
	 */
	atomic_bool round_over;

	pthread_mutex_t lock; /* for the fields below */
	struct db_snapshot *snapshot;
	uint64_t revision; /* of the snapshot that `ids` were checked against */
	ARRAY(struct id) ids;
	struct hash_index id_index;
	struct ctxprof_error failure; /* of the whole run */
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
	for (unsigned i = 0; merger && i < merger->threads; i++) {
		release_input_memory(&merger->workers[i]);
		free((void *)merger->workers[i].held.items);
	}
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
 * lists the profiles that are no repeats.
 */
static enum ctxprof_status claim(struct merge_run *run, struct worker *worker,
				 const struct merge_input *input,
				 const struct format_contents *contents,
				 struct ctxprof_error *err)
{
	for (size_t i = 0; i < contents->count; i++) {
		const struct profile *profile = contents->profiles[i];
		bool repeat;

		if (db_is_origin(db_snapshot_info(run->snapshot),
				 &profile->series.origin))
			return fail(err, CTXPROF_UNSUPPORTED,
				    "it is a roll-up of this very "
				    "store, and would count twice");
		TRY(db_snapshot_has_room(run->snapshot, &profile->series, err));
		TRY(is_repeat(run, input, &profile->id, &repeat, err));
		if (!repeat && !array_push(&worker->held, profile))
			return fail_nomem(err);
	}
	array_each(profile, &worker->held)
		if (id_is_set(&(*profile)->id) &&
		    !array_push(&run->ids, (*profile)->id))
			return fail_nomem(err);
	return CTXPROF_OK;
}

/* A roll-up is not added to anything, and a giant is not worth copying. */
static enum ctxprof_status add_held(struct merge_run *run,
				    struct worker *worker, uint64_t weight,
				    struct ctxprof_error *err)
{
	const size_t budget = BATCH_BYTES / run->merger->threads;
	size_t kept = 0;

	array_each(profile, &worker->held) {
		if (profile_is_rollup(*profile) ||
		    (weight == 1 && profile_memory(*profile) > budget))
			worker->held.items[kept++] = *profile;
		else
			TRY(merge_batch_add(&worker->batch, *profile, weight,
					    err));
	}
	worker->held.count = kept;
	if (kept || worker->batch.memory > budget)
		run->round_over = true;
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
	size_t memory = 0;
	enum ctxprof_status status;

	if (!worker->reader && !(worker->reader = format_reader_new()))
		return fail_nomem(err);
	quota_apply(input->quota);
	status =
		format_reader_read(worker->reader, input->bytes, contents, err);
	quota_apply(NULL);
	for (size_t i = 0; !status && i < contents->count; i++) {
		memory += profile_memory(contents->profiles[i]);
		status =
			merge_input_complete(input, contents->profiles[i], err);
	}
	/* There is no telling how much a failed read has unpacked. */
	worker->swollen |= status || contents->size + memory > KEPT_BYTES;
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
	if (contents.count)
		entry->id = contents.profiles[contents.count - 1]->id;
	pthread_mutex_lock(&run->lock);
	status = claim(run, worker, &input, &contents, err);
	pthread_mutex_unlock(&run->lock);
	if (status) {
		worker->held.count = 0;
		return status_rejects(status) ? refuse(entry, &input, err)
					      : status;
	}
	entry->done = true;
	entry->outcome = contents.count && !worker->held.count
				 ? OUTCOME_DUPLICATE
				 : OUTCOME_MERGED;
	return add_held(run, worker, input.weight, err);
}

static void work(void *context, unsigned thread, size_t offset)
{
	struct merge_run *run = context;
	struct worker *worker = &run->merger->workers[thread];
	const size_t index = run->first_undone + offset;
	struct ctxprof_error err;

	if (run->round_over || run->entries[index].done)
		return;
	ASSERT(!worker->held.count);
	if (!take_input(run, worker, index, &err))
		return;
	run->round_over = true;
	pthread_mutex_lock(&run->lock);
	if (!run->failure.status)
		run->failure = err;
	pthread_mutex_unlock(&run->lock);
}

/* Leaves the run as it was before its first input. */
static void reset(struct merge_run *run)
{
	for (size_t i = 0; i < run->job->count; i++) {
		free(run->entries[i].refusal);
		run->entries[i] = (struct merge_entry){ 0 };
	}
	for (unsigned i = 0; i < run->merger->threads; i++) {
		merge_batch_release(&run->merger->workers[i].batch);
		run->merger->workers[i].held.count = 0;
	}
	run->first_undone = run->ids.count = 0;
	index_release(&run->id_index);
	run->failure.status = CTXPROF_OK;
}

/* Another writer may have merged some of our inputs since we looked. */
static enum ctxprof_status recheck_ids(struct merge_run *run,
				       struct ctxprof_error *err)
{
	if (db_snapshot_info(run->snapshot)->revision == run->revision)
		return CTXPROF_OK;
	array_each(id, &run->ids) {
		bool merged = false;
		const enum ctxprof_status status =
			db_snapshot_has_id(run->snapshot, id, &merged, err);

		if (merged || status == CTXPROF_STALE) {
			reset(run);
			break;
		}
		TRY(status);
	}
	return CTXPROF_OK;
}

/*
 * Decodes inputs until they run out or a worker has no more room, and gathers
 * the sums in the first worker's batch.
 */
static enum ctxprof_status decode_round(struct merge_run *run,
					struct ctxprof_error *err)
{
	struct merger *merger = run->merger;
	const size_t count = run->job->count;

	ASSERT(run->phase != PHASE_REPORTING);
	run->round_over = false;
	parallel_run(merger->threads, count - run->first_undone, work, run);
	if (run->failure.status) {
		*err = run->failure;
		return err->status;
	}
	while (run->first_undone < count &&
	       run->entries[run->first_undone].done)
		run->first_undone++;
	for (unsigned i = 1; i < merger->threads; i++)
		TRY(merge_batch_absorb(&merger->workers[0].batch,
				       &merger->workers[i].batch, err));
	return CTXPROF_OK;
}

static enum ctxprof_status write_round(struct merge_run *run,
				       struct db_txn *txn,
				       struct ctxprof_error *err)
{
	struct merger *merger = run->merger;

	ASSERT(run->phase == PHASE_LOCKED);
	for (unsigned i = 0; i < merger->threads; i++) {
		struct worker *worker = &merger->workers[i];

		ASSERT(!i || !worker->batch.sums.count);
		array_each(profile, &worker->held)
			TRY(db_txn_merge(txn, *profile, err));
		worker->held.count = 0;
	}
	return merge_batch_flush(&merger->workers[0].batch, txn, err);
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct id));
}

static enum ctxprof_status record_inputs(struct merge_run *run,
					 struct db_txn *txn,
					 struct ctxprof_error *err)
{
	/* In order, new ids fill LMDB's pages instead of splitting them. */
	if (run->ids.count)
		qsort(run->ids.items, run->ids.count, sizeof(*run->ids.items),
		      compare_ids);
	array_each(id, &run->ids)
		TRY(db_txn_remember(txn, id, err));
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
		TRY(db_txn_reject(txn, &reject, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status write_all(struct merge_run *run, struct db_txn *txn,
				     struct ctxprof_error *err)
{
	TRY(recheck_ids(run, err));
	TRY(write_round(run, txn, err));
	while (run->first_undone < run->job->count) {
		TRY(decode_round(run, err));
		TRY(write_round(run, txn, err));
	}
	run->saturated = db_txn_saturated(txn);
	return record_inputs(run, txn, err);
}

static enum ctxprof_status run_locked(struct db_txn *txn, void *context,
				      struct ctxprof_error *err)
{
	struct merge_run *run = context;
	enum ctxprof_status status;

	/* The map had to grow, and the transaction that had our sums is gone.
	 */
	if (run->phase == PHASE_LOCKED)
		reset(run);
	run->phase = PHASE_LOCKED;
	TRY(db_snapshot_open(&run->snapshot, run->merger->db, err));
	status = write_all(run, txn, err);
	db_snapshot_close(run->snapshot);
	return status;
}

static enum ctxprof_status run_unlocked(struct merge_run *run,
					struct ctxprof_error *err)
{
	enum ctxprof_status status;

	TRY(db_snapshot_open(&run->snapshot, run->merger->db, err));
	run->revision = db_snapshot_info(run->snapshot)->revision;
	status = decode_round(run, err);
	db_snapshot_close(run->snapshot);
	return status;
}

static bool needs_commit(const struct merge_run *run)
{
	for (size_t i = 0; i < run->job->count; i++) {
		const struct merge_entry *entry = &run->entries[i];

		if (!entry->done || entry->outcome == OUTCOME_MERGED ||
		    entry->outcome == OUTCOME_REJECTED)
			return true;
	}
	return false;
}

static void report(void *context, unsigned thread, size_t index)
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
	ASSERT(run->phase == PHASE_REPORTING && entry->done);
	run->job->report(run->job->context, index, &receipt);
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
	};
	enum ctxprof_status status;

	if (!run.entries)
		return fail_nomem(err);
	status = run_unlocked(&run, err);
	if (!status && needs_commit(&run))
		status = db_write(merger->db, run_locked, &run, err);
	run.phase = PHASE_REPORTING;
	if (!status)
		parallel_run(job->count < FEW_INPUTS ? 1 : merger->threads,
			     job->count, report, &run);
	reset(&run);
	for (unsigned i = 0; i < merger->threads; i++)
		if (merger->workers[i].swollen)
			release_input_memory(&merger->workers[i]);
	free(run.entries);
	free(run.ids.items);
	return status;
}
