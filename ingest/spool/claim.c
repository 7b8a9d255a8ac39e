/*
 * Whether a file is finished, and taking it if it is.
 *
 * Our runtime renames whole files into place, and locks its pools and live
 * files. Clang's writes in place, at exit or through a mapping, and only a read
 * lease shows that nobody has such a file open for writing. Even then a process
 * may be part of the way through open(), past the name. So the file is renamed,
 * which sends later processes to a new one, and looked at again a little later,
 * once open_barrier.c has seen the earlier ones leave. No program opens a file
 * of any other format again, so those need no second look.
 */
#include "base/cli/log.h"
#include "base/clock.h"
#include "base/file.h"
#include "ingest/spool/internal.h"
#include "runtime/raw/spool.h"
#include "store/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * An empty or temporary file of this age is removed. Its process has died, or
 * else it writes the file anew.
 */
#define DEAD_AGE HOUR

/* Where writers cannot be seen, a cut raw profile this young may be growing. */
#define COPY_AGE MINUTE

struct look {
	struct spool *spool;
	struct spool_entry *entry;
	int fd;
	uint64_t age;
};

int spool_open_entry(const struct spool_entry *entry, struct stat *info)
{
	const int fd = openat(spool_directory(entry), spool_name(entry),
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY |
				      O_CLOEXEC);
	int code;

	if (fd < 0) {
		if (errno == ELOOP || errno == ENXIO)
			errno = EISDIR;
		return -1;
	}
	if (fstat(fd, info))
		code = errno;
	else if (S_ISREG(info->st_mode))
		return fd;
	else
		code = EISDIR;
	close(fd);
	errno = code;
	return -1;
}

static enum spool_state look_failed(const struct look *look, const char *what)
{
	if (errno == ENOENT)
		return SPOOL_GONE;
	return spool_trouble(look->spool, look->entry, what, strerror(errno));
}

/* Claims the file, which gives it an id that survives a restart. */
static enum spool_state take(const struct look *look, enum spool_state next)
{
	struct spool_entry *entry = look->entry;
	struct spool_folder *folder = entry->folder;
	char name[ID_TEXT];

	if (*entry->claimed)
		return SPOOL_READY;
	id_new(&entry->claim.id);
	if (renameat(folder->fd, entry->name, folder->root->claimed,
		     id_format(name, &entry->claim.id)))
		return spool_trouble(look->spool, entry, "cannot claim",
				     strerror(errno));
	memcpy(entry->claimed, name, sizeof(name));
	folder->unsynced = folder->root->unsynced = true;
	return next;
}

/*
 * Takes a lease, which holds new writers back until the file is closed. Gives
 * SPOOL_READY or SPOOL_IN_USE, or SPOOL_TROUBLE and why writers cannot be seen.
 */
static enum spool_state find_writers(const struct look *look, const char **why)
{
	if (look->entry->folder->remote)
		*why = "other machines may write to this file system";
	else if (!fcntl(look->fd, F_SETLEASE, F_RDLCK))
		return SPOOL_READY;
	else if (errno == EAGAIN)
		return SPOOL_IN_USE;
	else if (errno == EACCES)
		*why = "it is another user's, and we lack CAP_LEASE";
	else
		*why = "this file system has no leases";
	return SPOOL_TROUBLE;
}

/*
 * The same for a file that may be mapped. A process opens, maps and closes it,
 * so only a lease and then a later search of /proc cannot both miss one.
 */
static enum spool_state find_any_writers(const struct look *look,
					 const char **why)
{
	enum spool_state state = find_writers(look, why);

	if (state != SPOOL_READY || !look->entry->folder->overlay)
		return state;
	*why = "on overlayfs only /proc shows writers, and we may not read all "
	       "of it";
	state = spool_find_mappings(look->spool, look->entry, look->fd);
	return state == SPOOL_READY && look->entry->state != SPOOL_QUIET
		       ? SPOOL_QUIET
		       : state;
}

static bool is_cut_short(const struct look *look)
{
	const uint64_t size = look->entry->claim.size;
	struct raw_outline outline = { .more = true };

	for (uint64_t at = 0; outline.more; at += outline.size) {
		uint8_t start[RAW_OUTLINE_SIZE];
		const ssize_t got =
			pread(look->fd, start, sizeof(start), (off_t)at);

		if (got < (ssize_t)sizeof(start))
			return got >= 0;
		if (!raw_outline(&outline, start, sizeof(start)))
			return false;
		if (outline.size > size - at)
			return true;
	}
	return false;
}

static enum spool_state examine_raw(const struct look *look,
				    const struct id *id)
{
	struct spool_entry *entry = look->entry;
	char text[ID_TEXT];
	const char *why;
	const enum spool_state state = find_writers(look, &why);

	if (state == SPOOL_IN_USE ||
	    (state == SPOOL_TROUBLE && look->age < COPY_AGE &&
	     is_cut_short(look)))
		return SPOOL_IN_USE;

	/* Any other name might be given to a new file before we remove it. */
	if (*entry->claimed || !id_is_set(id) ||
	    !strstr(entry->name, id_format(text, id)))
		return take(look, SPOOL_READY);
	entry->claim.id = *id;
	return SPOOL_READY;
}

