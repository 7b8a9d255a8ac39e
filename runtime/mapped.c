#include "runtime/mapped.h"
#include "runtime/raw/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/mman.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runtime/arena.h"
#include "runtime/identity.h"
#include "runtime/os.h"

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(struct raw_live_owner) &&
		       offsetof(pthread_mutex_t, __data.__lock) == 0,
	       "an owner is a mutex, which starts with its futex");

static pthread_mutex_t *owner_mutex(struct raw_live_owners *owners, size_t i)
{
	return (pthread_mutex_t *)&owners->owners[i];
}

static struct raw_live_owners *owners_of(struct raw_live_header *header)
{
	return (struct raw_live_owners *)((char *)header + RAW_LIVE_OWNERS_AT);
}

static void prepare_owners(struct raw_live_owners *owners, int fd)
{
	pthread_mutexattr_t robust;
	struct stat status;

	if (fstat(fd, &status) || !raw_read_boot_id(owners->boot_id))
		return;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	for (size_t i = 0; i < RAW_LIVE_OWNERS; i++)
		pthread_mutex_init(owner_mutex(owners, i), &robust);
	owners->inode = status.st_ino;
}

static void become_owner(struct raw_live_owners *owners)
{
	for (size_t i = 0; owners->inode && i < RAW_LIVE_OWNERS; i++) {
		const int error = pthread_mutex_trylock(owner_mutex(owners, i));

		if (!error || error == EOWNERDEAD)
			return;
	}
}

void rt_mapped_join(const struct rt_mapped *file)
{
	become_owner(owners_of(file->header));
}

/* With this, btrfs writes in place. It heeds it only in an empty file. */
static void forbid_copy_on_write(int fd)
{
	int flags;

	if (!ioctl(fd, FS_IOC_GETFLAGS, &flags)) {
		flags |= FS_NOCOW_FL;
		ioctl(fd, FS_IOC_SETFLAGS, &flags);
	}
}

static int prepare(struct rt_mapped *file, int fd, enum raw_live_kind kind,
		   const struct id *id)
{
	const struct rt_names *names = file->names;
	const size_t page = getauxval(AT_PAGESZ);
	struct raw_live_header first = { .version = RAW_VERSION, .kind = kind };
	struct raw_live_header *header;
	struct statfs system;
	int error;

	if (flock(fd, LOCK_EX | LOCK_NB) || fstatfs(fd, &system))
		return -errno;
	if (system.f_type == BTRFS_SUPER_MAGIC ||
	    system.f_type == OVERLAYFS_SUPER_MAGIC)
		forbid_copy_on_write(fd);

	/* Unlike a store to the mapping, a write says that the disk is full. */
	memcpy(first.magic, RAW_LIVE_MAGIC, sizeof(first.magic));
	memcpy(first.id, id, sizeof(first.id));
	error = rt_reserve(fd, 0, page)
			?: rt_write_all(fd, &first, sizeof(first));
	if (error)
		return error;
	header = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (header == MAP_FAILED)
		return -errno;
	if (renameat(names->at, names->temporary, names->at, names->unique)) {
		error = -errno;
		munmap(header, page);
		return error;
	}
	file->header = header;
	rt_keep(&file->kept, fd);
	if (system.f_type == OVERLAYFS_SUPER_MAGIC) {
		prepare_owners(owners_of(header), fd);
		rt_mapped_join(file);
	}
	return 0;
}

int rt_mapped_create(struct rt_mapped *file, enum raw_live_kind kind)
{
	struct rt_names *names = file->names;
	struct id id;
	int fd, error;

	rt_new_id(&id);
	fd = rt_names_choose(names, &id) ?: rt_names_create_temporary(names);
	if (fd < 0)
		return fd;
	error = prepare(file, fd, kind, &id);
	close(fd);
	if (error)
		unlinkat(names->at, names->temporary, 0);
	return error;
}

/*
 * Daemons close every descriptor, and may have reused ours; others give up the
 * right to open the file again. One of the two ways usually works.
 */
static int borrow_fd(const struct rt_mapped *file)
{
	struct rt_kept again = file->kept;

	if (rt_kept_fd(&file->kept) >= 0)
		return file->kept.fd;
	again.fd = openat(file->names->at, file->names->unique,
			  O_RDWR | O_CLOEXEC);
	if (again.fd < 0)
		return -errno;
	if (rt_kept_fd(&again) >= 0)
		return again.fd;
	close(again.fd);
	return -ESTALE;
}

static void return_fd(const struct rt_mapped *file, int fd)
{
	if (fd >= 0 && fd != file->kept.fd)
		close(fd);
}

int rt_mapped_reserve(const struct rt_mapped *file, uint64_t offset,
		      size_t size)
{
	const int fd = borrow_fd(file);
	const int error = fd < 0 ? fd : rt_reserve(fd, offset, size);

	return_fd(file, fd);
	return error;
}

int rt_mapped_write(const struct rt_mapped *file, const void *bytes,
		    uint64_t offset, size_t size)
{
	const int fd = borrow_fd(file);
	int error = fd < 0 ? fd : 0;

	if (!error)
		error = lseek(fd, (off_t)offset, SEEK_SET) < 0
				? -errno
				: rt_write_all(fd, bytes, size);
	return_fd(file, fd);
	return error;
}

int rt_mapped_map(const struct rt_mapped *file, void **address, uint64_t offset,
		  size_t size)
{
	const int fd = borrow_fd(file);
	int error = fd < 0 ? fd : rt_reserve(fd, offset, size);

	if (!error) {
		void *mapped = mmap(*address, size, PROT_READ | PROT_WRITE,
				    MAP_SHARED | (*address ? MAP_FIXED : 0), fd,
				    (off_t)offset);

		if (mapped == MAP_FAILED)
			error = -errno;
		else
			*address = mapped;
	}
	return_fd(file, fd);
	return error;
}

void rt_mapped_unlink(const struct rt_mapped *file)
{
	if (rt_may(RT_FILES))
		unlinkat(file->names->at, file->names->unique, 0);
}

/* Where even a read would raise SIGBUS, the file has a hole. */
static bool replace_page(void *start, size_t size)
{
	void *copy = rt_map(NULL, size);

	if (!copy)
		return false;
	if (!madvise(start, size, MADV_POPULATE_READ) || errno != EFAULT)
		memcpy(copy, start, size);
	return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
	       start;
}

struct rescued_page {
	struct rescued_page *next;
	void *start;
	pid_t process;
};

/*
 * No thread can write to the page, so the copy misses nothing. But several may
 * have tried, and only the first must copy it.
 */
bool rt_mapped_rescue(void *address)
{
	static struct rescued_page *rescued;
	static pid_t rescuer;
	const size_t size = getauxval(AT_PAGESZ);
	void *start = (void *)((uintptr_t)address / size * size);
	struct rescued_page *page;

	/* A parent's id, which a fork may leave here, holds nothing back. */
	while (exchange(&rescuer, rt_process_id()) == rt_process_id())
		;
	for (page = rescued; page && (page->start != start ||
				      page->process != rt_process_id());)
		page = page->next;
	if (!page && replace_page(start, size) &&
	    (page = rt_allocate(sizeof(*page)))) {
		*page = (struct rescued_page){ rescued, start,
					       rt_process_id() };
		rescued = page;
	}
	store_release(&rescuer, 0);
	return page;
}
