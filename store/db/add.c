/* Adding a profile to its window and to its series' total. */
#include "base/assert.h"
#include "store/db/epoch.h"
#include "store/db/locate.h"
#include "store/db/modules.h"
#include "store/db/portions.h"
#include "store/db/sums.h"

#include <stdlib.h>

/* Counts wait in memory until they fill this many chunks, 64 MiB. */
enum {
	PENDING_CHUNKS = 16384
};

struct db_addition {
	struct db_txn *txn;
	const struct profile *profile;
	struct db_sum_pair sums;
	db_sums overlapped;
	uint32_t epoch;

	/* Only of a split window. */
	uint32_t portions;
	struct db_sum portion;

	struct db_places places;
	bool *known_names; /* by name of the profile */
	struct db_scatter scatter;
};

static enum ctxprof_status find_portion(struct db_addition *add,
					struct ctxprof_error *err)
{
	struct db_sum_pair *sums = &add->sums;
	struct db_txn *txn = add->txn;

	TRY(db_window_split(txn, sums->series, &sums->window, err));
	TRY(db_portion_intern(txn, sums->series, add->epoch, &add->portions,
			      err));
	add->portion = (struct db_sum){ .window = sums->window.window,
					.epoch = add->epoch,
					.form = DB_FORM_COMPRESSED };
	return db_sum_get(&txn->records, add->portions, &add->portion, err);
}

/* Late arrivals join the day that their hour has been rolled into. */
static enum ctxprof_status find_window(struct db_addition *add,
				       struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_sum *sum = &add->sums.window;
	struct db_txn *txn = add->txn;

	sum->window = profile_window(profile);
	TRY(db_windows_get(&txn->records, add->sums.series,
			   db_window_period(sum->window), &add->overlapped,
			   err));
	ASSERT(!add->overlapped.count || !profile_is_rollup(profile));
	if (add->overlapped.count)
		*sum = add->overlapped.items[0];
	if (!profile_is_rollup(profile))
		add->epoch = db_epoch_of(&txn->meta, txn->expiry, sum->window,
					 profile->portion);
	if (!add->overlapped.count) {
		sum->epoch = add->epoch;
		return db_pair_begin_window(&add->sums, err);
	}
	return sum->split || sum->epoch != add->epoch ? find_portion(add, err)
						      : CTXPROF_OK;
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
	struct db_list_finder finder = { 0 };
	uint64_t hashes;

	TRY(db_records_count(records, DB_TABLE_HASHES, &hashes, err));
	for (size_t i = old_functions;
	     hashes && i < dictionary->functions.count; i++) {
		struct db_function *record = &dictionary->functions.items[i];
		struct function function = db_function_of_record(record);

		if (record->counters)
			TRY(db_hash_get(records, &finder, &function, err));
		record->hash = function.hash;
		record->hashed = function.hashed;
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
				 const struct sparse_cells *cells,
				 struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_places *places = &add->places;
	bool found;

	places->totals = calloc(profile->functions.count + 1, sizeof(uint32_t));
	places->cells = calloc(profile->nodes.count + 1, sizeof(uint32_t));
	add->known_names = calloc(profile->names.list.count + 1, sizeof(bool));
	if (!places->totals || !places->cells || !add->known_names)
		return fail_nomem(err);
	add->scatter = (struct db_scatter){ .profile = profile,
					    .cells = cells,
					    .places = places };
	TRY(db_txn_learn_tables(add->txn, profile, err));
	TRY(db_txn_locate(add->txn, profile, places, &found, err));
	if (!found)
		TRY(intern(add, err));
	return db_txn_learn_names(add->txn, profile, add->known_names, err);
}

static enum ctxprof_status add_counts(struct db_addition *add,
				      struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;

	for (bool done = false; !done && !status;) {
		struct db_vector pending = { 0 };

		if (!db_scatter(&add->scatter, &pending, PENDING_CHUNKS, &done))
			status = fail_nomem(err);
		status = status ?: db_pair_add(&add->sums, &pending, err);
		if (!status && add->portions)
			status = db_sum_add(&add->txn->records, add->portions,
					    &add->portion, &pending, err);
		db_vector_release(&pending);
	}
	return status;
}

static enum ctxprof_status put_sum(struct db_addition *add, uint32_t series,
				   struct db_sum *sum,
				   struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_txn *txn = add->txn;

	stats_add(&sum->stats, &profile->stats);
	sum->entries = count_add(sum->entries, add->scatter.entries);
	sum->dictionary = add->places.dictionary;
	sum->serial = txn->meta.next_id;
	sum->revision = profile_is_rollup(profile) ? profile->revision
						   : txn->meta.revision;
	TRY(db_sum_add_metadata(&txn->records, db_sum_id(series, sum->window),
				profile->metadata, err));
	return db_sum_put(&txn->records, series, sum, err);
}

static enum ctxprof_status merge(struct db_addition *add,
				 struct ctxprof_error *err)
{
	struct db_sum_pair *sums = &add->sums;
	struct db_txn *txn = add->txn;

	sums->records = &txn->records;
	TRY(db_series_intern(&txn->records, &add->profile->series,
			     add->places.dictionary, &txn->meta.next_id,
			     &sums->series, err));
	TRY(db_sum_get(&txn->records, sums->series, &sums->total, err));
	TRY(find_window(add, err));
	txn->places_sorted = false;
	if (!array_push(&txn->places,
			(struct keyed){ profile_place(add->profile),
					(uint64_t)sums->series << 32 |
						add->epoch }))
		return fail_nomem(err);
	TRY(add_counts(add, err));
	if (add->portions)
		TRY(put_sum(add, add->portions, &add->portion, err));
	TRY(put_sum(add, sums->series, &sums->window, err));
	return put_sum(add, sums->series, &sums->total, err);
}

static void release(struct db_addition *add)
{
	free(add->overlapped.items);
	free(add->places.totals);
	free(add->places.cells);
	free(add->known_names);
	db_scatter_release(&add->scatter);
}

enum ctxprof_status db_txn_merge_sparse(struct db_txn *txn,
					const struct profile *profile,
					const struct sparse_cells *cells,
					struct ctxprof_error *err)
{
	struct db_addition add = { .txn = txn, .profile = profile };
	const enum ctxprof_status status =
		place(&add, cells, err) ?: merge(&add, err);

	txn->saturated |= add.sums.total.stats.saturated;
	release(&add);
	return status;
}

enum ctxprof_status db_txn_merge(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err)
{
	return db_txn_merge_sparse(txn, profile, NULL, err);
}

enum ctxprof_status db_txn_vector(struct db_txn *txn,
				  const struct profile *profile,
				  struct db_vector *vector,
				  struct ctxprof_error *err)
{
	struct db_addition add = { .txn = txn, .profile = profile };
	enum ctxprof_status status = place(&add, NULL, err);
	bool done;

	if (!status && !db_scatter(&add.scatter, vector, SIZE_MAX, &done))
		status = fail_nomem(err);
	release(&add);
	return status;
}
