#include "store/db/migrate.h"

#include "store/db/seen_ids.h"
#include "store/db/sums.h"

#include <stdlib.h>
#include <unistd.h>

/*
 * Version 1 has the same series, dictionary headers, metadata and
 * rejects. Its meta record ends after `horizon`, and the rest is this:
 *
 *	pages	dictionary, array, page -> items as they are in memory
 *	sums	series, hour -> struct old_sum
 *	counts	series, hour, chunk -> see below; a total has all its windows
 *	names	GUID -> name, NUL
 *	modules	module, part -> function table
 *	ids	id -> the second at which it was merged
 *
 * The cell before a context holds its whole weight.
 */
struct old_sum {
	uint64_t profiles, first, last, folded, spilled;
	uint64_t revision, contexts, entries, bytes;
	uint32_t hours, saturated;
};

/* The stored counts follow, `width` bytes each. */
struct old_chunk {
	uint8_t contexts[64], stored[64], ranks[16], width;
};

struct migration {
	struct db_records *old;
	struct db_txn *txn;
	keyed_array series; /* dictionary ids, and series ids */
	struct db_dictionary *dictionary;
	ARRAY(struct db_sum) sums; /* of one series, with its total last */
	struct db_vector vector;
	struct buffer bytes;
};

static enum ctxprof_status malformed(struct migration *job,
				     const struct db_key *key,
				     struct ctxprof_error *err)
{
	return db_record_decoded(job->old, key, CTXPROF_DAMAGED, err);
}

static enum ctxprof_status copy_table(struct migration *job,
				      enum db_table table,
				      struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(job->old, db_key(table));

	while (db_scan_next(&scan, err))
		TRY(db_record_put(&job->txn->records, &scan.key,
				  scan.value.data, scan.value.size, err));
	return scan.status;
}

static enum ctxprof_status move_names(struct migration *job,
				      struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(job->old, db_key(DB_TABLE_NAMES));

	while (db_scan_next(&scan, err)) {
		const struct span name = { (const char *)scan.value.data,
					   scan.value.size - 1 };

		TRY(scan.value.size
			    ? db_txn_add_name(job->txn,
					      db_key_get64(&scan.key, 0), name,
					      err)
			    : malformed(job, &scan.key, err));
	}
	return scan.status;
}

static enum ctxprof_status move_ids(struct migration *job, enum db_table table,
				    struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(job->old, db_key(table));

	while (db_scan_next(&scan, err)) {
		struct db_id_record record = { 0 };
		struct id id;

		memcpy(&id, scan.key.bytes, sizeof(id));
		db_value_copy(scan.value, &record.merged,
			      sizeof(record.merged));
		TRY(db_id_set(job->txn, &id, &record, err));
	}
	return scan.status;
}

static enum ctxprof_status read_blob(struct migration *job,
				     const struct db_key *key,
				     struct ctxprof_error *err)
{
	buffer_clear(&job->bytes);
	return db_blob_get(job->old, key, &job->bytes, err);
}

/* Their hashes and names follow from them. */
static enum ctxprof_status move_tables(struct migration *job,
				       struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(job->old, db_key(DB_TABLE_MODULES));

	while (db_scan_next(&scan, err)) {
		const uint64_t module = db_key_get64(&scan.key, 0);
		const struct db_key key =
			db_key_and64(db_key(DB_TABLE_MODULES), module);
		struct function_table *table;
		enum ctxprof_status status;

		if (db_key_last32(&scan.key))
			continue;
		TRY(read_blob(job, &key, err));
		table = table_new(module, job->bytes.size);
		if (!table)
			return fail_nomem(err);
		memcpy(table->data, job->bytes.data, table->size);
		status = db_txn_learn_table(job->txn, table, err);
		table_unref(table);
		TRY(status);
	}
	return scan.status;
}

static enum ctxprof_status read_array(struct migration *job,
				      const struct db_dictionary_header *header,
				      enum db_array array, void *items,
				      struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(
		job->old,
		db_key_and32(db_key_and32(db_key(DB_TABLE_PAGES), header->id),
			     array));
	size_t left = header->lengths[array] * db_item_size(array);

	while (db_scan_next(&scan, err) && scan.value.size <= left) {
		items = mempcpy(items, scan.value.data, scan.value.size);
		left -= scan.value.size;
	}
	return scan.status
		       ?: left ? malformed(job, &scan.key, err)
			       : CTXPROF_OK;
}

/* It passes for one that has just gained all its items. */
static enum ctxprof_status read_dictionary(struct migration *job,
					   const struct db_key *key,
					   struct ctxprof_error *err)
{
	struct db_dictionary_header header, unsaved;
	struct db_dictionary *to;
	size_t functions, nodes;

