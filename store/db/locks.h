/*
 * How the users of a store keep out of each other's way.
 *
 * LMDB's own table of readers needs a lock file that each of them can write,
 * and process ids that are unique. A read-only mount, another user and a second
 * container each break that. So a reader here pins its commit with a read lock
 * on the byte of data.mdb that has the commit's number, and the writer enters
 * the oldest pin in LMDB's table for as long as its transaction lasts. The
 * kernel drops the pins of a process that dies.
 */
#ifndef STORE_DB_LOCKS_H
#define STORE_DB_LOCKS_H

#include "base/array.h"

#include <lmdb.h>
#include <stdint.h>

/* Functions that give an int give 0, or a code of errno's or LMDB's. */

/* The pins of one descriptor of data.mdb, whose locks do not nest. */
typedef ARRAY(uint64_t) db_pins;

int db_pin(db_pins *pins, int fd, uint64_t commit);
void db_unpin(db_pins *pins, int fd, uint64_t commit);

/* lock.mdb. To close it before LMDB has would drop LMDB's locks on it. */
struct db_lock_file {
	int fd;
	struct db_lock_table *table; /* NULL until it is mapped */
	unsigned slots;
};

/* `like` is a descriptor of the file whose writers may write this one. */
int db_lock_file_open(struct db_lock_file *lock, int directory, int like);

/* Call once LMDB has opened it. */
int db_lock_file_map(struct db_lock_file *lock, MDB_env *env);
void db_lock_file_close(struct db_lock_file *lock);

/* The last commit that is known to be on disk. */
uint64_t db_lock_file_commit(const struct db_lock_file *lock);

/*
 * Wait to be the only writer. LMDB's mutex would not do: it knows its owner by
 * a thread id, so the death of a waiter with the same id would release it.
 */
int db_writer_lock(struct db_lock_file *lock);
void db_writer_unlock(struct db_lock_file *lock);

/*
 * Keep the write transaction that has just begun off the pinned pages, and give
 * the oldest commit that a reader has or may yet get.
 */
int db_writer_heed_pins(struct db_lock_file *lock, MDB_txn *txn,
			uint64_t *oldest);

/*
 * Open a file beside data.mdb, which is open as `like`, for its writers. A new
 * one gets that file's owner, so that root does not lock the owner out.
 */
int db_open_beside(int directory, const char *name, int like);

#endif
