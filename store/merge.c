/*
 * A job goes through four phases:
 *
 *	UNLOCKED  Workers decode inputs and add them up in their batches. Most
 *	          jobs are decoded whole here, without the store's write lock.
 *	LOCKED    Inside the transaction, the job's own thread writes the
 *	          batches. If they had filled before the inputs ran out, rounds
 *	          of decoding and writing take turns.
 *	JOINING   The same thread reads each roll-up again and takes it in. They
 *	          come last, so that they meet the ids of the other inputs.
 *	REPORTING The commit is on disk, and each input gets its receipt. A
 *	          roll-up of several slices has waited until now, and is merged
 *	          in commits of its own.
 *
 * Workers never touch the transaction: LMDB ties it to the thread that began
 * it.
 */
#include "store/merge.h"

#include "base/assert.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "store/claims.h"
#include "store/db/symfiles.h"
#include "store/format/instrprof/symfile.h"
#include "store/rollups.h"

#include <pthread.h>
#include <stdlib.h>

enum {
	BATCH_BYTES = 128 << 20, /* for all workers together */
	FEW_INPUTS = 128,	 /* reported sooner than threads would start */
};

struct merger {
	struct db *db;
	struct symfile_set *symfiles; /* for the next job, or NULL */
	unsigned threads;
	struct merge_worker workers[];
};

/* Why an input was not merged, with all that the record of a reject needs. */
struct refusal {
	struct ctxprof_error error;
	struct series series;
	const char *name;
	uint64_t time;
};

struct merge_entry {
	struct id id;
	struct refusal *refusal;
	size_t size;
	uint64_t profiles;
	enum merge_outcome outcome;
	bool done, has_rollup;
	bool sliced;	    /* it needs commits of its own */
	bool commit_failed; /* one of those */
};

enum merge_phase {
	PHASE_UNLOCKED,
	PHASE_LOCKED,
	PHASE_JOINING,
	PHASE_REPORTING,
};

struct merge_run {
	struct merger *merger;
	const struct merge_job *job;
	enum merge_phase phase;
	struct merge_entry *entries;
	struct merge_times times;
	struct symfile_set *symfiles;
	size_t first_undone;
	bool saturated;

	/* A worker is full, or has failed: none takes another input. */
	atomic_bool round_over;

	pthread_mutex_t lock; /* for the fields below */
	struct db_snapshot *snapshot;
	uint64_t revision; /* of the snapshot that the first claims saw */
	struct merge_claims claims;
	struct ctxprof_error failure; /* of the whole run */
};

struct merger *merger_new(struct db *db, unsigned threads)
{
	struct merger *merger;

	threads = threads ?: parallel_processors();
	merger = calloc(1, sizeof(*merger) +
				   threads * sizeof(struct merge_worker));
	if (merger) {
		merger->db = db;
		merger->threads = threads;
	}
	return merger;
}

void merger_give_symfiles(struct merger *merger, struct symfile_set *symfiles)
{
	merger->symfiles = symfiles;
}

void merger_free(struct merger *merger)
{
	for (unsigned i = 0; merger && i < merger->threads; i++) {
		merge_worker_shrink(&merger->workers[i]);
		free(merger->workers[i].held.items);
	}
	free(merger);
}

/* A giant is not worth copying into a batch, and stays held. */
static enum ctxprof_status add_held(struct merge_run *run,
				    struct merge_worker *worker,
				    struct merge_entry *entry, uint64_t weight,
				    struct ctxprof_error *err)
{
	const size_t budget = BATCH_BYTES / run->merger->threads;
	size_t kept = 0;

	entry->outcome =
		worker->held.count ? OUTCOME_DUPLICATE : OUTCOME_MERGED;
	array_each(candidate, &worker->held) {
		const struct profile *profile = candidate->profile;

		if (!profile)
			continue;
		if (profile_is_rollup(profile)) {
			entry->has_rollup = true;
			continue;
		}
		entry->outcome = OUTCOME_MERGED;
		entry->profiles += profile->stats.profiles;
		if (weight == 1 && profile_memory(profile) > budget)
			worker->held.items[kept++] = *candidate;
		else
			TRY(merge_batch_add(&worker->batch, profile, weight,
					    err));
	}
	worker->held.count = kept;
	if (kept || worker->batch.memory > budget)
		run->round_over = true;
	return CTXPROF_OK;
}

