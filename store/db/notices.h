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

/* Notices are visited in the order of these bytes. None has only zeros. */
struct db_notice_key {
	uint8_t bytes[32];
};

/* A place in a round, which sends windows in order, and then notices. */
struct db_position {
	struct db_notice_key notice; /* zeros among the windows */
	struct window window;
	struct series series; /* of its origin only the store; none for ours */
};

/* How far a store has got in forwarding to one receiver. At first zeros. */
struct db_progress {
	struct id link;	 /* of the last roll-up that was taken */
	uint64_t time;	 /* by which all changes had been made that were sent */
	uint32_t serial; /* what has changed since has this one or a later */

	/* Of a round that has not ended: what those two become when it does. */
	uint32_t round_serial;
	uint64_t round_time;
	struct db_position settled; /* all up to here was taken, or is owed */
};

/* A window or notice that the receiver has refused. */
struct db_debt {
	uint64_t source;      /* a hash of the position's series or notice */
	struct window window; /* zeros for a notice */
	uint64_t time;	      /* as the progress had it then */
};

typedef ARRAY(struct db_debt) db_debts;

/* Appends to `debts`. */
enum ctxprof_status db_progress_get(struct db *db, const char *receiver,
				    struct db_progress *progress,
				    db_debts *debts, struct ctxprof_error *err);

/* Also sets the changes to come apart from the earlier ones. */
enum ctxprof_status db_progress_put(struct db *db, const char *receiver,
				    const struct db_progress *progress,
				    const db_debts *debts,
				    struct ctxprof_error *err);

/* Asked before each notice is made. */
typedef bool db_notice_filter(void *context, const struct db_notice_key *key);

/* Visit the rejects, names and tables that have come since `serial`. */
enum ctxprof_status db_snapshot_notices(struct db_snapshot *snapshot,
					uint32_t serial,
					db_notice_filter *wants,
					db_rollup_visitor *visit, void *context,
					struct ctxprof_error *err);

/* Make `unit` the link `id`, which follows `previous` unless that is zero. */
bool db_link_make(struct profile *unit, const struct db_info *sender,
		  const struct id *id, const struct id *previous);

/* A notice starts with one of these in 8 bytes; ctxraw(5) has the rest. */
enum db_notice_type {
	DB_NOTICE_LINK = 1,
	DB_NOTICE_REJECT,
	DB_NOTICE_NAMES,
};

struct db_notice {
	uint64_t type;
	struct id link, previous;
	struct db_reject
		reject; /* without its series; its texts are the unit's */
};

enum ctxprof_status db_notice_decode(struct db_notice *notice,
				     const struct profile *unit,
				     struct ctxprof_error *err);

/* Refuses a malformed notice; CTXPROF_NOT_FOUND if a link follows nothing. */
enum ctxprof_status db_notice_check(struct db_snapshot *snapshot,
				    const struct profile *unit,
				    struct ctxprof_error *err);

enum ctxprof_status db_txn_take_notice(struct db_txn *txn,
				       const struct profile *unit,
				       struct ctxprof_error *err);

#endif
