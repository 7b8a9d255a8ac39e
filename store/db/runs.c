#include "store/db/runs.h"

#include <stdlib.h>

/* After a row's own columns comes the end of its payload. */
static unsigned stored_columns(const struct db_list *list)
{
	return list->columns + list->payloads;
}

static uint32_t payload_end(const struct db_list *list,
			    const struct db_row *row)
{
	/* NOLINTNEXTLINE(*.ArrayBound): no list has that many columns */
	return row->columns[list->columns];
}

static struct db_key key_of(const struct db_list *list, const uint32_t *row)
{
	struct db_key key = list->prefix;

	ASSERT(key.size + 4 * list->keys <= DB_MAX_KEY);
	for (unsigned i = 0; i < list->keys; i++, key.size += 4)
		store32(key.bytes + key.size, __builtin_bswap32(row[i]));
	return key;
}

static int compare_rows(const struct db_list *list, const uint32_t *a,
			const uint32_t *b)
{
	for (unsigned i = 0; i < list->keys; i++)
		if (a[i] != b[i])
			return COMPARE(a[i], b[i]);
	return 0;
}

static bool is_above(const struct db_key *key, const struct db_key *bound)
{
	return memcmp(key->bytes, bound->bytes, key->size) > 0;
}

static struct db_scan scan_from(const struct db_list *list, struct db_key key)
{
	struct db_scan scan = db_scan(list->records, list->prefix);

	scan.key = key;
	return scan;
}

static enum ctxprof_status malformed(const struct db_list *list,
				     struct ctxprof_error *err)
{
	return db_fail_damaged(err, list->records, &list->prefix,
			       "starts a malformed list");
}

static enum ctxprof_status open_run(const struct db_list *list,
				    struct bytes record, struct db_run *run,
				    struct ctxprof_error *err)
{
	const size_t size = db_rows_measure(record, stored_columns(list));

	if (!size || (!list->payloads && record.size > DB_PAGE_VALUE))
		return malformed(list, err);
	*run = (struct db_run){
		.rows = record.data,
		.payloads = { record.data + size, record.size - size },
		.count = db_rows_count(record.data),
	};
	return CTXPROF_OK;
}

static int compare_at(const struct db_list *list, const struct db_run *run,
		      uint32_t index, const uint32_t *key)
{
	uint32_t row[DB_MAX_COLUMNS];

	db_rows_get_first(run->rows, stored_columns(list), list->keys, index,
			  row);
	return compare_rows(list, row, key);
}

/* Goes to the first row that is not below `key`, or with `past` above it. */
static void search(const struct db_list *list, struct db_run *run,
		   const uint32_t *key, bool past)
{
	for (uint32_t end = run->count; run->next < end;) {
		const uint32_t middle = (run->next + end) / 2;

		if (compare_at(list, run, middle, key) < (int)past)
			run->next = middle + 1;
		else
			end = middle;
	}
}

static enum ctxprof_status read_row(const struct db_list *list,
				    struct db_run *run, struct db_row *row,
				    struct ctxprof_error *err)
{
	const unsigned columns = stored_columns(list);
	uint32_t start = 0, end;

	if (list->payloads && run->next) {
		db_rows_get(run->rows, columns, run->next - 1, row->columns);
		start = payload_end(list, row);
	}
	db_rows_get(run->rows, columns, run->next++, row->columns);
	end = list->payloads ? payload_end(list, row) : 0;
	if (start > end || end > run->payloads.size)
		return malformed(list, err);
	row->payload =
		(struct bytes){ run->payloads.data + start, end - start };
	return CTXPROF_OK;
}

/* Tries the next row before it searches. */
static enum ctxprof_status find_in(const struct db_list *list,
				   struct db_run *run, struct db_row *row,
				   bool *found, struct ctxprof_error *err)
{
	*found = run->next < run->count &&
		 !compare_at(list, run, run->next, row->columns);
	if (!*found) {
		run->next = 0;
		search(list, run, row->columns, false);
		*found = run->next < run->count &&
			 !compare_at(list, run, run->next, row->columns);
	}
	return *found ? read_row(list, run, row, err) : CTXPROF_OK;
}

/* The bound of a list's last run. */
static struct db_key last_bound(const struct db_list *list)
{
	uint32_t row[DB_MAX_COLUMNS];

	memset(row, 0xff, sizeof(row));
	return key_of(list, row);
}

