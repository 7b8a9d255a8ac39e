/* Making a dictionary small again, once most of what it numbers has gone. */
#ifndef STORE_DB_RENUMBER_H
#define STORE_DB_RENUMBER_H

#include "store/db/writer.h"

/* A stored dictionary, and all the series that have it. */
struct db_dictionary_users {
	struct db_key key;
	struct db_dictionary_header header;
	ARRAY(uint32_t) series;
};

/* Returns false when memory is out. */
typedef bool db_function_visitor(void *context, uint32_t kind,
				 const struct db_function *record);

/*
 * If at least half of its nodes are in no series' total, write the dictionary
 * again without them, and move the counts of every sum to their new places.
 * `drop` then hears of each function that has no counts. The totals must be up
 * to date, and the transaction must not have added to the dictionary.
 */
enum ctxprof_status db_renumber(struct db_txn *txn,
				const struct db_dictionary_users *users,
				db_function_visitor *drop, void *context,
				struct ctxprof_error *err);

#endif
