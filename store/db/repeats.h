/*
 * When a roll-up's profiles are found to be counted in other series already,
 * the store notes that under the roll-up's series and window. The note outlasts
 * the ids that showed it.
 */
#ifndef STORE_DB_REPEATS_H
#define STORE_DB_REPEATS_H

#include "store/db/catalog.h"

/* Add up the notes that overlap `window`, and with `remove` remove them. */
enum ctxprof_status db_repeats_sum(struct db_records *records,
				   const struct series *series,
				   struct window window, bool remove,
				   struct db_repeat_record *sum,
				   struct ctxprof_error *err);

enum ctxprof_status db_repeat_put(struct db_records *records,
				  const struct series *series,
				  struct window window, uint64_t revision,
				  uint64_t profiles, struct ctxprof_error *err);

/* Remove the notes that `select` agrees to, and count them. */
enum ctxprof_status
db_repeats_remove(struct db_records *records,
		  bool (*select)(void *context, const struct series *series,
				 struct window window),
		  void *context, uint64_t *count, struct ctxprof_error *err);

#endif
