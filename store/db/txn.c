/* Running a write transaction, and the dictionaries kept between them. */
#include "store/db/clock.h"
#include "store/db/epoch.h"
#include "store/db/seen_ids.h"
#include "store/db/sums.h"
#include "store/db/writer.h"

#include <stdlib.h>

/* Beside the one in use, which may be larger. */
enum {
	CACHED_DICTIONARY_BYTES = 256 << 20
};

/* Saves and frees the dictionaries that do not fit in the cache. */
static enum ctxprof_status trim_cache(struct db_txn *txn,
				      struct ctxprof_error *err)
{
	struct db_dictionary **link = &txn->db->dictionaries;
	size_t bytes = 0;

	while (*link && (bytes += db_dictionary_memory(*link) + (64 << 10)) <=
				CACHED_DICTIONARY_BYTES)
		link = &(*link)->next;
	for (struct db_dictionary *old = *link; old; old = old->next)
		TRY(db_dictionary_save(old, &txn->records, txn->meta.revision,
				       err));
	db_dictionary_free(*link);
	*link = NULL;
	return CTXPROF_OK;
}

/* Many builds never get a second profile, and would only crowd the cache. */
static enum ctxprof_status drop_newborn(struct db_txn *txn,
					struct ctxprof_error *err)
{
	struct db_dictionary *last = txn->db->dictionaries;

	if (!last || !last->newborn)
		return CTXPROF_OK;
	TRY(db_dictionary_save(last, &txn->records, txn->meta.revision, err));
	txn->db->dictionaries = last->next;
	last->next = NULL;
	db_dictionary_free(last);
	return CTXPROF_OK;
}

static struct db_dictionary **find_cached(struct db *db,
					  const struct db_key *key)
{
	struct db_dictionary **link = &db->dictionaries;

	while (*link && memcmp((*link)->key.bytes, key->bytes, DB_DIGEST_SIZE))
		link = &(*link)->next;
	return link;
}

bool db_txn_has_cached(const struct db_txn *txn, const struct db_key *key)
{
	return *find_cached(txn->db, key);
}

static struct db_dictionary *take_cached(struct db *db,
					 const struct db_key *key)
{
	struct db_dictionary **link = find_cached(db, key), *found = *link;

	if (found) {
		*link = found->next;
		found->next = NULL;
	}
	return found;
}

enum ctxprof_status db_txn_dictionary(struct db_txn *txn,
				      const struct series *series,
				      struct db_dictionary **out,
				      struct ctxprof_error *err)
{
	const struct db_key key = db_dictionary_key(series);
	struct db_dictionary_header header =
		db_empty_dictionary(0, series->kind);
	struct db_dictionary *dictionary;
	bool found;

	TRY(db_record_read(&txn->records, &key, &header, sizeof(header), &found,
			   err));
	dictionary = take_cached(txn->db, &key);

	/* It may have been added to, renumbered or removed since. */
	if (dictionary && dictionary->header.revision != header.revision) {
		db_dictionary_free(dictionary);
		dictionary = NULL;
	}
	if (!dictionary) {
		if (!found)
			header.id = txn->meta.next_id++;
		TRY(drop_newborn(txn, err));
		TRY(trim_cache(txn, err));
		TRY(db_dictionary_load(&dictionary, &txn->records, &key,
				       &header, err));
	}
	dictionary->newborn = !found;
	dictionary->next = txn->db->dictionaries;
	*out = txn->db->dictionaries = dictionary;
	return CTXPROF_OK;
}

bool db_txn_outdate(struct db_txn *txn, uint32_t series)
{
	const size_t count = txn->outdated.count;

	/* A series' windows come together, and a repeat only costs time. */
	return (count && txn->outdated.items[count - 1] == series) ||
	       array_push(&txn->outdated, series);
}

enum ctxprof_status db_txn_update_totals(struct db_txn *txn,
					 struct ctxprof_error *err)
{
	array_each(series, &txn->outdated)
		TRY(db_sum_rebuild(&txn->records, *series,
				   &(struct db_sum){ 0 }, err));
	txn->outdated.count = 0;
	return CTXPROF_OK;
}

bool db_txn_saturated(const struct db_txn *txn)
{
	return txn->saturated;
}

static enum ctxprof_status run(struct db_txn *txn, struct db_stamp_lock *stamp,
			       db_txn_body *body, void *context,
			       struct ctxprof_error *err)
{
	struct db_records *records = &txn->records;
	uint64_t now;

	TRY(db_env_begin(txn->db, 0, records, err));
	TRY(db_meta_get(records, &txn->meta, err));
	if (txn->meta.version != DB_VERSION)
		return fail(err, CTXPROF_DAMAGED,
			    "%s: data.mdb was overwritten while it was open",
			    txn->db->path);
	TRY(db_expiry_get(records, &txn->expiry, err));
	db_clock_advance(&txn->meta.clock);
	db_stamp_check(stamp, &txn->meta);

	/* It is a time too, so that a roll-up can select what has changed. */
	now = clock_now();
	txn->meta.revision =
		now > txn->meta.revision ? now : txn->meta.revision + 1;
	TRY(body(txn, context, err));
	if (txn->discard)
		return CTXPROF_OK;
	TRY(db_txn_save_names(txn, err));
	TRY(db_txn_save_ids(txn, err));
	for (struct db_dictionary *dictionary = txn->db->dictionaries;
	     dictionary; dictionary = dictionary->next)
		TRY(db_dictionary_save(dictionary, records, txn->meta.revision,
				       err));
	TRY(db_txn_update_totals(txn, err));
	TRY(db_meta_put(records, &txn->meta, err));
	return db_env_commit(txn->db, records, err);
}

enum ctxprof_status db_write(struct db *db, db_txn_body *body, void *context,
			     struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db_stamp_lock stamp;
	struct db_txn txn;
	bool again;

	pthread_mutex_lock(&db->write_lock);
	db_stamp_lock(&stamp, db);
	do {
		txn = (struct db_txn){ .db = db };
		status = run(&txn, &stamp, body, context, err);
		db_env_abort(db, &txn.records);
		free(txn.outdated.items);
		free(txn.places.items);
		free(txn.ids.items);
		index_release(&txn.id_index);
		free(txn.names.items);
		buffer_release(&txn.name_text);
		if (status) {
			/* They hold what was not committed. */
			db_dictionary_free(db->dictionaries);
			db->dictionaries = NULL;
		}
		again = status && txn.records.map_full;
	} while (again && !(status = db_env_grow(db, err)));
	db_stamp_unlock(&stamp, db, status || txn.discard ? NULL : &txn.meta);
	pthread_mutex_unlock(&db->write_lock);
	return status;
}