static enum ctxprof_status refuse(const struct merge_run *run,
				  struct merge_entry *entry,
				  const struct merge_input *input,
				  struct ctxprof_error *err)
{
	entry->refusal = calloc(1, sizeof(*entry->refusal));
	if (!entry->refusal)
		return fail_nomem(err);
	entry->refusal->error = *err;
	entry->refusal->time = run->times.present;
	entry->refusal->name = input->name ?: "";
	if (input->series)
		entry->refusal->series = *input->series;
	entry->outcome = status_rejects(err->status) ? OUTCOME_REJECTED
						     : OUTCOME_DEFERRED;
	entry->done = true;
	return CTXPROF_OK;
}

static enum ctxprof_status load(struct merge_run *run,
				struct merge_worker *worker, size_t index,
				struct merge_input *input,
				struct ctxprof_error *err)
{
	const enum ctxprof_status status = run->job->load(
		run->job->context, index, input, &worker->buffer, err);

	input->weight = input->weight ?: 1;
	run->entries[index].size = input->rollup.size ?: input->bytes.size;
	return status;
}

/* Loads an input, and leaves its profiles in `held` unless it is sliced. */
static enum ctxprof_status decode(struct merge_run *run,
				  struct merge_worker *worker, size_t index,
				  struct merge_input *input,
				  struct ctxprof_error *err)
{
	struct merge_entry *entry = &run->entries[index];
	const enum ctxprof_status status = load(run, worker, index, input, err);
	const bool in_file = input->rollup.size;

	open_file_close(&input->rollup);
	TRY(status);
	if (run->phase == PHASE_JOINING) /* it has passed that test */
		input->quota = NULL;
	if (!in_file)
		TRY(merge_worker_decode(worker, input, run->symfiles,
					&run->times, err));
	if (!in_file && !worker->more)
		return CTXPROF_OK;
	worker->held.count = 0;
	entry->sliced = entry->done = true;
	entry->outcome = OUTCOME_DEFERRED;
	return input->one_commit
		       ? fail(err, CTXPROF_BUSY, "it needs several commits")
		       : CTXPROF_OK;
}

static enum ctxprof_status claim_held(struct merge_run *run,
				      struct merge_worker *worker,
				      const struct merge_input *input,
				      struct ctxprof_error *err)
{
	enum ctxprof_status status;

	pthread_mutex_lock(&run->lock);
	status = merge_claims_take(&run->claims, run->snapshot, input,
				   worker->held.items, worker->held.count, err);
	pthread_mutex_unlock(&run->lock);
	return status;
}

/* A failure here is the run's; an input's own failure goes in its entry. */
static enum ctxprof_status take_input(struct merge_run *run,
				      struct merge_worker *worker, size_t index,
				      struct ctxprof_error *err)
{
	struct merge_entry *entry = &run->entries[index];
	struct merge_input input = { 0 };
	enum ctxprof_status status = decode(run, worker, index, &input, err);

	entry->id = input.id;
	if (status)
		return refuse(run, entry, &input, err);
	if (entry->sliced)
		return CTXPROF_OK;
	array_each(candidate, &worker->held)
		if (!profile_is_rollup(candidate->profile))
			entry->id = candidate->profile->id;
	status = claim_held(run, worker, &input, err);
	if (status) {
		worker->held.count = 0;
		return status_rejects(status) || status == CTXPROF_NOT_FOUND
			       ? refuse(run, entry, &input, err)
			       : status;
	}
	entry->done = true;
	return add_held(run, worker, entry, input.weight, err);
}

static void work(void *context, unsigned thread, size_t offset)
{
	struct merge_run *run = context;
	struct merge_worker *worker = &run->merger->workers[thread];
	const size_t index = run->first_undone + offset;
	struct ctxprof_error err;

	if (run->round_over || run->entries[index].done ||
	    !take_input(run, worker, index, &err))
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
	run->first_undone = 0;
	merge_claims_release(&run->claims);
	run->failure.status = CTXPROF_OK;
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

	ASSERT(run->phase <= PHASE_LOCKED);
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
		struct merge_worker *worker = &merger->workers[i];

		ASSERT(!i || !worker->batch.sums.count);
		array_each(giant, &worker->held)
			TRY(db_txn_merge(txn, giant->profile, err));
		worker->held.count = 0;
	}
	return merge_batch_flush(&merger->workers[0].batch, txn, err);
}