	TRY(db_record_read(job->old, key, &header, sizeof(header), NULL, err));
	unsaved = header;
	memset(unsaved.lengths, 0, sizeof(unsaved.lengths));
	db_dictionary_free(job->dictionary);
	job->dictionary = NULL;
	TRY(db_dictionary_load(&job->dictionary, &job->txn->records, key,
			       &unsaved, err));
	to = job->dictionary;
	functions = header.lengths[DB_ARRAY_FUNCTIONS];
	nodes = header.lengths[DB_ARRAY_CHAINS] =
		header.lengths[DB_ARRAY_NODES];
	if (!array_reserve(&to->functions, functions) ||
	    !array_reserve(&to->outline.nodes, nodes) ||
	    !array_reserve(&to->chains, nodes))
		return fail_nomem(err);
	TRY(read_array(job, &header, DB_ARRAY_FUNCTIONS, to->functions.items,
		       err));
	TRY(read_array(job, &header, DB_ARRAY_NODES, to->outline.nodes.items,
		       err));
	TRY(read_array(job, &header, DB_ARRAY_CHAINS, to->chains.items, err));
	to->functions.count = functions;
	to->outline.nodes.count = to->chains.count = nodes;
	array_each(record, &to->functions)
		if (!array_push(&to->outline.functions,
				db_function_of_record(record)))
			return fail_nomem(err);
	to->changed = true;
	return db_dictionary_save(to, &job->txn->records, header.revision, err);
}

static enum ctxprof_status read_chunk(struct migration *job,
				      const struct db_scan *scan,
				      struct ctxprof_error *err)
{
	struct cursor from = { .bytes = scan->value };
	const struct old_chunk *old =
		(const void *)cursor_take(&from, sizeof(*old));
	struct db_chunk *chunk =
		db_vector_intern(&job->vector, db_key_last32(&scan->key));

	if (!chunk)
		return fail_nomem(err);
	if (!old || !old->width || old->width > sizeof(uint64_t))
		return malformed(job, &scan->key, err);
	for (size_t word = 0; word < DB_CHUNK_WORDS; word++) {
		chunk->contexts[word] = load64(old->contexts + 8 * word);
		chunk->stored[word] = load64(old->stored + 8 * word);
		for (uint64_t left = chunk->stored[word]; left;
		     left &= left - 1) {
			const uint8_t *count = cursor_take(&from, old->width);

			if (!count)
				return malformed(job, &scan->key, err);
			chunk->cells[64 * word +
				     (size_t)__builtin_ctzll(left)] =
				load64(count) &
				UINT64_MAX >> (64 - 8 * old->width);
		}
	}
	return CTXPROF_OK;
}

/* Takes each context's own counters out of its weight. */
static enum ctxprof_status lighten(struct migration *job,
				   struct ctxprof_error *err)
{
	const struct profile *outline = &job->dictionary->outline;