enum ctxprof_status db_list_find(struct db_list_finder *finder,
				 struct db_row *row, bool *found,
				 struct ctxprof_error *err)
{
	const struct db_list *list = &finder->list;
	const struct db_key key = key_of(list, row->columns);

	if (!finder->from.size || is_above(&finder->from, &key) ||
	    is_above(&key, &finder->bound)) {
		struct db_scan scan = scan_from(list, key);
		const bool has = db_scan_next(&scan, err);

		finder->from.size = 0;
		finder->run = (struct db_run){ 0 };
		TRY(has ? open_run(list, scan.value, &finder->run, err)
			: scan.status);
		finder->from = key;
		finder->bound = has ? scan.key : last_bound(list);
	}
	return find_in(list, &finder->run, row, found, err);
}

/* Only a row that is missing needs the proof that no run was passed over. */
enum ctxprof_status db_list_get(const struct db_list *list, struct db_row *row,
				bool *found, struct ctxprof_error *err)
{
	struct db_scan scan = scan_from(list, key_of(list, row->columns));
	struct bytes record;
	struct db_run run;

	*found = false;
	TRY(db_scan_peek(&scan, &record, err));
	if (record.data)
		TRY(open_run(list, record, &run, err)
			    ?: find_in(list, &run, row, found, err));
	if (!*found)
		(void)db_scan_next(&scan, err);
	return scan.status;
}

void db_list_scan(struct db_list_scan *scan, struct db_list list)
{
	memset(scan, 0, offsetof(struct db_list_scan, copy));
	scan->list = list;
}

/* An edit may have cut the runs anew, so it goes by the last row's key. */
static bool next_run(struct db_list_scan *scan, struct ctxprof_error *err)
{
	const struct db_list *list = &scan->list;
	const bool may_change = list->records->txn && !list->payloads;

	if (!scan->begun || may_change)
		scan->records =
			scan_from(list, key_of(list, scan->row.columns));
	while (db_scan_next(&scan->records, err)) {
		struct bytes record = scan->records.value;

		if (may_change && record.size <= DB_PAGE_VALUE)
			record.data =
				memcpy(scan->copy, record.data, record.size);
		scan->status = open_run(list, record, &scan->run, err);
		if (scan->status)
			return false;
		search(list, &scan->run, scan->row.columns, scan->begun);
		if (scan->run.next < scan->run.count)
			return true;
	}
	scan->status = scan->records.status;
	return false;
}

bool db_list_next(struct db_list_scan *scan, struct ctxprof_error *err)
{
	if (scan->run.next == scan->run.count && !next_run(scan, err))
		return false;
	scan->begun = true;
	scan->status = read_row(&scan->list, &scan->run, &scan->row, err);
	return !scan->status;
}

static size_t waiting_size(const struct db_list_edit *edit)
{
	return db_extent_size(&edit->extent, stored_columns(&edit->list)) +
	       edit->payloads.size;
}

static enum ctxprof_status write_run(struct db_list_edit *edit,
				     const struct db_key *bound,
				     struct ctxprof_error *err)
{
	struct buffer *record = &edit->record;

	buffer_clear(record);
	if (edit->payloads.failed ||
	    !buffer_extend(record, waiting_size(edit) + 8))
		return fail_nomem(err);
	record->size = db_rows_pack(edit->batches.items, &edit->extent,
				    stored_columns(&edit->list), record->data);
	buffer_put(record, edit->payloads.data, edit->payloads.size);
	edit->payloads.size = 0;
	edit->extent = (struct db_extent){ 0 };
	return db_record_put(edit->list.records, bound, record->data,
			     record->size, err);
}

enum ctxprof_status db_edit_put(struct db_list_edit *edit,
				const struct db_row *row,
				struct ctxprof_error *err)
{
	const struct db_list *list = &edit->list;
	const unsigned columns = stored_columns(list);
	const size_t end = edit->payloads.size + row->payload.size;
	struct db_extent extent = edit->extent;
	const uint32_t index = extent.rows % DB_BATCH_ROWS;
	struct db_batch *batch;

	ASSERT(edit->has_run);
	edit->batches.count = extent.rows / DB_BATCH_ROWS;
	if (!array_reserve(&edit->batches, 1))
		return fail_nomem(err);
	batch = &edit->batches.items[edit->batches.count];
	db_batch_set(batch, index, row->columns, list->columns);
	batch->columns[list->columns][index] = (uint32_t)end;
	db_extent_add(&extent, batch, index, index + 1, columns);
	if (edit->extent.rows &&
	    db_extent_size(&extent, columns) + end > DB_PAGE_VALUE) {
		const struct db_key bound = key_of(list, edit->last.columns);

		TRY(write_run(edit, &bound, err));
		return db_edit_put(edit, row, err);
	}
	edit->extent = extent;
	edit->last = *row;
	buffer_put(&edit->payloads, row->payload.data, row->payload.size);
	return CTXPROF_OK;
}

