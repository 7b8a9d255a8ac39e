/*
 * What a forwarded roll-up holds beside windows: rejects, the names and tables
 * that were taught, and the link that ties it to the roll-up before it. Each is
 * a unit with a notice in place of counts.
 *
 * A receiver remembers the id of each link, and takes a roll-up only if it
 * knows the one that this follows. Restoring it from a backup loses the ids
 * together with the counts, so the sender finds out, and starts over.
 */
#ifndef STORE_DB_NOTICES_H
#define STORE_DB_NOTICES_H

#include "store/db/rollup.h"

/* How far a store has got in forwarding to one receiver. At first zeros. */
struct db_progress {
	struct id link;	 /* of the last roll-up that was taken */
	uint64_t time;	 /* by which all changes had been made that were sent */
	uint32_t serial; /* what has changed since has this one or a later */
	uint32_t unused;
};

enum ctxprof_status db_progress_get(struct db *db, const char *receiver,
				    struct db_progress *progress,
				    struct ctxprof_error *err);

/* Also sets the changes to come apart from the earlier ones. */
enum ctxprof_status db_progress_put(struct db *db, const char *receiver,
				    const struct db_progress *progress,
				    struct ctxprof_error *err);

/* Visit the rejects, names and tables that have come since `serial`. */
enum ctxprof_status db_snapshot_notices(struct db_snapshot *snapshot,
					uint32_t serial,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err);

/* Make `unit` the link `id`, which follows `previous` unless that is zero. */
bool db_link_make(struct profile *unit, const struct db_info *sender,
		  const struct id *id, const struct id *previous);

/* Refuses a malformed notice; CTXPROF_NOT_FOUND if a link follows nothing. */
enum ctxprof_status db_notice_check(struct db_snapshot *snapshot,
				    const struct profile *unit,
				    struct ctxprof_error *err);

enum ctxprof_status db_txn_take_notice(struct db_txn *txn,
				       const struct profile *unit,
				       struct ctxprof_error *err);

#endif