	array_each(node, &outline->nodes) {
		const uint32_t cell = node->cell - 1;
		struct db_chunk *chunk;
		uint64_t *weight, *own;
		uint32_t width;

		if (!db_node_has_weight(node) ||
		    !db_vector_has(&job->vector, cell))
			continue;
		width = node_width(outline, node);
		buffer_clear(&job->bytes);
		own = (void *)buffer_extend(&job->bytes, width * sizeof(*own));
		if (!own)
			return fail_nomem(err);
		db_vector_read(&job->vector, node->cell, own, width);
		chunk = db_vector_chunk(&job->vector, cell / DB_CHUNK_CELLS);
		weight = &chunk->cells[cell % DB_CHUNK_CELLS];
		*weight -= MIN(*weight, counts_sum(own, width));
		if (!*weight)
			chunk->stored[cell % DB_CHUNK_CELLS / 64] &=
				~(UINT64_C(1) << cell % 64);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status move_window(struct migration *job,
				       struct db_sum_pair *pair,
				       struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(
		job->old,
		db_sum_key(DB_TABLE_COUNTS,
			   db_sum_id(pair->series, pair->window.window)));

	db_vector_release(&job->vector);
	while (db_scan_next(&scan, err))
		TRY(read_chunk(job, &scan, err));
	TRY(scan.status);
	if (job->dictionary->header.kind & KIND_CONTEXTUAL)
		TRY(lighten(job, err));
	TRY(db_pair_begin_window(pair, err));
	TRY(db_pair_add(pair, &job->vector, err));
	return db_sum_put(pair->records, pair->series, &pair->window, err);
}

static struct db_sum sum_of(const struct db_scan *scan, uint32_t dictionary)
{
	struct old_sum old;

	db_value_copy(scan->value, &old, sizeof(old));
	return (struct db_sum){
		.window = { old.hours ? db_key_last32(&scan->key) * HOUR : 0,
			    old.hours * HOUR },
		.stats = { old.profiles, old.first, old.last, old.folded,
			   old.spilled, .saturated = old.saturated },
		.revision = old.revision,
		.entries = old.entries,
		.dictionary = dictionary,
	};
}

/* The newest window comes first, so that no other is ever open. */
static enum ctxprof_status move_series(struct migration *job, uint32_t series,
				       struct ctxprof_error *err)
{
	struct db_sum_pair pair = { .records = &job->txn->records,
				    .series = series };
	struct db_scan scan =
		db_scan(job->old, db_key_and32(db_key(DB_TABLE_SUMS), series));

	while (db_scan_next(&scan, err))
		if (!array_push(&job->sums,
				sum_of(&scan, job->dictionary->header.id)))
			return fail_nomem(err);
	TRY(scan.status);
	if (!job->sums.count || db_key_last32(&scan.key) != DB_ALL_TIME)
		return db_fail_damaged(err, job->old, &scan.key,
				       "has no total after it");
	pair.total = job->sums.items[--job->sums.count];
	while (job->sums.count) {
		pair.window = job->sums.items[--job->sums.count];
		TRY(move_window(job, &pair, err));
	}
	return db_sum_put(pair.records, series, &pair.total, err);
}

static enum ctxprof_status move_counts(struct migration *job,
				       struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(job->old, db_key(DB_TABLE_SERIES));
	const keyed_array *series = &job->series;
	struct db_stored_series stored;
	size_t moved = 0;

	while (db_series_next(&scan, &stored, err))
		if (!array_push(&job->series,
				(struct keyed){ stored.dictionary, stored.id }))
			return fail_nomem(err);
	TRY(scan.status);
	if (!sort_keyed(series->items, series->count))
		return fail_nomem(err);
	scan = db_scan(job->old, db_key(DB_TABLE_DICTIONARIES));
	while (db_scan_next(&scan, err)) {
		TRY(read_dictionary(job, &scan.key, err));
		for (size_t i = keys_seek(series, job->dictionary->header.id);
		     i < series->count &&
		     series->items[i].key == job->dictionary->header.id;
		     i++, moved++)
			TRY(move_series(job, (uint32_t)series->items[i].value,
					err));
	}
	if (!scan.status && moved < series->count)
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: a series has no dictionary",
			    job->old->path);
	return scan.status;
}

static enum ctxprof_status move_meta(struct migration *job,
				     struct ctxprof_error *err)
{
	struct db_meta *meta = &job->txn->meta, old;

	TRY(db_meta_get(job->old, &old, err));
	meta->id = old.id;
	meta->next_id = old.next_id;
	meta->horizon = old.horizon;

	/* Its revisions were times, and the last is all that it has seen. */
	meta->clock =
		(struct db_clock){ .time = MIN(old.revision, clock_now()) };
	meta->revision = old.revision + 1;
	TRY(db_expiry_get(job->old, &meta->old_expiry, err));
	return db_expiry_put(&job->txn->records, meta->old_expiry, err);
}

static enum ctxprof_status move_all(struct db_txn *txn, void *old,
				    struct ctxprof_error *err)
{
	struct migration job = { .old = old, .txn = txn };
	enum ctxprof_status status = move_meta(&job, err)
		?: copy_table(&job, DB_TABLE_SERIES, err)
		?: copy_table(&job, DB_TABLE_METADATA, err)
		?: move_names(&job, err)
		?: copy_table(&job, DB_TABLE_REJECTS, err)
		?: move_ids(&job, DB_TABLE_TIMED_IDS, err)
		?: move_ids(&job, DB_TABLE_OTHER_IDS, err)
		?: move_tables(&job, err) ?: move_counts(&job, err);

	/* The old file is about to give its room back. */
	txn->records.reserve = DB_RESERVE_SPEND;
	db_dictionary_free(job.dictionary);
	db_vector_release(&job.vector);
	buffer_release(&job.bytes);
	free(job.series.items);
	free(job.sums.items);
	return status;
}

enum ctxprof_status db_migrate(struct db *old, struct db *to,
			       struct ctxprof_error *err)
{
	struct db_records records;
	enum ctxprof_status status;

	TRY(db_env_begin(old, MDB_RDONLY, &records, err));
	status = db_write(to, move_all, &records, err);
	db_env_abort(old, &records);
	(void)!ftruncate(to->reserve, 0);
	return status;
}