static void note_joined(struct merge_entry *entry,
			const struct merge_rollup_result *result)
{
	entry->profiles += result->joined.profiles;
	if (result->joined.profiles)
		entry->outcome = OUTCOME_MERGED;
}

static enum ctxprof_status join_input(struct merge_run *run, size_t index,
				      struct db_txn *txn,
				      struct ctxprof_error *err)
{
	struct merge_worker *worker = &run->merger->workers[0];
	struct merge_entry *entry = &run->entries[index];
	struct merge_rollup_result result = { 0 };
	struct merge_input input = { 0 };

	ASSERT(run->phase == PHASE_JOINING);
	if (decode(run, worker, index, &input, err))
		return refuse(run, entry, &input, err);
	TRY(merge_rollup_join(worker, txn, input.force, &result, err));
	worker->held.count = 0;
	note_joined(entry, &result);
	return merge_rollup_conflicts(&result, err)
		       ? refuse(run, entry, &input, err)
		       : CTXPROF_OK;
}

/* The context is an entry that has been rejected. */
static enum ctxprof_status record_reject(struct db_txn *txn, void *context,
					 struct ctxprof_error *err)
{
	const struct merge_entry *entry = context;
	const struct refusal *refusal = entry->refusal;
	struct db_reject reject = {
		.id = entry->id,
		.time = refusal->time,
		.status = refusal->error.status,
		.name = refusal->name,
		.reason = refusal->error.message,
		.series = &refusal->series,
	};

	if (!id_is_set(&reject.id))
		id_new(&reject.id);
	return db_txn_reject(txn, &reject, err);
}

static enum ctxprof_status fetch_symfile(void *context, const char *build,
					 struct buffer *bytes,
					 struct ctxprof_error *err)
{
	struct merge_run *run = context;
	enum ctxprof_status status;

	pthread_mutex_lock(&run->lock);
	status = db_snapshot_symfile(run->snapshot, build, bytes, err);
	pthread_mutex_unlock(&run->lock);
	return status;
}

static enum ctxprof_status write_all(struct merge_run *run, struct db_txn *txn,
				     struct ctxprof_error *err)
{
	bool claims_hold = true;

	/* Another writer may have merged some of our inputs since we looked. */
	if (db_snapshot_info(run->snapshot)->revision != run->revision)
		TRY(merge_claims_check(&run->claims, run->snapshot,
				       &claims_hold, err));
	if (!claims_hold)
		reset(run);
	TRY(write_round(run, txn, err));
	while (run->first_undone < run->job->count) {
		TRY(decode_round(run, err));
		TRY(write_round(run, txn, err));
	}
	TRY(merge_claims_record(&run->claims, txn, err));
	run->phase = PHASE_JOINING;
	for (size_t i = 0; i < run->job->count; i++)
		if (run->entries[i].has_rollup)
			TRY(join_input(run, i, txn, err));
	array_each(symfile, &run->symfiles->entries)
		if (!symfile->given && symfile->bytes.size)
			TRY(db_txn_use_symfile(txn, symfile->build, err));
	run->saturated = db_txn_saturated(txn);
	for (size_t i = 0; i < run->job->count; i++)
		if (run->entries[i].outcome == OUTCOME_REJECTED)
			TRY(record_reject(txn, &run->entries[i], err));
	return CTXPROF_OK;
}

static enum ctxprof_status run_locked(struct db_txn *txn, void *context,
				      struct ctxprof_error *err)
{
	struct merge_run *run = context;
	enum ctxprof_status status;

	/* The map has grown, and the transaction with our sums is gone. */
	if (run->phase != PHASE_UNLOCKED)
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
	run->times.expiry = db_snapshot_info(run->snapshot)->expiry;
	db_snapshot_times(run->snapshot, &run->times.present, &run->times.past);
	status = decode_round(run, err);
	db_snapshot_close(run->snapshot);
	return status;
}

