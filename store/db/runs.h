/*
 * Sorted lists of small rows, many to a record. LMDB spends 30 bytes on each
 * record, and leaves a third of a page empty when they are a kilobyte each. So
 * a list is cut into runs that each fill one page:
 *
 *	the list's prefix, a bound  ->  packed rows, their payloads
 *
 * A row's key is its first columns. It is in the first run whose bound is not
 * below that. A list has one format, and its keys are all different.
 */
#ifndef STORE_DB_RUNS_H
#define STORE_DB_RUNS_H

#include "store/db/records.h"
#include "store/db/rows.h"

struct db_list {
	struct db_records *records;
	struct db_key prefix;
	unsigned keys, columns; /* the first are among the second */
	bool payloads;
};

struct db_row {
	uint32_t columns[DB_MAX_COLUMNS];
	struct bytes payload; /* followed by 8 readable bytes */
};

/* One record of a list, and a place in it. */
struct db_run {
	const uint8_t *rows;
	struct bytes payloads;
	uint32_t next, count;
};

/* Fill in the row that has this key. Its payload lasts until the next write. */
enum ctxprof_status db_list_get(const struct db_list *list, struct db_row *row,
				bool *found, struct ctxprof_error *err);

/*
 * The same for many keys with no write between them, which is quickest if they
 * rise. Set `list`, and zero the rest.
 */
struct db_list_finder {
	struct db_list list;
	struct db_key from, bound; /* the keys that are in `run`, or nowhere */
	struct db_run run;
};

enum ctxprof_status db_list_find(struct db_list_finder *finder,
				 struct db_row *row, bool *found,
				 struct ctxprof_error *err);

/*
 * Walks a list from the key in `row` on, as a db_scan walks records. If it has
 * no payloads, the store may be changed between steps, the list included.
 */
struct db_list_scan {
	struct db_list list;
	struct db_row row;
	enum ctxprof_status status;

	bool begun;
	struct db_scan records;
	struct db_run run;
	uint8_t copy[DB_PAGE_VALUE + 8];
};

void db_list_scan(struct db_list_scan *scan, struct db_list list);
bool db_list_next(struct db_list_scan *scan, struct ctxprof_error *err);

/*
 * Changes a list, in the order of its keys: take a row out, and then put one of
 * that key or not. Nothing else may use the list until the edit has ended. Set
 * `list`, and zero the rest.
 */
struct db_list_edit {
	struct db_list list;

	/* The run that is being taken apart. */
	bool has_run, stored;
	struct db_key bound;
	struct buffer copy;
	struct db_run run;

	/* The rows that wait for a page to fill. */
	ARRAY(struct db_batch) batches;
	struct db_row last;
	struct db_extent extent;
	struct buffer payloads, record;
};

/* As db_list_get(), but the payload lasts until the next take. */
enum ctxprof_status db_edit_take(struct db_list_edit *edit, struct db_row *row,
				 bool *found, struct ctxprof_error *err);
enum ctxprof_status db_edit_put(struct db_list_edit *edit,
				const struct db_row *row,
				struct ctxprof_error *err);

/* Both of those, for a row whose past does not matter. */
enum ctxprof_status db_edit_replace(struct db_list_edit *edit,
				    const struct db_row *row,
				    struct ctxprof_error *err);

/* Write what is left, unless `status` is a failure, and release the edit. */
enum ctxprof_status db_edit_end(struct db_list_edit *edit,
				enum ctxprof_status status,
				struct ctxprof_error *err);

#endif
