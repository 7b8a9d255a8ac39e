#include "store/claims.h"

#include "store/db/notices.h"
#include "store/model/baseline.h"

#include <stdlib.h>
#include <xxhash.h>

/* One job saves baselines until they take this much. */
#define MAX_BASELINE_BYTES ((size_t)16 << 20)

/* The portion of profiles that come back after their window was deleted. */
#define PORTION_DELETED 1

struct merge_claim {
	struct id id;
	struct db_id_record record;
	uint32_t order;		 /* a later claim of an id replaces this one */
	uint64_t place;		 /* profile_place() */
	uint64_t stored;	 /* a hash of the store's record of the id */
	struct buffer *baseline; /* NULL unless it can grow */
};

/* What the job, or else the store, knows of an id. */
struct known_id {
	const struct id *id;
	struct db_id_record record;
	uint64_t stored;
	const struct buffer *baseline; /* if the job has claimed it */
	bool counted, growing;
};

/* The decision on one candidate. */
struct claim_case {
	struct merge_claims *claims;
	struct db_snapshot *snapshot;
	const struct merge_input *input;
	struct merge_candidate *candidate;
	struct known_id id, file;
	struct buffer *baseline; /* of the whole profile, if one is wanted */
	bool repeat, grown;
};

static uint64_t hash_id(const struct id *id)
{
	return hash_mix(load64(id->bytes), load64(id->bytes + 8));
}

static uint64_t hash_claim(const void *claims, size_t position)
{
	return hash_id(&((const struct merge_claim *)claims)[position].id);
}

static uint64_t hash_record(const struct db_id_record *record)
{
	return XXH3_64bits(record, sizeof(*record));
}

static void free_baseline(struct buffer *baseline)
{
	if (baseline)
		buffer_release(baseline);
	free(baseline);
}

static enum ctxprof_status look_up(const struct claim_case *its,
				   const struct id *id, struct known_id *known,
				   struct ctxprof_error *err)
{
	const struct merge_claims *claims = its->claims;
	const struct merge_claim *last = NULL;

	*known = (struct known_id){ .id = id };
	if (!id_is_set(id))
		return CTXPROF_OK;
	index_probe(slot, &claims->index, hash_id(id)) {
		const struct merge_claim *claim = &claims->list.items[*slot];

		if (id_same(&claim->id, id) && (!last || claim > last))
			last = claim;
	}
	if (last) {
		*known = (struct known_id){ id,		  last->record,
					    last->stored, last->baseline,
					    true,	  last->baseline };
		return CTXPROF_OK;
	}
	TRY(db_snapshot_id(its->snapshot, id, &known->record, err));
	known->stored = hash_record(&known->record);
	known->counted =
		known->record.merged && known->record.series != DB_DELETED;
	known->growing = known->record.baseline;
	return CTXPROF_OK;
}

static enum ctxprof_status make_baseline(struct claim_case *its,
					 struct ctxprof_error *err)
{
	its->baseline = calloc(1, sizeof(*its->baseline));
	if (!its->baseline)
		return fail_nomem(err);
	if (its->claims->baseline_bytes < MAX_BASELINE_BYTES)
		baseline_encode(its->candidate->profile, its->baseline);
	its->claims->baseline_bytes += its->baseline->size;
	return its->baseline->failed ? fail_nomem(err) : CTXPROF_OK;
}

static enum ctxprof_status refuse_growth(const struct claim_case *its,
					 const char *why,
					 struct ctxprof_error *err)
{
	if (its->input->force)
		return CTXPROF_OK;
	return fail(err, CTXPROF_CONFLICT,
		    "an earlier state of it has been merged, and %s; "
		    "'ctxprof-ingest add --force' merges all of it again",
		    why);
}

/* Leaves what the profile has gained since `known`, which may be nothing. */
static enum ctxprof_status keep_growth(struct claim_case *its,
				       const struct known_id *known,
				       struct ctxprof_error *err)
{
	struct profile *profile = its->candidate->profile;
	const struct buffer *baseline = known->baseline;
	enum ctxprof_status status = CTXPROF_OK;
	struct growth growth = { 0 };
	struct buffer stored = { 0 };
	bool missing;

