#include "store/db/locks.h"

#include "store/db/btree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* LMDB's lock file in version 1, on a system with locks on process ids. */
#define LOCK_FORMAT 0x10001
#define LINE _Alignas(64)

struct db_lock_table {
	uint32_t magic, format;
	pthread_mutex_t readers_mutex;
	_Atomic uint64_t commit;
	_Atomic unsigned slots_used;
	LINE pthread_mutex_t writer_mutex;
	struct reader_slot {
		LINE _Atomic uint64_t commit;
		_Atomic pid_t process; /* 0 if the slot is free */
	} slots[];
};

/* Enough for LMDB's default number of slots. */
#define LOCK_FILE_SIZE 8256

/* Of lock.mdb; LMDB locks those that have the number of a process. */
#define WRITER_BYTE (UINT64_C(1) << 32)

static int lock_byte(int fd, int command, short type, uint64_t byte)
{
	struct flock lock = { .l_type = type,
			      .l_start = (off_t)byte,
			      .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(fd, command, &lock)) ? errno : 0;
}

int db_pin(db_pins *pins, int fd, uint64_t commit)
{
	int code;

	if (!array_reserve(pins, 1))
		return ENOMEM;
	code = lock_byte(fd, F_OFD_SETLK, F_RDLCK, commit);
	if (!code)
		pins->items[pins->count++] = commit;
	return code;
}

void db_unpin(db_pins *pins, int fd, uint64_t commit)
{
	size_t holders = 0;

	for (size_t i = pins->count; i--;)
		if (pins->items[i] == commit && !holders++)
			pins->items[i] = pins->items[--pins->count];
	if (holders == 1)
		(void)lock_byte(fd, F_OFD_SETLK, F_UNLCK, commit);
}

/* Lowers `*commit` to the oldest that is pinned. */
static int find_oldest_pin(int fd, uint64_t *commit)
{
	while (*commit) {
		struct flock below = { .l_type = F_WRLCK,
				       .l_len = (off_t)*commit };

		if (fcntl(fd, F_OFD_GETLK, &below))
			return errno;
		if (below.l_type == F_UNLCK)
			break;
		*commit = (uint64_t)below.l_start;
	}
	return 0;
}

int db_open_beside(int directory, const char *name, int like)
{
	const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(directory, name, flags);
	struct stat model;
	mode_t writers;

	if (fd >= 0 || errno != ENOENT || fstat(like, &model))
		return fd;
	fd = openat(directory, name, flags | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		return errno == EEXIST ? openat(directory, name, flags) : -1;
	writers = model.st_mode & 0222;
	/* Any member may set the group, but only root the owner. */
	(void)!fchown(fd, (uid_t)-1, model.st_gid);
	(void)!fchown(fd, model.st_uid, (gid_t)-1);
	(void)fchmod(fd, 0600 | writers | writers << 1);
	return fd;
}

int db_lock_file_open(struct db_lock_file *lock, int directory, int like)
{
	struct stat info;
	int flags;

	lock->fd = db_open_beside(directory, "lock.mdb", like);
	if (lock->fd < 0 || fstat(lock->fd, &info))
		return errno;

	/*
	 * A write through the map that needs space is SIGBUS on a full disk. So
	 * the file must not be sparse, nor copied on write as by btrfs.
	 */
	if (!info.st_size && !ioctl(lock->fd, FS_IOC_GETFLAGS, &flags)) {
		flags |= FS_NOCOW_FL;
		(void)ioctl(lock->fd, FS_IOC_SETFLAGS, &flags);
	}
	if (MIN(info.st_size, info.st_blocks * S_BLKSIZE) >= LOCK_FILE_SIZE)
		return 0;
	return posix_fallocate(lock->fd, 0, LOCK_FILE_SIZE);
}

static size_t table_size(const struct db_lock_file *lock)
{
	return sizeof(*lock->table) + lock->slots * sizeof(struct reader_slot);
}

int db_lock_file_map(struct db_lock_file *lock, MDB_env *env)
{
	struct db_lock_table *table;

	mdb_env_get_maxreaders(env, &lock->slots);
	table = mmap(NULL, table_size(lock), PROT_READ | PROT_WRITE, MAP_SHARED,
		     lock->fd, 0);
	if (table == MAP_FAILED)
		return errno;
	lock->table = table;
	return table->magic == DB_LMDB_MAGIC && table->format == LOCK_FORMAT
		       ? 0
		       : MDB_VERSION_MISMATCH;
}

void db_lock_file_close(struct db_lock_file *lock)
{
	if (lock->table)
		munmap(lock->table, table_size(lock));
	if (lock->fd >= 0)
		close(lock->fd);
	*lock = (struct db_lock_file){ .fd = -1 };
}

uint64_t db_lock_file_commit(const struct db_lock_file *lock)
{
	return lock->table->commit;
}

/* LMDB's own tools, such as mdb_stat, take the slots from the first on. */
static struct reader_slot *our_slot(const struct db_lock_file *lock)
{
	return &lock->table->slots[lock->slots - 1];
}

int db_writer_lock(struct db_lock_file *lock)
{
	return lock_byte(lock->fd, F_OFD_SETLKW, F_WRLCK, WRITER_BYTE);
}

void db_writer_unlock(struct db_lock_file *lock)
{
	if (lock->table)
		our_slot(lock)->process = 0;
	(void)lock_byte(lock->fd, F_OFD_SETLK, F_UNLCK, WRITER_BYTE);
}

int db_writer_heed_pins(struct db_lock_file *lock, MDB_txn *txn,
			uint64_t *oldest)
{
	MDB_env *env = mdb_txn_env(txn);
	int fd, code;

	*oldest = mdb_txn_id(txn) - 1;
	lock->table->slots_used = lock->slots;
	code = mdb_reader_check(env, NULL) ?: mdb_env_get_fd(env, &fd);
	code = code ?: find_oldest_pin(fd, oldest);
	our_slot(lock)->commit = *oldest;
	our_slot(lock)->process = getpid();
	return code;
}
