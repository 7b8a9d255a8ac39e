/* Adding a profile to its window and to its series' total. */
#include "store/db/sums.h"
#include "store/db/writer.h"

#include <stdlib.h>

/* Counts wait in memory until they fill this many chunks, 64 MiB. */
enum {
	PENDING_CHUNKS = 16384
};

enum {
	WINDOW,
	TOTAL,
	SUMS
};

struct db_addition {
	struct db_txn *txn;
	const struct profile *profile;
	struct db_dictionary *dictionary;
	uint32_t series;
	struct db_sum sums[SUMS];
	db_sums overlapped;

	/* By function and by node of the profile. */
	uint32_t *functions, *nodes;
	uint64_t *weights;
	bool *known_names;

	struct db_vector pending;
};

/* Late arrivals join the day that their hour has been rolled into. */
static enum ctxprof_status find_window(struct db_addition *add,
				       struct ctxprof_error *err)
{
	const struct window hour = hour_of(add->profile->stats.last);

	TRY(db_windows_get(&add->txn->records, add->series,
			   db_window_period(hour), &add->overlapped, err));
	add->sums[WINDOW] = add->overlapped.count
				    ? add->overlapped.items[0]
				    : (struct db_sum){ .window = hour };
	add->sums[WINDOW].revision = add->txn->meta.revision;
	return CTXPROF_OK;
}

/* Makes room for a roll-up, or leaves no window if it is not the newest. */
static enum ctxprof_status replace_window(struct db_addition *add,
					  struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_txn *txn = add->txn;

	TRY(db_windows_get(&txn->records, add->series,
			   db_window_period(profile->window), &add->overlapped,
			   err));
	array_each(old, &add->overlapped)
		if (old->revision >= profile->revision)
			return CTXPROF_OK;
	array_each(old, &add->overlapped)
		TRY(db_sum_remove(&txn->records,
				  db_sum_id(add->series, old->window), err));
	if (add->overlapped.count && !db_txn_outdate(txn, add->series))
		return fail_nomem(err);
	add->sums[WINDOW].window = profile->window;
	add->sums[WINDOW].revision = profile->revision;
	return CTXPROF_OK;
}

/* An ordinary function comes with its name, so an old one has it stored. */
static void mark_known_names(struct db_addition *add, size_t old_functions)
{
	const struct profile *profile = add->profile;
	const struct name *names = profile->names.list.items;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const uint64_t guid = profile->functions.items[i].guid;
		const struct name *name;

		if (add->functions[i] >= old_functions)
			continue;
		name = i < profile->names.list.count && names[i].guid == guid
			       ? &names[i]
			       : names_find(&profile->names, guid);
		if (name)
			add->known_names[name - names] = true;
	}
}

/* Spares lookups a search. A table that comes later is found by that search. */
static enum ctxprof_status copy_hashes(struct db_addition *add,
				       size_t old_functions,
				       struct ctxprof_error *err)
{
	struct db_records *records = &add->txn->records;
	uint64_t hashes;

