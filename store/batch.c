#include "store/batch.h"

#include <stdlib.h>

static void free_sum(struct profile *sum)
{
	profile_release(sum);
	free(sum);
}

static uint64_t last_hour(const struct profile *profile)
{
	return hour_of(profile->stats.last).start;
}

static uint64_t hash_sum(const void *sums, size_t position)
{
	return profile_place(((struct profile *const *)sums)[position]);
}

static bool update_index(struct merge_batch *batch)
{
	return index_update(&batch->index, (const void *)batch->sums.items,
			    batch->sums.count, hash_sum);
}

static struct profile *find_sum(const struct merge_batch *batch,
				const struct profile *profile)
{
	index_probe(slot, &batch->index, profile_place(profile)) {
		struct profile *sum = batch->sums.items[*slot];

		if (last_hour(sum) == last_hour(profile) &&
		    sum->portion == profile->portion &&
		    !series_compare(&sum->series, &profile->series))
			return sum;
	}
	return NULL;
}

enum ctxprof_status merge_batch_add(struct merge_batch *batch,
				    const struct profile *profile,
				    uint64_t weight, struct ctxprof_error *err)
{
	struct profile *sum;

	if (!update_index(batch))
		return fail_nomem(err);
	sum = find_sum(batch, profile);
	if (sum) {
		batch->memory -= profile_memory(sum);
	} else {
		sum = calloc(1, sizeof(*sum));
		if (!sum || !array_push(&batch->sums, sum)) {
			free(sum);
			return fail_nomem(err);
		}
		sum->series = profile->series;
		sum->portion = profile->portion;
		if (!profile_adopt(sum, profile))
			return fail_nomem(err);
	}
	TRY(profile_merge(sum, profile, weight, err));
	batch->memory += profile_memory(sum);
	return CTXPROF_OK;
}

enum ctxprof_status merge_batch_absorb(struct merge_batch *batch,
				       struct merge_batch *other,
				       struct ctxprof_error *err)
{
	while (other->sums.count) {
		struct profile *sum = other->sums.items[other->sums.count - 1];

		if (!update_index(batch))
			return fail_nomem(err);
		if (find_sum(batch, sum)) {
			TRY(merge_batch_add(batch, sum, 1, err));
			free_sum(sum);
		} else if (array_push(&batch->sums, sum)) {
			batch->memory += profile_memory(sum);
		} else {
			return fail_nomem(err);
		}
		other->sums.count--;
	}
	merge_batch_release(other);
	return CTXPROF_OK;
}

/* Series that share a dictionary sort together, so each is loaded once. */
static int compare_sums(const void *left, const void *right)
{
	const struct profile *const *a = left, *const *b = right;

	return series_compare(&(*a)->series, &(*b)->series)
		       ?: COMPARE(last_hour(*a), last_hour(*b));
}

enum ctxprof_status merge_batch_flush(struct merge_batch *batch,
				      struct db_txn *txn,
				      struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;

	if (batch->sums.count)
		qsort((void *)batch->sums.items, batch->sums.count,
		      sizeof(*batch->sums.items), compare_sums);
	for (size_t i = 0; !status && i < batch->sums.count; i++)
		status = db_txn_merge(txn, batch->sums.items[i], err);
	merge_batch_release(batch);
	return status;
}

void merge_batch_release(struct merge_batch *batch)
{
	array_each(sum, &batch->sums)
		free_sum(*sum);
	free((void *)batch->sums.items);
	index_release(&batch->index);
	*batch = (struct merge_batch){ 0 };
}
