/*
 * Preloaded, it makes every file system look like NFS seen from a machine of
 * its own: the lock of a directory excludes nobody else, and that of a file
 * needs a descriptor that is open for reading if shared, or else for writing.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int fstatfs(int fildes, struct statfs *buf)
{
	const int failed = (int)syscall(SYS_fstatfs, fildes, buf);

	buf->f_type = NFS_SUPER_MAGIC;
	return failed;
}

int flock(int fd, int operation)
{
	const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
	struct stat info;

	if (!fstat(fd, &info) && S_ISDIR(info.st_mode))
		return 0;
	if ((operation & LOCK_EX && mode == O_RDONLY) ||
	    (operation & LOCK_SH && mode == O_WRONLY)) {
		errno = EBADF;
		return -1;
	}
	return (int)syscall(SYS_flock, fd, operation);
}
