/* Finding files: the directories of a spool, their scans and their events. */
#include "base/cli/log.h"
#include "base/clock.h"
#include "ingest/spool/internal.h"
#include "runtime/raw/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SCAN_INTERVAL (5 * SECOND)
#define SCAN_SHARE 10 /* scans take at most a tenth of the time */
#define MAX_DEPTH 64

/*
 * In .claimed/. NFS keeps the lock of a directory to one machine, so a remote
 * spool also has this file, which must be open for writing to be locked.
 */
#define LOCK_FILE "lock"

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define EVENTS \
	(IN_CLOSE_WRITE | IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF | IN_ONLYDIR)

/* One that cannot be told counts as remote. */
static uint32_t file_system_of(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) ? NFS_SUPER_MAGIC : (uint32_t)system.f_type;
}

static bool is_remote(uint32_t file_system)
{
	static const uint32_t types[] = {
		NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,  SMB2_SUPER_MAGIC,
		CEPH_SUPER_MAGIC, FUSE_SUPER_MAGIC,  V9FS_MAGIC,
		AFS_FS_MAGIC,	  OCFS2_SUPER_MAGIC,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
		if (file_system == types[i])
			return true;
	return false;
}

static bool is_folder(const struct spool_folder *folder,
		      const struct stat *info)
{
	return folder->inode == info->st_ino && folder->device == info->st_dev;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static struct spool_folder *find_folder(const struct spool *spool,
					const struct stat *info)
{
	array_each(folder, &spool->folders)
		if (is_folder(*folder, info))
			return *folder;
	return NULL;
}

static bool is_archive(const struct spool *spool, const struct stat *info)
{
	struct stat archive;

	return spool->archive >= 0 && !fstat(spool->archive, &archive) &&
	       same_file(&archive, info);
}

static bool is_excluded(const struct spool *spool, const struct stat *info)
{
	struct stat excluded;

	return spool->options.exclude &&
	       !stat(spool->options.exclude, &excluded) &&
	       same_file(&excluded, info);
}

/* Takes over `fd`, on failure too. The watch comes before the first scan. */
static struct spool_folder *add_folder(struct spool *spool,
				       struct spool_root *root, int fd,
				       const struct stat *info,
				       const char *path)
{
	const uint32_t file_system = file_system_of(fd);
	size_t length = strlen(path);
	struct spool_folder *folder = calloc(1, sizeof(*folder) + length + 1);

	if (!folder || !array_push(&spool->folders, folder)) {
		free(folder);
		close(fd);
		errno = ENOMEM;
		return NULL;
	}
	*folder = (struct spool_folder){ .root = root,
					 .fd = fd,
					 .watch = -1,
					 .device = info->st_dev,
					 .inode = info->st_ino,
					 .remote = is_remote(file_system),
					 .overlay = file_system ==
						    OVERLAYFS_SUPER_MAGIC };
	while (length && path[length - 1] == '/')
		length--;
	memcpy(folder->path, path, length);
	if (spool->inotify >= 0 && (folder->watch = inotify_add_watch(
					    spool->inotify, path, EVENTS)) < 0)
		cli_log("%s: only scans will find new files: inotify: %s", path,
			strerror(errno));
	return folder;
}

/* Closes the folders of `root` that the scan numbered `scan` did not reach. */
static void drop_folders(struct spool *spool, struct spool_root *root,
			 uint64_t scan)
{
	for (size_t i = spool->folders.count; i--;) {
		struct spool_folder *folder = spool->folders.items[i];

		if (folder->root != root || folder == root->top ||
		    folder->scan == scan)
			continue;
		spool->folders.items[i] =
			spool->folders.items[--spool->folders.count];
		if (root->top)
			spool_abandon(spool, folder);
		if (folder->watch >= 0)
			inotify_rm_watch(spool->inotify, folder->watch);
		close(folder->fd);
		free(folder);
	}
}

int spool_own_folder(int parent, const char *name, mode_t mode)
{
	char aside[NAME_MAX + 1], text[ID_TEXT];
	int fd = openat(parent, name, OPEN_FOLDER | O_NOFOLLOW);
	struct id id;

	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		id_new(&id);
		(void)snprintf(aside, sizeof(aside), "%s.%s", name,
			       id_format(text, &id));
		if (renameat(parent, name, parent, aside))
			return -1;
		cli_log("%s was no directory, and is now %s", name, aside);
	} else if (fd >= 0 || errno != ENOENT) {
		return fd;
	}
	if ((mkdirat(parent, name, mode) && errno != EEXIST) || fsync(parent))
		return -1;
	return openat(parent, name, OPEN_FOLDER | O_NOFOLLOW);
}

typedef bool visitor(struct spool *spool, struct spool_folder *folder,
		     const struct dirent *file, unsigned depth);

/* Calls `visit` for each file in `directory`. On false, errno says why. */
static bool list(struct spool *spool, struct spool_folder *folder,
		 int directory, visitor *visit, unsigned depth)
{
	const int fd = openat(directory, ".", OPEN_FOLDER);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *file;
	int code;

	if (!stream) {
		code = errno;
		if (fd >= 0)
			close(fd);
		errno = code;
		return false;
	}
	do
		errno = 0;
	while ((file = readdir(stream)) && visit(spool, folder, file, depth));
	code = file ? ENOMEM : errno;
	closedir(stream);
	errno = code;
	return !code;
}

static bool visit_claimed(struct spool *spool, struct spool_folder *top,
			  const struct dirent *file, unsigned depth)
{
	char text[ID_TEXT];
	struct id id;

	(void)depth;
	return !id_parse(span_of(file->d_name), &id) ||
	       strcmp(file->d_name, id_format(text, &id)) ||
	       spool_notice(spool, top, file->d_name, &id, false);
}

static int open_lock_file(int claimed, int flags)
{
	return openat(claimed, LOCK_FILE,
		      flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

static bool is_locked_out(int fd, int lock)
{
	return fd >= 0 && flock(fd, lock | LOCK_NB) && errno == EWOULDBLOCK;
}

static enum ctxprof_status take_claims(struct spool *spool,
				       struct spool_root *root,
				       struct ctxprof_error *err)
{
	const char *path = root->top->path;

	root->lock = -1;
	root->claimed = spool_own_folder(root->top->fd, SPOOL_CLAIMED, 0700);
	if (root->claimed < 0)
		return fail_errno(err, "%s/" SPOOL_CLAIMED, path);
	root->lock = open_lock_file(
		root->claimed, root->top->remote ? O_RDWR | O_CREAT : O_RDWR);
	if (root->lock < 0 && errno != ENOENT)
		return fail_errno(err, "%s/" SPOOL_CLAIMED "/" LOCK_FILE, path);
	if (is_locked_out(root->claimed, LOCK_EX) ||
	    is_locked_out(root->lock, LOCK_EX))
		return fail(err, CTXPROF_BUSY,
			    "%s: another ctxprof-ingest is taking the "
			    "files of this directory",
			    root->path);

	/* The last run may have died before it synced them. */
	root->unsynced = root->top->unsynced = true;
	root->has_barrier = false;
	if (!spool_barrier_clear(root) ||
	    !list(spool, root->top, root->claimed, visit_claimed, 0))
		return fail_errno(err, "%s/" SPOOL_CLAIMED, path);
	return CTXPROF_OK;
}

enum ctxprof_status spool_attach(struct spool *spool, struct spool_root *root,
				 struct ctxprof_error *err)
{
	const int fd = open(root->path, OPEN_FOLDER);
	enum ctxprof_status status;
	struct stat info;

	if (fd < 0) {
		error_set_errno(err, "%s", root->path);
		if (errno == ENOENT)
			err->status = CTXPROF_NOT_FOUND;
		return error_status(err);
	}
	if (fstat(fd, &info))
		status = fail_errno(err, "%s", root->path);
	else if (is_archive(spool, &info) || find_folder(spool, &info))
		status = fail(err, CTXPROF_USAGE,
			      "%s is named twice, or is the archive too",
			      root->path);
	else if (spool->options.names.count && is_excluded(spool, &info))
		status = fail(
			err, CTXPROF_USAGE,
			"%s is the store too, whose files --name might match",
			root->path);
	else
		status = CTXPROF_OK;
	if (status) {
		close(fd);
		return status;
	}
	root->top = add_folder(spool, root, fd, &info, root->path);
	if (!root->top)
		return fail_nomem(err);
	status = take_claims(spool, root, err);
	if (status)
		spool_detach(spool, root);
	else if (!spool->options.once)
		cli_log("watching %s", root->path);
	return status;
}

void spool_detach(struct spool *spool, struct spool_root *root)
{
	if (!root->top)
		return;
	drop_folders(spool, root, UINT64_MAX);
	spool_abandon(spool, root->top);
	root->top = NULL;
	drop_folders(spool, root, UINT64_MAX);
	if (root->claimed >= 0)
		close(root->claimed);
	if (root->lock >= 0)
		close(root->lock);
}

/* Whether a daemon, this one or another, has the directory as a root. */
static bool is_served(int directory)
{
	const int fd =
		openat(directory, SPOOL_CLAIMED, OPEN_FOLDER | O_NOFOLLOW);
	bool served;
	int lock;

	if (fd < 0)
		return errno == EACCES;
	lock = open_lock_file(fd, O_RDONLY);
	served = is_locked_out(fd, LOCK_SH) || is_locked_out(lock, LOCK_SH);
	if (lock >= 0)
		close(lock);
	close(fd);
	return served;
}

static void scan_folder(struct spool *spool, struct spool_folder *folder,
			unsigned depth);

/* Logs only in the first scan, since each later one meets the same trouble. */
static void cannot_enter(struct spool *spool, const char *path, const char *why)
{
	if (spool->counters.scans > 1)
		return;
	cli_log("%s: passed over: %s", path, why);
	spool->counters.failures++;
}

static void descend(struct spool *spool, struct spool_folder *parent,
		    const char *name, const char *path, unsigned depth)
{
	const int fd = openat(parent->fd, name, OPEN_FOLDER | O_NOFOLLOW);
	struct spool_folder *folder;
	struct stat info;

	if (fd < 0) {
		if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
			cannot_enter(spool, path, strerror(errno));
		return;
	}
	if (fstat(fd, &info) || is_archive(spool, &info) ||
	    is_excluded(spool, &info) || is_served(fd)) {
		close(fd);
		return;
	}
	if ((folder = find_folder(spool, &info)))
		close(fd);
	else if (!(folder = add_folder(spool, parent->root, fd, &info, path)))
		cannot_enter(spool, path, strerror(errno));
	if (folder && folder->root == parent->root &&
	    folder->scan != spool->counters.scans)
		scan_folder(spool, folder, depth);
}

static bool is_directory(const struct spool_folder *folder,
			 const struct dirent *file)
{
	struct stat info;

	if (file->d_type != DT_UNKNOWN)
		return file->d_type == DT_DIR;
	return !fstatat(folder->fd, file->d_name, &info, AT_SYMLINK_NOFOLLOW) &&
	       S_ISDIR(info.st_mode);
}

static bool is_entered(const struct spool *spool, const char *name)
{
	return spool->options.recursive ||
	       !fnmatch(RAW_USER_FOLDER "[0-9]*", name, 0);
}

static bool visit_file(struct spool *spool, struct spool_folder *folder,
		       const struct dirent *file, unsigned depth)
{
	const char *name = file->d_name;
	struct stat info;
	char *path;

	if (!is_directory(folder, file)) {
		if (spool_takes_name(spool, name) || spool_is_temporary(name))
			return spool_notice(spool, folder, name, NULL, false);
		spool_pass_over(&folder->root->other_files, name);
		return true;
	}
	if (!strcmp(name, ".") || !strcmp(name, "..") ||
	    !strcmp(name, SPOOL_CLAIMED) ||
	    (!strcmp(name, SPOOL_REJECTED) &&
	     !faccessat(folder->fd, SPOOL_CLAIMED, F_OK, 0)))
		return true;
	if (!is_entered(spool, name)) {
		if (!fstatat(folder->fd, name, &info, AT_SYMLINK_NOFOLLOW) &&
		    !is_archive(spool, &info) && !is_excluded(spool, &info))
			spool_pass_over(&folder->root->other_folders, name);
		return true;
	}
	if (asprintf(&path, "%s/%s", folder->path, name) < 0)
		return false;
	if (depth < MAX_DEPTH)
		descend(spool, folder, name, path, depth + 1);
	else
		cannot_enter(spool, path, "it lies too deep");
	free(path);
	return true;
}

static void scan_folder(struct spool *spool, struct spool_folder *folder,
			unsigned depth)
{
	folder->scan = spool->counters.scans;
	if (!list(spool, folder, folder->fd, visit_file, depth) &&
	    errno != ENOENT) {
		cli_log("%s: cannot scan: %s", folder->path, strerror(errno));
		spool->counters.failures++;
	}
}

/* Follows a root that was removed and made anew, as cleaning scripts do. */
static void reattach(struct spool *spool, struct spool_root *root)
{
	struct ctxprof_error err;
	struct stat named, claimed;

	if (root->top && !stat(root->path, &named) &&
	    is_folder(root->top, &named) && !fstat(root->claimed, &claimed) &&
	    !fstatat(root->top->fd, SPOOL_CLAIMED, &named,
		     AT_SYMLINK_NOFOLLOW) &&
	    same_file(&named, &claimed))
		return;
	spool_detach(spool, root);
	if (spool_attach(spool, root, &err) && !root->told)
		cli_log("cannot watch for now: %s", err.message);
	root->told = !root->top;
}

void spool_scan(struct spool *spool)
{
	const uint64_t start = clock_uptime();

	spool->counters.scans++;
	for (size_t i = 0; i < spool->options.directory_count; i++) {
		struct spool_root *root = &spool->roots[i];

		reattach(spool, root);
		if (!root->top)
			continue;
		scan_folder(spool, root->top, 0);
		spool_tell_passed(root);
		drop_folders(spool, root, spool->counters.scans);
	}
	spool->scan_pause = start + SCAN_SHARE * (clock_uptime() - start);
	spool->scan_at = spool->options.once
				 ? UINT64_MAX
				 : spool->scan_pause + SCAN_INTERVAL;
}

static void scan_by(struct spool *spool, uint64_t time)
{
	if (time < spool->scan_at)
		spool->scan_at = time;
}

static void handle_event(struct spool *spool, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW) {
		spool->counters.overflows++;
		cli_log("the event queue overflowed; scanning instead");
		scan_by(spool, 0);
	} else if (event->mask & IN_MOVE_SELF) {
		scan_by(spool, 0); /* it may have left the spool */
	} else if (event->mask & IN_ISDIR) {
		if (is_entered(spool, event->name))
			scan_by(spool, spool->scan_pause);
	} else if (event->len && spool_takes_name(spool, event->name)) {
		array_each(folder, &spool->folders)
			if ((*folder)->watch == event->wd &&
			    !spool_notice(spool, *folder, event->name, NULL,
					  true))
				scan_by(spool, spool->scan_pause);
	}
}

/* Reads a bounded number, so that a flood of events cannot hold up merging. */
void spool_read_events(struct spool *spool)
{
	_Alignas(struct inotify_event) char events[64 << 10];
	ssize_t size;

	for (int round = 0;
	     spool->inotify >= 0 && round < 64 &&
	     (size = read(spool->inotify, events, sizeof(events))) > 0;
	     round++)
		for (const char *at = events; at < events + size;) {
			const struct inotify_event *event = (const void *)at;

			handle_event(spool, event);
			at += sizeof(*event) + event->len;
		}
}