	TRY(db_records_count(records, DB_TABLE_HASHES, &hashes, err));
	for (size_t i = old_functions;
	     hashes && i < add->dictionary->functions.count; i++) {
		struct db_function *record =
			&add->dictionary->functions.items[i];
		const struct db_key key = db_hash_key(
			record->shape, record->guid, record->counters);
		bool found;

		TRY(db_record_read(records, &key, &record->hash,
				   sizeof(record->hash), &found, err));
		record->hashed = found;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status intern(struct db_addition *add,
				  struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	const bool contextual = profile->series.kind & KIND_CONTEXTUAL;
	const size_t old_functions = add->dictionary->functions.count;

	add->functions = calloc(profile->functions.count + 1, sizeof(uint32_t));
	add->nodes = calloc(profile->nodes.count + 1, sizeof(uint32_t));
	add->known_names = calloc(profile->names.list.count + 1, sizeof(bool));
	if (contextual)
		add->weights =
			calloc(profile->nodes.count + 1, sizeof(uint64_t));
	if (!add->functions || !add->nodes || !add->known_names ||
	    (contextual && !add->weights) ||
	    !db_dictionary_intern(add->dictionary, profile, add->functions,
				  add->nodes))
		return fail_nomem(err);
	if (contextual)
		profile_sum_subtrees(profile, add->weights);
	else
		mark_known_names(add, old_functions);
	TRY(db_txn_learn_new(add->txn, profile, add->known_names, err));
	return contextual ? copy_hashes(add, old_functions, err) : CTXPROF_OK;
}

/* A node's counts go to its own cells, its weight and its function's total. */
static bool scatter(struct db_addition *add, size_t position)
{
	const struct profile *profile = add->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t *counts = node_cells(profile, node);
	const uint32_t width = node_width(profile, node);
	const uint32_t cell =
		add->dictionary->outline.nodes.items[add->nodes[position]].cell;
	const bool context = node_is_context(node);
	struct db_vector *pending = &add->pending;
	uint32_t total;

	if (!db_vector_add(pending, cell, counts, width, context))
		return false;
	if (!context || !add->weights)
		return true;
	total = add->dictionary->functions.items[add->functions[node->target]]
			.cell;
	return db_vector_add(pending, total, counts, width, false) &&
	       (!db_node_has_weight(node) ||
		db_vector_add(pending, cell - 1, &add->weights[position], 1,
			      false));
}

static enum ctxprof_status save_pending(struct db_addition *add,
					struct ctxprof_error *err)
{
	for (int i = 0; i < SUMS; i++)
		TRY(db_vector_save(&add->pending, &add->txn->records,
				   add->series, &add->sums[i], err));
	db_vector_release(&add->pending);
	return CTXPROF_OK;
}

static enum ctxprof_status add_counts(struct db_addition *add,
				      struct ctxprof_error *err)
{
	const struct profile *profile = add->profile;
	struct db_records *records = &add->txn->records;
	uint64_t entries = 0;

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (!scatter(add, i))
			return fail_nomem(err);
		if (node_is_context(node))
			entries =
				count_add(entries, *node_cells(profile, node));
		if (add->pending.used >= PENDING_CHUNKS)
			TRY(save_pending(add, err));
	}
	TRY(save_pending(add, err));
	for (struct db_sum *sum = add->sums; sum < add->sums + SUMS; sum++) {
		stats_add(&sum->stats, &profile->stats);
		sum->entries = count_add(sum->entries, entries);
		TRY(db_sum_add_metadata(records,
					db_sum_id(add->series, sum->window),
					profile->metadata, err));
		TRY(db_sum_put(records, add->series, sum, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status merge(struct db_addition *add,
				 struct ctxprof_error *err)
{
	const struct series *series = &add->profile->series;
	struct db_txn *txn = add->txn;

	TRY(db_txn_dictionary(txn, series, &add->dictionary, err));
	TRY(db_series_intern(&txn->records, series, add->dictionary->header.id,
			     &txn->meta.next_id, &add->series, err));
	TRY(profile_is_rollup(add->profile) ? replace_window(add, err)
					    : find_window(add, err));
	if (!add->sums[WINDOW].window.length)
		return db_txn_learn(txn, add->profile, err);
	TRY(db_sum_get(&txn->records, add->series, &add->sums[TOTAL], err));
	add->sums[TOTAL].revision = txn->meta.revision;
	TRY(intern(add, err));
	return add_counts(add, err);
}

enum ctxprof_status db_txn_merge(struct db_txn *txn,
				 const struct profile *profile,
				 struct ctxprof_error *err)
{
	struct db_addition add = { .txn = txn, .profile = profile };
	const enum ctxprof_status status = merge(&add, err);

	txn->saturated |= add.sums[TOTAL].stats.saturated;
	free(add.overlapped.items);
	free(add.functions);
	free(add.nodes);
	free(add.weights);
	free(add.known_names);
	db_vector_release(&add.pending);
	return status;
}
