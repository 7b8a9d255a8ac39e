/* A store's data.mdb, as the checked cursors and the audit read it. */
#include "store/db/audit.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Small pages put more structure into a short input. */
#define PAGE 512

static void ignore(void *context, const char *fault)
{
	(void)context, (void)fault;
}

static void search(struct db_cursor *cursor, struct bytes key)
{
	struct ctxprof_error err;
	struct db_entry entry;

	if (!db_cursor_seek(cursor, key, &entry, &err) &&
	    !db_cursor_check_near(cursor, &err) &&
	    !db_cursor_check_wide(cursor, &err))
		(void)db_cursor_step(cursor, false, &entry, &err);
}

static void read_file(struct db_records *records, struct bytes key)
{
	struct db_audit audit = { .checksums = true, .report = ignore };
	struct ctxprof_error err;
	struct db_cursor tables;

	if (db_cursor_of_tables(&tables, &records->file, &err))
		return;
	for (enum db_table table = 0; table < DB_TABLES; table++) {
		struct db_cursor *cursor = &records->committed[table];

		if (db_cursor_of_table(cursor, &tables, db_table_names[table],
				       &err) == CTXPROF_DAMAGED)
			return;
		search(cursor, key);
	}
	(void)db_audit(&audit, records, &err);
}

/* The first page holds the head, and the second starts with a key to seek. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct db_records records = { .path = "", .open = true };
	struct db_file *file = &records.file;

	*file = (struct db_file){ .path = "",
				  .map = data,
				  .pages = size / PAGE };
	if (file->pages < DB_HEAD_PAGES)
		return 0;
	memcpy(&file->head, data, sizeof(file->head));
	file->head.free.page_size = PAGE;
	file->head.last_page %= 2 * file->pages;
	read_file(&records, (struct bytes){ data + PAGE, 4 });
	return 0;
}
