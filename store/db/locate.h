/*
 * Finding a small profile in a large dictionary, through the stored hash table
 * and chains. That costs what the profile has, and loading what the dictionary
 * has.
 */
#ifndef STORE_DB_LOCATE_H
#define STORE_DB_LOCATE_H

#include "store/db/scatter.h"
#include "store/db/writer.h"

/*
 * `*found` is false if the profile would change the dictionary, or if it is
 * quicker to use the dictionary in memory. `places` is then undefined.
 */
enum ctxprof_status db_txn_locate(struct db_txn *txn,
				  const struct profile *profile,
				  struct db_places *places, bool *found,
				  struct ctxprof_error *err);

#endif
