#include "store/db/audit.h"

#include <inttypes.h>
#include <stdlib.h>

static uint64_t item_at(struct bytes list, size_t index)
{
	uint64_t item;

	memcpy(&item, list.data + index * sizeof(item), sizeof(item));
	return item;
}

/* A count, and then that many pages in falling order. */
static bool is_page_list(const struct db_file *file, struct bytes list)
{
	const size_t room = list.size / sizeof(uint64_t);
	uint64_t above = file->head.last_page + 1;

	if (!room || item_at(list, 0) >= room)
		return false;
	for (size_t i = 1; i <= item_at(list, 0); i++) {
		if (item_at(list, i) >= above)
			return false;
		above = item_at(list, i);
	}
	return above >= DB_HEAD_PAGES;
}

enum ctxprof_status db_each_free_page(struct db_file *file, uint64_t before,
				      void (*visit)(void *context,
						    uint64_t page),
				      void *context, struct ctxprof_error *err)
{
	const uint64_t pages = file->head.last_page + 1;
	uint64_t missing = pages - MIN(pages, file->pages), commit = 0;
	struct db_cursor cursor;
	struct db_entry entry;

	TRY(db_cursor_of_free_list(&cursor, file, err));
	TRY(db_cursor_seek(&cursor, (struct bytes){ 0 }, &entry, err));
	while (entry.key.data) {
		if (entry.key.size != sizeof(commit) ||
		    item_at(entry.key, 0) <= commit ||
		    item_at(entry.key, 0) > file->head.commit ||
		    !is_page_list(file, entry.value))
			return fail(err, CTXPROF_DAMAGED,
				    "%s is damaged: its list of free pages is "
				    "malformed",
				    file->path);
		commit = item_at(entry.key, 0);
		for (size_t i = item_at(entry.value, 0); i; i--) {
			missing -= item_at(entry.value, i) >= file->pages;
			if (commit < before)
				visit(context, item_at(entry.value, i));
		}
		TRY(db_cursor_step(&cursor, true, &entry, err));
	}
	if (missing)
		return fail(err, CTXPROF_DAMAGED,
			    "%s is damaged: it lacks pages that are in use",
			    file->path);
	return CTXPROF_OK;
}

enum ctxprof_status db_audit_fault(struct db_audit *audit,
				   const struct ctxprof_error *err)
{
	if (!audit->report || err->status != CTXPROF_DAMAGED)
		return error_status(err);
	audit->faults++;
	audit->report(audit->context, err->message);
	return CTXPROF_OK;
}

struct page_census {
	struct db_audit *audit;
	struct db_records *records;
	bool *seen; /* by page */
	uint64_t pages, repeats;
};

static void count_page(void *context, uint64_t page)
{
	struct page_census *census = context;

	if (census->seen[page])
		census->repeats++;
	else
		census->pages++;
	census->seen[page] = true;
}

/* Counts the pages that the cursor has entered since it was at `before`. */
static void count_path(struct page_census *census,
		       const struct db_cursor *cursor,
		       const uint8_t *before[DB_MAX_DEPTH])
{
	const struct db_file *file = cursor->file;

	for (unsigned level = 0; level < cursor->levels; level++) {
		const uint8_t *page = cursor->path[level].page;

		if (page != before[level])
			count_page(census, (uint64_t)(page - file->map) /
						   db_page_size(file));
		before[level] = page;
	}
}

static enum ctxprof_status check_record(struct page_census *census,
					enum db_table table,
					const struct db_entry *entry,
					struct ctxprof_error *err)
{
	struct db_records *records = census->records;
	struct db_cursor *search = &records->committed[table];
	struct db_entry found;

	census->audit->records++;
	if (!census->audit->checksums)
		return CTXPROF_OK;
	TRY(db_record_check(records, table, entry, err));
	search->levels = 0; /* from the root, so that the branches are tried */
	TRY(db_cursor_seek(search, entry->key, &found, err));
	if (found.key.data != entry->key.data)
		return fail(
			err, CTXPROF_DAMAGED,
			"%s is damaged: a search misses a record of table %s",
			records->path, search->name);
	return CTXPROF_OK;
}

/* `table` is DB_TABLES for LMDB's own trees. */
static enum ctxprof_status walk(struct page_census *census,
				struct db_cursor cursor, enum db_table table,
				struct ctxprof_error *err)
{
	const uint64_t faults = census->audit->faults;
	const uint64_t first = census->pages + census->repeats;
	const uint8_t *path[DB_MAX_DEPTH] = { 0 };
	enum ctxprof_status status;
	struct db_entry entry;
	uint64_t entries = 0;

	for (status = db_cursor_seek(&cursor, (struct bytes){ 0 }, &entry, err);
	     status || entry.key.data;
	     status = db_cursor_step(&cursor, true, &entry, err), entries++) {
		count_path(census, &cursor, path);
		for (uint64_t i = 0; i < entry.overflow_pages; i++)
			count_page(census, entry.overflow + i);
		if (status || (table < DB_TABLES &&
			       check_record(census, table, &entry, err)))
			TRY(db_audit_fault(census->audit, err));
	}
	if (census->audit->faults > faults ||
	    (entries == cursor.tree.entries &&
	     census->pages + census->repeats - first ==
		     db_tree_pages(&cursor.tree)))
		return CTXPROF_OK;
	error_set(err, CTXPROF_DAMAGED,
		  "%s is damaged: table %s is not of the size that its header "
		  "gives",
		  cursor.file->path, cursor.name);
	return db_audit_fault(census->audit, err);
}

static enum ctxprof_status count_pages(struct page_census *census,
				       struct ctxprof_error *err)
{
	struct db_file *file = &census->records->file;
	struct db_audit *audit = census->audit;
	struct db_cursor cursor;
	uint64_t lost;

	for (enum db_table table = 0; table < DB_TABLES; table++)
		TRY(walk(census, census->records->committed[table], table,
			 err));
	TRY(db_cursor_of_tables(&cursor, file, err));
	TRY(walk(census, cursor, DB_TABLES, err));
	if (db_each_free_page(file, UINT64_MAX, count_page, census, err))
		return db_audit_fault(audit, err);
	TRY(db_cursor_of_free_list(&cursor, file, err));
	TRY(walk(census, cursor, DB_TABLES, err));
	lost = file->head.last_page + 1 - DB_HEAD_PAGES - census->pages;
	if (audit->faults || (!lost && !census->repeats))
		return CTXPROF_OK;
	error_set(err, CTXPROF_DAMAGED,
		  "%s is damaged: %" PRIu64 " of its pages have two uses, and "
		  "%" PRIu64 " have none",
		  file->path, census->repeats, lost);
	return db_audit_fault(audit, err);
}

enum ctxprof_status db_audit(struct db_audit *audit, struct db_records *records,
			     struct ctxprof_error *err)
{
	struct page_census census = {
		.audit = audit,
		.records = records,
		.seen = calloc(records->file.head.last_page + 1, sizeof(bool)),
	};
	const enum ctxprof_status status =
		census.seen ? count_pages(&census, err) : fail_nomem(err);

	free(census.seen);
	return status;
}
