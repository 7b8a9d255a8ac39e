#include "store/db/epoch.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void db_epoch_begin(struct db_meta *meta)
{
	meta->epoch = id_random();
}

uint32_t db_epoch_of(const struct db_meta *meta, uint64_t expiry,
		     struct window window, uint32_t portion)
{
	const bool anew = window.start + window.length <= expiry;

	/* 0 is for the windows from before epochs. */
	return (uint32_t)hash_mix((uint64_t)meta->epoch << 32 | portion,
				  anew ? expiry : 0)
		       ?: 1;
}

void db_stamp_lock(struct db_stamp_lock *lock, const struct db *db)
{
	struct stat data;

	*lock = (struct db_stamp_lock){
		.fd = db_open_beside(db->directory, "stamp", db->file),
	};
	if (lock->fd < 0 || TEMP_FAILURE_RETRY(flock(lock->fd, LOCK_EX)) ||
	    fstat(db->file, &data))
		return;
	lock->valid = pread(lock->fd, &lock->stamp, sizeof(lock->stamp), 0) ==
			      sizeof(lock->stamp) &&
		      lock->stamp.inode == data.st_ino &&
		      lock->stamp.changed == clock_ns_of(data.st_ctim);
}

void db_stamp_check(struct db_stamp_lock *lock, struct db_meta *meta)
{
	lock->valid &= lock->stamp.revision == meta->revision &&
		       lock->stamp.boot == meta->clock.boot;
	if (!lock->valid)
		db_epoch_begin(meta);
}

void db_stamp_unlock(struct db_stamp_lock *lock, const struct db *db,
		     const struct db_meta *committed)
{
	struct stat data;

	if (lock->fd < 0)
		return;
	if (committed) {
		lock->stamp.revision = committed->revision;
		lock->stamp.boot = committed->clock.boot;
	}
	/* A transaction that was given up may have written pages too. */
	if ((committed || lock->valid) && !fstat(db->file, &data)) {
		lock->stamp.inode = data.st_ino;
		lock->stamp.changed = clock_ns_of(data.st_ctim);
		(void)!pwrite(lock->fd, &lock->stamp, sizeof(lock->stamp), 0);
	}
	(void)flock(lock->fd, LOCK_UN); /* a forked child may share it */
	close(lock->fd);
}
