/* Adding a profile to its window and to its series' total. */
#include "base/assert.h"
#include "store/db/epoch.h"
#include "store/db/locate.h"
#include "store/db/portions.h"
#include "store/db/sums.h"

#include <stdlib.h>

/* Counts wait in memory until they fill this many chunks, 64 MiB. */
enum {
	PENDING_CHUNKS = 16384
};

enum {
	WINDOW,
	TOTAL,
	PORTION, /* only of a split window */
	SUMS
};

struct db_addition {
	struct db_txn *txn;
	const struct profile *profile;
	uint32_t series[SUMS];
	struct db_sum sums[SUMS];
	int sum_count;
	uint32_t epoch;
	db_sums overlapped;

	struct db_places places;

	/* By node and by name of the profile. */
	uint64_t *weights;
	bool *known_names;

	struct db_vector pending;
};

static enum ctxprof_status find_portion(struct db_addition *add,
					struct ctxprof_error *err)
{
	struct db_sum *portion = &add->sums[PORTION];
	struct db_txn *txn = add->txn;

	TRY(db_window_split(txn, add->series[WINDOW], &add->sums[WINDOW], err));
	TRY(db_portion_intern(txn, add->series[WINDOW], add->epoch,
			      &add->series[PORTION], err));
	*portion = (struct db_sum){ .window = add->sums[WINDOW].window,
				    .epoch = add->epoch };
	add->sum_count = SUMS;
	return db_sum_get(&txn->records, add->series[PORTION], portion, err);
}

/* Late arrivals join the day that their hour has been rolled into. */
static enum ctxprof_status find_window(struct db_addition *add,
				       struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_sum *sum = &add->sums[WINDOW];
	struct db_txn *txn = add->txn;

	sum->window = profile_window(profile);
	TRY(db_windows_get(&txn->records, add->series[WINDOW],
			   db_window_period(sum->window), &add->overlapped,
			   err));
	if (profile_is_rollup(profile)) {
		ASSERT(!add->overlapped.count);
		return CTXPROF_OK;
	}
	if (add->overlapped.count)
		*sum = add->overlapped.items[0];
	add->epoch = db_epoch_of(&txn->meta, txn->expiry, sum->window,
				 profile->portion);
	if (!add->overlapped.count)
		sum->epoch = add->epoch;
	else if (sum->split || sum->epoch != add->epoch)
		return find_portion(add, err);
	return CTXPROF_OK;
}

static enum ctxprof_status find_total(struct db_addition *add,
				      struct ctxprof_error *err)
{
	const uint32_t sole = db_sole(add->sums[WINDOW].window);
	struct db_records *records = &add->txn->records;
	struct db_sum *total = &add->sums[TOTAL];

	TRY(db_sum_get(records, add->series[TOTAL], total, err));
	if (!total->stats.profiles)
		total->sole = sole;
	else if (total->sole && total->sole != sole)
		return db_total_detach(records, add->series[TOTAL], total, err);
	return CTXPROF_OK;
}

/* An ordinary function comes with its name, so an old one has it stored. */
static void mark_known_names(struct db_addition *add, const uint32_t *numbers,
			     size_t old_functions)
{
	const struct profile *profile = add->profile;
	const struct name *names = profile->names.list.items;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint64_t guid = profile->functions.items[i].guid;
		const struct name *name;

		if (numbers[i] >= old_functions)
			continue;
		name = i < profile->names.list.count && names[i].guid == guid
			       ? &names[i]
			       : names_find(&profile->names, guid);
		if (name)
			add->known_names[name - names] = true;
	}
}

/* Spares lookups a search. A table that comes later is found by that search. */
static enum ctxprof_status copy_hashes(struct db_records *records,
				       struct db_dictionary *dictionary,
				       size_t old_functions,
				       struct ctxprof_error *err)
{
	uint64_t hashes;

	TRY(db_records_count(records, DB_TABLE_HASHES, &hashes, err));
	for (size_t i = old_functions;
	     hashes && i < dictionary->functions.count; i++) {
		struct db_function *record = &dictionary->functions.items[i];
		const struct db_key key = db_hash_key(
			record->shape, record->guid, record->counters);
		bool found;

		TRY(db_record_read(records, &key, &record->hash,
				   sizeof(record->hash), &found, err));
		record->hashed = found;
	}
	return CTXPROF_OK;
}

/* Adds what is new to the dictionary, and finds the places there. */
static enum ctxprof_status intern(struct db_addition *add,
				  struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	uint32_t *functions = add->places.totals, *nodes = add->places.cells;
	struct db_dictionary *dictionary;
	size_t old_functions;

	TRY(db_txn_dictionary(add->txn, &profile->series, &dictionary, err));
	old_functions = dictionary->functions.count;
	if (!db_dictionary_intern(dictionary, profile, functions, nodes))
		return fail_nomem(err);
	if (profile->series.kind & KIND_CONTEXTUAL)
		TRY(copy_hashes(&add->txn->records, dictionary, old_functions,
				err));
	else
		mark_known_names(add, functions, old_functions);
	add->places.dictionary = dictionary->header.id;
	for (size_t i = 0; i < profile->functions.count; i++)
		functions[i] = dictionary->functions.items[functions[i]].cell;
	for (size_t i = 0; i < profile->nodes.count; i++)
		nodes[i] = dictionary->outline.nodes.items[nodes[i]].cell;
	return CTXPROF_OK;
}

