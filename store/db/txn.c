/* Running a write transaction, and the dictionaries kept between them. */
#include "store/db/sums.h"
#include "store/db/writer.h"

#include <stdlib.h>

/* Beside the one in use, which may be larger. */
enum {
	CACHED_DICTIONARY_BYTES = 256 << 20
};

/* Saves and frees the dictionaries that do not fit in the cache. */
static enum ctxprof_status trim_cache(struct ctxprof_txn *txn,
				      struct ctxprof_error *err)
{
	struct ctxprof_dictionary **link = &txn->db->dictionaries;
	size_t bytes = 0;

	while (*link && (bytes += ctxprof_dictionary_memory(*link) +
				  (64 << 10)) <= CACHED_DICTIONARY_BYTES)
		link = &(*link)->next;
	for (struct ctxprof_dictionary *old = *link; old; old = old->next)
		CTXPROF_TRY(ctxprof_dictionary_save(old, &txn->records,
						    txn->meta.revision, err));
	ctxprof_dictionary_free(*link);
	*link = NULL;
	return CTXPROF_OK;
}

static struct ctxprof_dictionary *take_cached(struct ctxprof_db *db,
					      const struct ctxprof_key *key)
{
	struct ctxprof_dictionary **link = &db->dictionaries, *found;

	while (*link && memcmp((*link)->key.bytes, key->bytes, key->size))
		link = &(*link)->next;
	found = *link;
	if (found) {
		*link = found->next;
		found->next = NULL;
	}
	return found;
}

enum ctxprof_status ctxprof_txn_dictionary(struct ctxprof_txn *txn,
					   const struct ctxprof_series *series,
					   struct ctxprof_dictionary **out,
					   struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_dictionary_key(series);
	struct ctxprof_db_dictionary header =
		ctxprof_empty_dictionary(0, series->kind);
	struct ctxprof_dictionary *dictionary;
	bool found;

	CTXPROF_TRY(ctxprof_record_read(&txn->records, &key, &header,
					sizeof(header), &found, err));
	dictionary = take_cached(txn->db, &key);

	/* It may have been added to, renumbered or removed since. */
	if (dictionary && dictionary->header.revision != header.revision) {
		ctxprof_dictionary_free(dictionary);
		dictionary = NULL;
	}
	if (!dictionary) {
		if (!found)
			header.id = txn->meta.next_id++;
		CTXPROF_TRY(trim_cache(txn, err));
		CTXPROF_TRY(ctxprof_dictionary_load(&dictionary, &txn->records,
						    &key, &header, err));
	}
	dictionary->next = txn->db->dictionaries;
	*out = txn->db->dictionaries = dictionary;
	return CTXPROF_OK;
}

bool ctxprof_txn_outdate(struct ctxprof_txn *txn, uint32_t series)
{
	const size_t count = txn->outdated.count;

	/* A series' windows come together, and a repeat only costs time. */
	return (count && txn->outdated.items[count - 1] == series) ||
	       ctxprof_array_push(&txn->outdated, series);
}

enum ctxprof_status ctxprof_txn_update_totals(struct ctxprof_txn *txn,
					      struct ctxprof_error *err)
{
	ctxprof_array_each(series, &txn->outdated)
		CTXPROF_TRY(ctxprof_sum_rebuild(&txn->records, *series,
						(struct ctxprof_window){ 0 },
						txn->meta.revision, err));
	txn->outdated.count = 0;
	return CTXPROF_OK;
}

bool ctxprof_txn_saturated(const struct ctxprof_txn *txn)
{
	return txn->saturated;
}

static enum ctxprof_status run(struct ctxprof_txn *txn, ctxprof_txn_body *body,
			       void *context, struct ctxprof_error *err)
{
	struct ctxprof_records *records = &txn->records;
	uint64_t now;

	CTXPROF_TRY(ctxprof_env_begin(txn->db, 0, records, err));
	CTXPROF_TRY(ctxprof_meta_get(records, &txn->meta, err));

	/* By the clock, so that a store restored from a backup catches up. */
	now = ctxprof_now();
	txn->meta.revision =
		now > txn->meta.revision ? now : txn->meta.revision + 1;
	CTXPROF_TRY(body(txn, context, err));
	if (txn->discard)
		return CTXPROF_OK;
	CTXPROF_TRY(ctxprof_txn_save_names(txn, err));
	CTXPROF_TRY(ctxprof_txn_update_totals(txn, err));
	for (struct ctxprof_dictionary *dictionary = txn->db->dictionaries;
	     dictionary; dictionary = dictionary->next)
		CTXPROF_TRY(ctxprof_dictionary_save(dictionary, records,
						    txn->meta.revision, err));
	CTXPROF_TRY(ctxprof_meta_put(records, &txn->meta, err));
	return ctxprof_env_commit(txn->db, records, err);
}

enum ctxprof_status ctxprof_db_write(struct ctxprof_db *db,
				     ctxprof_txn_body *body, void *context,
				     struct ctxprof_error *err)
{
	enum ctxprof_status status;
	bool again;

	pthread_mutex_lock(&db->write_lock);
	do {
		struct ctxprof_txn txn = { .db = db };

		status = run(&txn, body, context, err);
		ctxprof_env_abort(db, &txn.records);
		free(txn.outdated.items);
		free(txn.names.items);
		ctxprof_buffer_release(&txn.name_text);
		if (status) {
			/* They hold what was not committed. */
			ctxprof_dictionary_free(db->dictionaries);
			db->dictionaries = NULL;
		}
		again = status && txn.records.map_full;
	} while (again && !(status = ctxprof_env_grow(db, err)));
	pthread_mutex_unlock(&db->write_lock);
	return status;
}
