/* Making a dictionary small again, once most of what it numbers has gone. */
#ifndef STORE_DB_RENUMBER_H
#define STORE_DB_RENUMBER_H

#include "store/db/writer.h"

/* A stored dictionary, and all the series that have it. */
struct ctxprof_tenancy {
	struct ctxprof_key key;
	struct ctxprof_db_dictionary header;
	CTXPROF_ARRAY(uint32_t) series;
};

/* Returns false when memory is out. */
typedef bool ctxprof_function_visitor(void *context, uint32_t kind,
				      const struct ctxprof_db_function *record);

/*
 * If at least half of its nodes are in no series' total, write the dictionary
 * again without them, and move the counts of every sum to their new places.
 * `drop` then hears of each function that has no counts. The totals must be up
 * to date, and the transaction must not have added to the dictionary.
 */
enum ctxprof_status ctxprof_renumber(struct ctxprof_txn *txn,
				     const struct ctxprof_tenancy *tenancy,
				     ctxprof_function_visitor *drop,
				     void *context, struct ctxprof_error *err);

#endif