	if (!baseline) {
		baseline = &stored;
		status = db_snapshot_baseline(
			its->snapshot, known->record.baseline, &stored, err);
	}
	missing = !baseline->size;
	if (!status && !missing &&
	    !baseline_subtract(profile, buffer_bytes(baseline), &growth))
		status = fail_nomem(err);
	buffer_release(&stored);
	TRY(status);
	if (missing)
		return refuse_growth(its, "its counts are no longer at hand",
				     err);
	/* Clang's pool is one file: with less in it, it has started anew. */
	if (growth.lost && its->candidate->pool &&
	    profile->form != PROFILE_POOL)
		return CTXPROF_OK;
	if (growth.lost && growth.gained)
		return refuse_growth(its, "had counts that this one lacks",
				     err);
	its->repeat = !growth.gained;
	its->grown = true;
	return CTXPROF_OK;
}

static enum ctxprof_status check_age(const struct claim_case *its,
				     const struct known_id *known,
				     struct ctxprof_error *err)
{
	if (known->record.merged || known->counted || its->input->force)
		return CTXPROF_OK;
	return db_snapshot_check_age(its->snapshot, known->id,
				     its->candidate->written, err);
}

static enum ctxprof_status decide(struct claim_case *its,
				  struct ctxprof_error *err)
{
	struct merge_candidate *candidate = its->candidate;
	const struct known_id *known = NULL;
	bool same_bytes;

	if (its->id.counted)
		known = &its->id;
	else if (its->file.counted && !its->input->again)
		known = &its->file;
	if (!known) {
		TRY(check_age(its,
			      id_is_set(its->id.id) ? &its->id : &its->file,
			      err));
		return candidate->profile->form == PROFILE_LIVE ||
				       (candidate->pool && its->input->kept)
			       ? make_baseline(its, err)
			       : CTXPROF_OK;
	}
	same_bytes = known->record.digest == candidate->digest;
	if (known->growing && !same_bytes)
		return make_baseline(its, err) ?: keep_growth(its, known, err);
	if (known == &its->id && candidate->keyed && known->record.digest &&
	    !same_bytes)
		return fail(err, CTXPROF_CONFLICT,
			    "other bytes have been merged under its key; give "
			    "each profile a key of its own");
	its->repeat = true;
	return CTXPROF_OK;
}

static bool push_claim(struct claim_case *its, const struct known_id *known,
		       uint64_t profiles, bool grows)
{
	const struct merge_candidate *candidate = its->candidate;
	const struct profile *profile = candidate->profile;
	struct merge_claim claim = {
		.id = *known->id,
		.order = (uint32_t)its->claims->list.count,
		.place = profile_place(profile),
		.stored = known->stored,
		.record.hour = (uint32_t)(profile->stats.last / HOUR),
		.record.profiles =
			profiles > UINT32_MAX ? 0 : (uint32_t)profiles,
	};

	if (grows || (known == &its->id && candidate->keyed))
		claim.record.digest = candidate->digest;
	if (grows) {
		claim.baseline = its->baseline;
		claim.record.baseline = known->record.baseline;
	}
	if (grows && its->grown) {
		claim.record.hour = DB_ALL_TIME;
		claim.record.profiles = 0;
	}
	if (!array_push(&its->claims->list, claim))
		return false;
	if (grows)
		its->baseline = NULL;
	return true;
}

/* Roll-ups can pass over a repeat only if it is kept apart from new counts. */
static uint32_t choose_portion(const struct claim_case *its)
{
	const uint64_t made = id_time(its->id.id);

	if (made && made < its->input->shared_before)
		return (uint32_t)hash_id(its->id.id) | 2;
	if (its->id.record.series == DB_DELETED ||
	    its->file.record.series == DB_DELETED)
		return PORTION_DELETED;
	return 0;
}

static enum ctxprof_status claim(struct claim_case *its,
				 struct ctxprof_error *err)
{
	struct merge_candidate *candidate = its->candidate;
	struct profile *profile = candidate->profile;
	const bool has_id = id_is_set(&profile->id);
	bool pool_grows;