/* Keeps the rows of the old run that come before `end`. */
static enum ctxprof_status keep_rows(struct db_list_edit *edit, uint32_t end,
				     struct ctxprof_error *err)
{
	struct db_row row = { 0 };

	while (edit->run.next < end) {
		TRY(read_row(&edit->list, &edit->run, &row, err));
		TRY(db_edit_put(edit, &row, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status remove_old(struct db_list_edit *edit,
				      struct ctxprof_error *err)
{
	return edit->stored ? db_records_remove(edit->list.records,
						&edit->bound, err)
			    : CTXPROF_OK;
}

/* Takes the run that `scan` has found, or else a new last one. */
static enum ctxprof_status take_run(struct db_list_edit *edit,
				    const struct db_scan *scan, bool found,
				    struct ctxprof_error *err)
{
	struct buffer *copy = &edit->copy;

	buffer_clear(copy);
	if (found)
		buffer_put(copy, scan->value.data, scan->value.size);
	buffer_put64(copy, 0);
	if (copy->failed)
		return fail_nomem(err);
	if (edit->has_run)
		TRY(remove_old(edit, err));
	edit->has_run = true;
	edit->stored = found;
	edit->bound = found ? scan->key : last_bound(&edit->list);
	if (found)
		return open_run(&edit->list,
				(struct bytes){ copy->data, copy->size - 8 },
				&edit->run, err);
	edit->run = (struct db_run){ 0 };
	return CTXPROF_OK;
}

/*
 * What is left of a run joins the next one, if that is where `key` belongs or
 * if both fit in a page. Otherwise it is written, and there is no run.
 */
static enum ctxprof_status leave_run(struct db_list_edit *edit,
				     const struct db_key *key,
				     struct ctxprof_error *err)
{
	struct db_scan scan = scan_from(&edit->list, edit->bound);

	TRY(keep_rows(edit, edit->run.count, err));
	if (edit->stored && edit->extent.rows &&
	    (key || waiting_size(edit) < DB_PAGE_VALUE / 2)) {
		bool found = db_scan_next(&scan, err); /* the run itself */

		found = found && db_scan_next(&scan, err);
		TRY(scan.status);
		if (found &&
		    ((key && !is_above(key, &scan.key)) ||
		     waiting_size(edit) + scan.value.size <= DB_PAGE_VALUE))
			return take_run(edit, &scan, true, err);
	}
	edit->has_run = false;
	return edit->extent.rows ? write_run(edit, &edit->bound, err)
				 : remove_old(edit, err);
}

enum ctxprof_status db_edit_take(struct db_list_edit *edit, struct db_row *row,
				 bool *found, struct ctxprof_error *err)
{
	const struct db_list *list = &edit->list;
	const struct db_key key = key_of(list, row->columns);
	struct db_run *run = &edit->run;
	uint32_t place;
	int order = 1;

	while (edit->has_run && is_above(&key, &edit->bound))
		TRY(leave_run(edit, &key, err));
	if (!edit->has_run) {
		struct db_scan scan = scan_from(list, key);
		const bool has = db_scan_next(&scan, err);

		TRY(scan.status);
		TRY(take_run(edit, &scan, has, err));
	}
	for (place = run->next; place < run->count; place++)
		if ((order = compare_at(list, run, place, row->columns)) >= 0)
			break;
	TRY(keep_rows(edit, place, err));
	*found = !order;
	return *found ? read_row(list, run, row, err) : CTXPROF_OK;
}

enum ctxprof_status db_edit_replace(struct db_list_edit *edit,
				    const struct db_row *row,
				    struct ctxprof_error *err)
{
	struct db_row old = *row;
	bool found;

	TRY(db_edit_take(edit, &old, &found, err));
	return db_edit_put(edit, row, err);
}

enum ctxprof_status db_edit_end(struct db_list_edit *edit,
				enum ctxprof_status status,
				struct ctxprof_error *err)
{
	while (!status && edit->has_run)
		status = leave_run(edit, NULL, err);
	buffer_release(&edit->copy);
	buffer_release(&edit->payloads);
	buffer_release(&edit->record);
	free(edit->batches.items);
	return status;
}
