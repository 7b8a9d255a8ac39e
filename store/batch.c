#include "store/batch.h"

#include <stdlib.h>
#include <xxhash.h>

static void free_sum(struct ctxprof_profile *sum)
{
	ctxprof_profile_release(sum);
	free(sum);
}

static uint64_t hour_of(const struct ctxprof_profile *profile)
{
	return ctxprof_hour_of(profile->stats.last).start;
}

static uint64_t hash_place(const struct ctxprof_profile *profile)
{
	const struct ctxprof_series *series = &profile->series;
	const char *const texts[] = { series->service, series->build,
				      series->labels };
	uint64_t hash = hour_of(profile);

	for (size_t i = 0; i < CTXPROF_LENGTH(texts); i++)
		hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash);
	return hash;
}

static uint64_t hash_sum(const void *sums, size_t position)
{
	return hash_place(((struct ctxprof_profile *const *)sums)[position]);
}

static bool update_index(struct ctxprof_batch *batch)
{
	return ctxprof_index_update(&batch->index,
				    (const void *)batch->sums.items,
				    batch->sums.count, hash_sum);
}

static struct ctxprof_profile *find_sum(const struct ctxprof_batch *batch,
					const struct ctxprof_profile *profile)
{
	ctxprof_index_probe(slot, &batch->index, hash_place(profile)) {
		struct ctxprof_profile *sum = batch->sums.items[*slot];

		if (hour_of(sum) == hour_of(profile) &&
		    !ctxprof_series_compare(&sum->series, &profile->series))
			return sum;
	}
	return NULL;
}

enum ctxprof_status ctxprof_batch_add(struct ctxprof_batch *batch,
				      const struct ctxprof_profile *profile,
				      uint64_t weight,
				      struct ctxprof_error *err)
{
	struct ctxprof_profile *sum;

	if (!update_index(batch))
		return ctxprof_fail_nomem(err);
	sum = find_sum(batch, profile);
	if (sum) {
		batch->memory -= ctxprof_profile_memory(sum);
	} else {
		sum = calloc(1, sizeof(*sum));
		if (!sum || !ctxprof_array_push(&batch->sums, sum)) {
			free(sum);
			return ctxprof_fail_nomem(err);
		}
		sum->series = profile->series;
		if (!ctxprof_profile_adopt(sum, profile))
			return ctxprof_fail_nomem(err);
	}
	CTXPROF_TRY(ctxprof_profile_merge(sum, profile, weight, err));
	batch->memory += ctxprof_profile_memory(sum);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_batch_absorb(struct ctxprof_batch *batch,
					 struct ctxprof_batch *other,
					 struct ctxprof_error *err)
{
	while (other->sums.count) {
		struct ctxprof_profile *sum =
			other->sums.items[other->sums.count - 1];

		if (!update_index(batch))
			return ctxprof_fail_nomem(err);
		if (find_sum(batch, sum)) {
			CTXPROF_TRY(ctxprof_batch_add(batch, sum, 1, err));
			free_sum(sum);
		} else if (ctxprof_array_push(&batch->sums, sum)) {
			batch->memory += ctxprof_profile_memory(sum);
		} else {
			return ctxprof_fail_nomem(err);
		}
		other->sums.count--;
	}
	ctxprof_batch_release(other);
	return CTXPROF_OK;
}

/* Series that share a dictionary sort together, so each is loaded once. */
static int compare_sums(const void *left, const void *right)
{
	const struct ctxprof_profile *const *a = left, *const *b = right;

	return ctxprof_series_compare(&(*a)->series, &(*b)->series)
		       ?: CTXPROF_COMPARE(hour_of(*a), hour_of(*b));
}

enum ctxprof_status ctxprof_batch_flush(struct ctxprof_batch *batch,
					struct ctxprof_txn *txn,
					struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;

	if (batch->sums.count)
		qsort((void *)batch->sums.items, batch->sums.count,
		      sizeof(*batch->sums.items), compare_sums);
	for (size_t i = 0; !status && i < batch->sums.count; i++)
		status = ctxprof_txn_merge(txn, batch->sums.items[i], err);
	ctxprof_batch_release(batch);
	return status;
}

void ctxprof_batch_release(struct ctxprof_batch *batch)
{
	ctxprof_array_each(sum, &batch->sums)
		free_sum(*sum);
	free((void *)batch->sums.items);
	ctxprof_index_release(&batch->index);
	*batch = (struct ctxprof_batch){ 0 };
}