	if (db_is_origin(db_snapshot_info(its->snapshot),
			 &profile->series.origin))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "it is a roll-up of this very store, or of a copy "
			    "of it, and would count twice");
	if (profile->notice.size)
		return db_notice_check(its->snapshot, profile, err);
	TRY(db_snapshot_has_room(its->snapshot, &profile->series, err));
	TRY(look_up(its, &profile->id, &its->id, err));
	TRY(look_up(its, &candidate->file, &its->file, err));
	/* Format 1 did not record where an id went, so no deletion freed it. */
	if (its->input->again && its->id.record.merged &&
	    !its->id.record.series)
		TRY(db_snapshot_has_window(its->snapshot, &profile->series,
					   profile->stats.last,
					   &its->id.counted, err));
	TRY(decide(its, err));
	if (its->repeat) {
		candidate->profile = NULL;
		return CTXPROF_OK;
	}
	profile->portion = choose_portion(its);
	pool_grows = its->baseline && candidate->pool;
	if (has_id && !push_claim(its, &its->id, profile->stats.profiles,
				  its->baseline && !pool_grows))
		return fail_nomem(err);
	if (pool_grows || (its->input->kept && id_is_set(&candidate->file) &&
			   !its->file.counted))
		if (!push_claim(its, &its->file,
				has_id ? 0 : profile->stats.profiles,
				pool_grows))
			return fail_nomem(err);
	return CTXPROF_OK;
}

static void truncate_claims(struct merge_claims *claims, size_t count)
{
	while (claims->list.count > count)
		free_baseline(
			claims->list.items[--claims->list.count].baseline);
}

enum ctxprof_status merge_claims_take(struct merge_claims *claims,
				      struct db_snapshot *snapshot,
				      const struct merge_input *input,
				      struct merge_candidate *candidates,
				      size_t count, struct ctxprof_error *err)
{
	const size_t before = claims->list.count;
	enum ctxprof_status status = CTXPROF_OK;

	if (!index_update(&claims->index, claims->list.items, before,
			  hash_claim))
		return fail_nomem(err);
	for (size_t i = 0; !status && i < count; i++) {
		struct claim_case its = { .claims = claims,
					  .snapshot = snapshot,
					  .input = input,
					  .candidate = &candidates[i] };

		status = claim(&its, err);
		free_baseline(its.baseline);
	}
	if (status)
		truncate_claims(claims, before);
	return status;
}

enum ctxprof_status merge_claims_check(const struct merge_claims *claims,
				       struct db_snapshot *snapshot, bool *hold,
				       struct ctxprof_error *err)
{
	*hold = true;
	for (size_t i = 0; *hold && i < claims->list.count; i++) {
		const struct merge_claim *claim = &claims->list.items[i];
		struct db_id_record record;

		TRY(db_snapshot_id(snapshot, &claim->id, &record, err));
		*hold = hash_record(&record) == claim->stored;
	}
	return CTXPROF_OK;
}

static int compare_claims(const void *left, const void *right)
{
	const struct merge_claim *a = left, *b = right;

	return memcmp(&a->id, &b->id, sizeof(a->id))
		       ?: COMPARE(a->order, b->order);
}

enum ctxprof_status merge_claims_record(struct merge_claims *claims,
					struct db_txn *txn,
					struct ctxprof_error *err)
{
	/* In order, new ids fill LMDB's pages instead of splitting them. */
	if (claims->list.count)
		qsort(claims->list.items, claims->list.count,
		      sizeof(*claims->list.items), compare_claims);
	array_each(claim, &claims->list) {
		if (claim->baseline)
			TRY(db_txn_put_baseline(txn,
						buffer_bytes(claim->baseline),
						&claim->record.baseline, err));
		TRY(db_txn_remember(txn, &claim->id, claim->place,
				    claim->record, err));
	}
	return CTXPROF_OK;
}

void merge_claims_release(struct merge_claims *claims)
{
	truncate_claims(claims, 0);
	free(claims->list.items);
	index_release(&claims->index);
	*claims = (struct merge_claims){ 0 };
}
