/* Checking a store's pages as a whole. */
#ifndef STORE_DB_AUDIT_H
#define STORE_DB_AUDIT_H

#include "store/db/records.h"

struct db_audit {
	bool checksums; /* or else only what LMDB relies on */

	/* Hears of each fault. If NULL, the first ends the audit. */
	void (*report)(void *context, const char *fault);
	void *context;

	uint64_t records, faults;
};

/*
 * Check that each page is sound and is used or free just once, and that a
 * search finds each record.
 */
enum ctxprof_status db_audit(struct db_audit *audit, struct db_records *records,
			     struct ctxprof_error *err);

/* Count the fault in `err`. Gives CTXPROF_OK if the audit is to go on. */
enum ctxprof_status db_audit_fault(struct db_audit *audit,
				   const struct ctxprof_error *err);

/*
 * Check the list of free pages, and call `visit` for each that a commit below
 * `before` freed. LMDB may leave free pages at the end unwritten; any other
 * that is missing is a fault.
 */
enum ctxprof_status db_each_free_page(struct db_file *file, uint64_t before,
				      void (*visit)(void *context,
						    uint64_t page),
				      void *context, struct ctxprof_error *err);

#endif
