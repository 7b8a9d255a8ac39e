/*
 * An epoch is a stretch of a store's history in which its windows only grow. So
 * of two roll-ups of what one epoch added to a window, one contains the other,
 * and another store can keep the larger. A new epoch begins after a deletion,
 * and whenever the store may have been copied or restored.
 *
 * A copy cannot be told from inside the data file. So each writer leaves a
 * stamp beside it, with what no copy keeps: that file's inode and time of
 * change, and the machine's boot. A stamp that is lost only costs another
 * epoch.
 */
#ifndef STORE_DB_EPOCH_H
#define STORE_DB_EPOCH_H

#include "store/db/env.h"

struct db_stamp {
	uint64_t inode, changed;
	uint64_t revision, boot;
};

/* A writer's hold on the stamp, from before its transaction until after it. */
struct db_stamp_lock {
	int fd;
	bool valid; /* the data file is as the last writer left it */
	struct db_stamp stamp;
};

void db_stamp_lock(struct db_stamp_lock *lock, const struct db *db);

/* Begin an epoch unless `meta`, whose clock has advanced, is the stamp's. */
void db_stamp_check(struct db_stamp_lock *lock, struct db_meta *meta);

/* `committed` is NULL if the transaction changed nothing. */
void db_stamp_unlock(struct db_stamp_lock *lock, const struct db *db,
		     const struct db_meta *committed);

void db_epoch_begin(struct db_meta *meta);

/*
 * The epoch under which counts are added to `window` now. A window that a late
 * profile starts anew behind the expiry has one of its own, and so has each
 * nonzero `portion`.
 */
uint32_t db_epoch_of(const struct db_meta *meta, uint64_t expiry,
		     struct window window, uint32_t portion);

#endif
