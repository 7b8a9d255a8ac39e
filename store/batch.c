#include "store/batch.h"

#include "store/model/sparse.h"

#include <stdlib.h>

/*
 * In a fleet most sums get one profile. Until another comes, its counts are
 * squeezed out, which takes less memory and is what the store needs.
 */
struct batch_sum {
	struct profile profile;
	struct sparse_cells squeezed;
	size_t cells; /* that the profile has had */
};

static void free_sum(struct batch_sum *sum)
{
	profile_release(&sum->profile);
	sparse_release(&sum->squeezed);
	free(sum);
}

static size_t sum_memory(const struct batch_sum *sum)
{
	return profile_memory(&sum->profile) +
	       sum->squeezed.counts.count *
		       (sizeof(uint64_t) + sizeof(uint32_t));
}

static bool is_squeezed(const struct batch_sum *sum)
{
	return sum->squeezed.counts.count;
}

static bool expand(struct batch_sum *sum)
{
	struct profile *profile = &sum->profile;

	if (!is_squeezed(sum))
		return true;
	if (!array_reserve(&profile->cells, sum->cells))
		return false;
	profile->cells.count = sum->cells;
	memset(profile->cells.items, 0, sum->cells * sizeof(uint64_t));
	sparse_expand(&sum->squeezed, profile);
	sparse_release(&sum->squeezed);
	return true;
}

static uint64_t last_hour(const struct profile *profile)
{
	return hour_of(profile->stats.last).start;
}

static uint64_t hash_sum(const void *sums, size_t position)
{
	return profile_place(
		&((struct batch_sum *const *)sums)[position]->profile);
}

static bool update_index(struct merge_batch *batch)
{
	return index_update(&batch->index, (const void *)batch->sums.items,
			    batch->sums.count, hash_sum);
}

static struct batch_sum *find_sum(const struct merge_batch *batch,
				  const struct profile *profile)
{
	index_probe(slot, &batch->index, profile_place(profile)) {
		const struct profile *sum = &batch->sums.items[*slot]->profile;

		if (last_hour(sum) == last_hour(profile) &&
		    sum->portion == profile->portion &&
		    !series_compare(&sum->series, &profile->series))
			return batch->sums.items[*slot];
	}
	return NULL;
}

static enum ctxprof_status begin_sum(struct batch_sum *sum,
				     const struct profile *profile,
				     uint64_t weight, struct ctxprof_error *err)
{
	sum->profile.series = profile->series;
	sum->profile.portion = profile->portion;
	sum->cells = profile->cells.count;
	if (!sparse_squeeze(&sum->squeezed, profile, 0, profile->nodes.count))
		return fail_nomem(err);
	if (weight != 1)
		array_each(count, &sum->squeezed.counts)
			*count = count_times(*count, weight);
	return profile_adopt(&sum->profile, profile, weight, err);
}

enum ctxprof_status merge_batch_add(struct merge_batch *batch,
				    const struct profile *profile,
				    uint64_t weight, struct ctxprof_error *err)
{
	struct batch_sum *sum;

	if (!update_index(batch))
		return fail_nomem(err);
	sum = find_sum(batch, profile);
	if (sum) {
		batch->memory -= sum_memory(sum);
		if (!expand(sum))
			return fail_nomem(err);
		TRY(profile_merge(&sum->profile, profile, weight, err));
	} else {
		sum = calloc(1, sizeof(*sum));
		if (!sum || !array_push(&batch->sums, sum)) {
			free(sum);
			return fail_nomem(err);
		}
		TRY(begin_sum(sum, profile, weight, err));
	}
	batch->memory += sum_memory(sum);
	return CTXPROF_OK;
}

enum ctxprof_status merge_batch_absorb(struct merge_batch *batch,
				       struct merge_batch *other,
				       struct ctxprof_error *err)
{
	while (other->sums.count) {
		struct batch_sum *sum =
			other->sums.items[other->sums.count - 1];

		if (!update_index(batch))
			return fail_nomem(err);
		if (find_sum(batch, &sum->profile)) {
			if (!expand(sum))
				return fail_nomem(err);
			TRY(merge_batch_add(batch, &sum->profile, 1, err));
			free_sum(sum);
		} else if (array_push(&batch->sums, sum)) {
			batch->memory += sum_memory(sum);
		} else {
			return fail_nomem(err);
		}
		other->sums.count--;
	}
	merge_batch_release(other);
	return CTXPROF_OK;
}

/*
 * Series that share a dictionary sort together, so each is loaded once. Their
 * newest hours come first, so no other is opened only to be closed.
 */
static int compare_sums(const void *left, const void *right)
{
	const struct batch_sum *const *a = left, *const *b = right;

	return series_compare(&(*a)->profile.series, &(*b)->profile.series)
		       ?: COMPARE(last_hour(&(*b)->profile),
				  last_hour(&(*a)->profile));
}

enum ctxprof_status merge_batch_flush(struct merge_batch *batch,
				      struct db_txn *txn,
				      struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;

	if (batch->sums.count)
		qsort((void *)batch->sums.items, batch->sums.count,
		      sizeof(*batch->sums.items), compare_sums);
	for (size_t i = 0; !status && i < batch->sums.count; i++) {
		const struct batch_sum *sum = batch->sums.items[i];

		status = db_txn_merge_sparse(
			txn, &sum->profile,
			is_squeezed(sum) ? &sum->squeezed : NULL, err);
	}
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
