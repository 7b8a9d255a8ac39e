/* Removing the dictionaries, tables and names that no counts need. */
#ifndef STORE_DB_RECLAIM_H
#define STORE_DB_RECLAIM_H

#include "store/db/writer.h"

/* A series that has lost windows. */
struct db_loss {
	uint32_t series, dictionary;
	bool whole; /* its record has gone too */
};

struct db_losses {
	ARRAY(struct db_loss) list;

	/* Their processes may still be running, so their tables wait. */
	bool keep_tables;

	/* Tables and taught names that have waited since before this go. */
	uint64_t waiting_before;

	/* Leave names and the numbering of dictionaries: it saves space now. */
	bool frugal;

	/* More losses follow, so dictionaries wait here until the last. */
	bool more;
	keyed_array shrunk;
};

/*
 * Call it last in a transaction that has only removed windows and outdated
 * their series. Sets `*changed` if it had anything to do.
 */
enum ctxprof_status db_reclaim(struct db_txn *txn, struct db_losses *losses,
			       bool *changed, struct ctxprof_error *err);

#endif