static enum ctxprof_status place(struct db_addition *add,
				 struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	const bool contextual = profile->series.kind & KIND_CONTEXTUAL;
	struct db_places *places = &add->places;
	bool found;

	places->totals = calloc(profile->functions.count + 1, sizeof(uint32_t));
	places->cells = calloc(profile->nodes.count + 1, sizeof(uint32_t));
	add->known_names = calloc(profile->names.list.count + 1, sizeof(bool));
	if (contextual)
		add->weights =
			calloc(profile->nodes.count + 1, sizeof(uint64_t));
	if (!places->totals || !places->cells || !add->known_names ||
	    (contextual && !add->weights))
		return fail_nomem(err);
	if (contextual)
		profile_sum_subtrees(profile, add->weights);
	TRY(db_txn_learn_tables(add->txn, profile, err));
	TRY(db_txn_locate(add->txn, profile, places, &found, err));
	if (!found)
		TRY(intern(add, err));
	return db_txn_learn_names(add->txn, profile, add->known_names, err);
}

/* A node's counts go to its own cells, its weight and its function's total. */
static bool scatter(struct db_addition *add, size_t position)
{
	const struct profile *profile = add->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t *counts = node_cells(profile, node);
	const uint32_t width = node_width(profile, node);
	const uint32_t cell = add->places.cells[position];
	const bool context = node_is_context(node);
	struct db_vector *pending = &add->pending;
	uint32_t total;

	if (!db_vector_add(pending, cell, counts, width, context))
		return false;
	if (!context || !add->weights)
		return true;
	total = add->places.totals[node->target];
	return db_vector_add(pending, total, counts, width, false) &&
	       (!db_node_has_weight(node) ||
		db_vector_add(pending, cell - 1, &add->weights[position], 1,
			      false));
}

static enum ctxprof_status save_pending(struct db_addition *add,
					struct ctxprof_error *err)
{
	for (int i = 0; i < add->sum_count; i++)
		if (!add->sums[i].sole)
			TRY(db_vector_save(&add->pending, &add->txn->records,
					   add->series[i], &add->sums[i], err));
	db_vector_release(&add->pending);
	return CTXPROF_OK;
}

static enum ctxprof_status add_counts(struct db_addition *add,
				      struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_records *records = &add->txn->records;
	const uint64_t entries = profile_entries(profile);

	for (size_t i = 0; i < profile->nodes.count; i++) {
		if (!scatter(add, i))
			return fail_nomem(err);
		if (add->pending.used >= PENDING_CHUNKS)
			TRY(save_pending(add, err));
	}
	TRY(save_pending(add, err));
	for (int i = 0; i < add->sum_count; i++) {
		struct db_sum *sum = &add->sums[i];

		if (sum->sole) {
			sum->contexts = add->sums[WINDOW].contexts;
			sum->bytes = add->sums[WINDOW].bytes;
			sum->stats.saturated =
				add->sums[WINDOW].stats.saturated;
		}
		stats_add(&sum->stats, &profile->stats);
		sum->entries = count_add(sum->entries, entries);
		sum->serial = add->txn->meta.next_id;
		sum->revision = profile_is_rollup(profile)
					? profile->revision
					: add->txn->meta.revision;
		TRY(db_sum_add_metadata(records,
					db_sum_id(add->series[i], sum->window),
					profile->metadata, err));
		TRY(db_sum_put(records, add->series[i], sum, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status merge(struct db_addition *add,
				 struct ctxprof_error *err)
{
	const struct series *series = &add->profile->series;
	struct db_txn *txn = add->txn;
	uint32_t id;

	TRY(place(add, err));
	TRY(db_series_intern(&txn->records, series, add->places.dictionary,
			     &txn->meta.next_id, &id, err));
	add->series[WINDOW] = add->series[TOTAL] = id;
	add->sum_count = PORTION;
	TRY(find_window(add, err));
	txn->places_sorted = false;
	if (!array_push(&txn->places,
			(struct keyed){ profile_place(add->profile),
					(uint64_t)id << 32 | add->epoch }))
		return fail_nomem(err);
	TRY(find_total(add, err));
	return add_counts(add, err);
}

static void release(struct db_addition *add)
{
	free(add->overlapped.items);
	free(add->places.totals);
	free(add->places.cells);
	free(add->weights);
	free(add->known_names);
}

enum ctxprof_status db_txn_merge(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err)
{
	struct db_addition add = { .txn = txn, .profile = profile };
	const enum ctxprof_status status = merge(&add, err);

	txn->saturated |= add.sums[TOTAL].stats.saturated;
	db_vector_release(&add.pending);
	release(&add);
	return status;
}

enum ctxprof_status db_txn_vector(struct db_txn *txn,
				  const struct profile *profile,
				  struct db_vector *vector,
				  struct ctxprof_error *err)
{
	struct db_addition add = { .txn = txn,
				   .profile = profile,
				   .pending = *vector };
	enum ctxprof_status status = place(&add, err);

	for (size_t i = 0; !status && i < profile->nodes.count; i++)
		if (!scatter(&add, i))
			status = fail_nomem(err);
	*vector = add.pending;
	release(&add);
	return status;
}