static bool needs_commit(const struct merge_run *run)
{
	for (size_t i = 0; i < run->job->count; i++) {
		const struct merge_entry *entry = &run->entries[i];

		if (!entry->done || entry->has_rollup ||
		    entry->outcome == OUTCOME_MERGED ||
		    entry->outcome == OUTCOME_REJECTED)
			return true;
	}
	return false;
}

static struct merge_receipt receipt_of(const struct merge_run *run,
				       const struct merge_entry *entry)
{
	ASSERT(run->phase == PHASE_REPORTING && entry->done);
	return (struct merge_receipt){
		.outcome = entry->outcome,
		.id = entry->id,
		.profiles = entry->profiles,
		.size = entry->size,
		.saturated = run->saturated,
		.commit_failed = entry->commit_failed,
		.error = entry->refusal ? &entry->refusal->error : NULL,
	};
}

static bool awaits_slices(const struct merge_entry *entry)
{
	return entry->sliced && !entry->refusal;
}

static void report(void *context, unsigned thread, size_t index)
{
	const struct merge_run *run = context;
	const struct merge_entry *entry = &run->entries[index];
	struct merge_receipt receipt = receipt_of(run, entry);

	(void)thread;
	receipt.needs_commits = entry->sliced;
	if (!awaits_slices(entry))
		run->job->report(run->job->context, index, &receipt);
}

/* A failure here is the store's; the input's own goes in its entry. */
static enum ctxprof_status take_slices(struct merge_run *run, size_t index,
				       struct ctxprof_error *err)
{
	struct merge_worker *worker = &run->merger->workers[0];
	struct merge_entry *entry = &run->entries[index];
	struct merge_rollup_result result = { 0 };
	struct db *db = run->merger->db;
	struct merge_input input = { 0 };
	const enum ctxprof_status status = load(run, worker, index, &input, err)
		?: merge_rollup_in_slices(db, worker, &input, &result, err)
		?: merge_rollup_conflicts(&result, err);

	open_file_close(&input.rollup);
	run->saturated = result.saturated;
	entry->commit_failed = result.commit_failed;
	entry->outcome = OUTCOME_DUPLICATE;
	note_joined(entry, &result);
	if (status)
		TRY(refuse(run, entry, &input, err));
	return entry->outcome == OUTCOME_REJECTED
		       ? db_write(db, record_reject, entry, err)
		       : CTXPROF_OK;
}

static void report_slices(struct merge_run *run, size_t index)
{
	struct ctxprof_error err;
	const enum ctxprof_status status = take_slices(run, index, &err);
	struct merge_receipt receipt = receipt_of(run, &run->entries[index]);

	if (status) {
		receipt.outcome = OUTCOME_DEFERRED;
		receipt.error = &err;
		receipt.commit_failed = true;
	}
	run->job->report(run->job->context, index, &receipt);
}

enum ctxprof_status merger_run(struct merger *merger,
			       const struct merge_job *job,
			       struct ctxprof_error *err)
{
	struct symfile_set none_given = { 0 };
	struct merge_run run = {
		.merger = merger,
		.job = job,
		.symfiles = merger->symfiles ?: &none_given,
		.entries = calloc(job->count + 1, sizeof(struct merge_entry)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	enum ctxprof_status status;

	if (!run.entries)
		return fail_nomem(err);
	merger->symfiles = NULL;
	run.symfiles->fetch = fetch_symfile;
	run.symfiles->context = &run;
	status = run_unlocked(&run, err);
	if (!status && needs_commit(&run))
		status = db_write(merger->db, run_locked, &run, err);
	run.phase = PHASE_REPORTING;
	if (!status)
		parallel_run(job->count < FEW_INPUTS ? 1 : merger->threads,
			     job->count, report, &run);
	for (size_t i = 0; !status && i < job->count; i++)
		if (awaits_slices(&run.entries[i]))
			report_slices(&run, i);
	reset(&run);
	for (unsigned i = 0; i < merger->threads; i++)
		if (merger->workers[i].swollen)
			merge_worker_shrink(&merger->workers[i]);
	symfile_set_release(&none_given);
	free(run.entries);
	return status;
}