static enum spool_state examine_locked(const struct look *look)
{
	const struct spool_entry *entry = look->entry;

	switch (raw_lock(look->fd, spool_directory(entry), spool_name(entry))) {
	case RAW_LOCKED:
		return take(look, SPOOL_READY);
	case RAW_FAILED:
		return look_failed(look, "cannot lock");
	default:
		return SPOOL_IN_USE;
	}
}

static enum spool_state remove_empty(const struct look *look)
{
	const struct spool_entry *entry = look->entry;

	if (unlinkat(spool_directory(entry), spool_name(entry), 0))
		return look_failed(look, "cannot remove");
	look->spool->counters.empty++;
	cli_log("%s: removed, as it stayed empty", entry->path);
	return SPOOL_GONE;
}

/* Whether clang's runtime may have written it, and so may open it again. */
static bool may_be_reopened(struct bytes start)
{
	return start.size < sizeof(uint64_t) || format_profraw.matches(start);
}

static enum spool_state examine_other(const struct look *look,
				      struct bytes start)
{
	const bool reopened = may_be_reopened(start);
	const uint64_t settle = look->spool->options.settle;
	struct spool_entry *entry = look->entry;
	enum spool_state state;
	struct stat info;
	const char *why;

	if (!entry->claim.size && look->age < DEAD_AGE && !*entry->claimed)
		return SPOOL_EMPTY;
	state = reopened ? find_any_writers(look, &why)
			 : find_writers(look, &why);
	if (state == SPOOL_QUIET)
		return state;
	if (state == SPOOL_IN_USE ||
	    (state == SPOOL_TROUBLE && look->age < settle))
		return SPOOL_IN_USE;
	if (*entry->claimed) {
		/* A writer may have left between our look and our lease. */
		if (fstat(look->fd, &info))
			return look_failed(look, "cannot read");
		return info.st_size ? SPOOL_READY : remove_empty(look);
	}
	if (state == SPOOL_TROUBLE && !settle)
		return spool_trouble(
			look->spool, entry,
			"cannot tell whether it is finished, so it "
			"stays unless --settle is given",
			why);
	return take(look, reopened ? SPOOL_RENAMED : SPOOL_READY);
}

/* Its profile was never published. The second look allows for a wrong clock. */
static enum spool_state examine_temporary(const struct look *look)
{
	const struct spool_entry *entry = look->entry;
	const char *why;

	if (look->age < DEAD_AGE || find_writers(look, &why) == SPOOL_IN_USE)
		return SPOOL_GONE;
	if (entry->state == SPOOL_FOUND)
		return SPOOL_QUIET;
	if (unlinkat(entry->folder->fd, entry->name, 0))
		return look_failed(look, "cannot remove");
	cli_log("%s: removed, as its process never finished it", entry->path);
	return SPOOL_GONE;
}

static enum spool_state examine_content(const struct look *look)
{
	uint8_t start[RAW_PEEK_SIZE];
	const ssize_t got = pread(look->fd, start, sizeof(start), 0);
	struct id id;

	if (got < 0)
		return look_failed(look, "cannot read");
	/* It is to be rejected, so that exports tell of the loss. */
	if (!got && strstr(look->entry->name, RAW_LOST_SUFFIX))
		return take(look, SPOOL_READY);
	switch (raw_peek(start, (size_t)got, id.bytes)) {
	case RAW_FORM_PROFILE:
		return examine_raw(look, &id);
	case RAW_FORM_OTHER:
		return examine_other(look,
				     (struct bytes){ start, (size_t)got });
	case RAW_FORM_LIVE:
		/* Those of 0.1.0 hold their lock by a mapping alone. */
		if (look->entry->folder->overlay &&
		    spool_find_mappings(look->spool, look->entry, look->fd) ==
			    SPOOL_IN_USE)
			return SPOOL_IN_USE;
		return examine_locked(look);
	default:
		return examine_locked(look);
	}
}

enum spool_state spool_examine(struct spool *spool, struct spool_entry *entry)
{
	struct stat info;
	const uint64_t now = clock_now();
	const bool temporary = spool_is_temporary(entry->name);
	struct look look = { spool, entry, spool_open_entry(entry, &info), 0 };
	enum spool_state state;

	if (look.fd < 0 && temporary)
		return SPOOL_GONE;
	if (look.fd < 0 && errno == EISDIR) {
		if (entry->state != SPOOL_IGNORED)
			cli_log("%s: left alone: not a regular file",
				entry->path);
		return SPOOL_IGNORED;
	}
	if (look.fd < 0)
		return look_failed(&look, "cannot open");
	entry->claim.size = (uint64_t)info.st_size;
	entry->claim.time = clock_ns_of(info.st_mtim);
	if (entry->claim.time > now)
		entry->claim.time = now;
	look.age = now - entry->claim.time;
	state = temporary ? examine_temporary(&look) : examine_content(&look);
	close(look.fd);
	return state;
}
