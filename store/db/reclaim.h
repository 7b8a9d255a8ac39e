/* Removing the dictionaries, tables and names that only lost counts needed. */
#ifndef STORE_DB_RECLAIM_H
#define STORE_DB_RECLAIM_H

#include "store/db/writer.h"

/* A series that has lost windows. */
struct db_loss {
	uint32_t series, dictionary;
	bool whole; /* its record has gone too */
};

/*
 * Call it last in a transaction that has only removed windows and outdated
 * their series. Tables and names that no counts have needed yet stay. If
 * `frugal`, so do names and the numbering of dictionaries, which saves space
 * now.
 */
enum ctxprof_status db_reclaim(struct db_txn *txn, const struct db_loss *losses,
			       size_t count, bool frugal,
			       struct ctxprof_error *err);

#endif
