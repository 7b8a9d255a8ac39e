/*
 * Putting a file away once it is merged or rejected. None of this is synced: a
 * file that a crash brings back has the same id, and is known as a repeat.
 */
#include "base/clock.h"
#include "base/file.h"
#include "ingest/spool/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define REASON_SUFFIX ".reason"

/* A name that only this file has: its id, and the suffix that it came with. */
static const char *unique_name(char name[NAME_MAX + 1],
			       const struct spool_entry *entry)
{
	char id[ID_TEXT];

	(void)snprintf(name, NAME_MAX + 1, "%s%s",
		       id_format(id, &entry->claim.id),
		       strrchr(entry->name, '.') ?: ".profraw");
	return name;
}

static bool exists(int directory, const char *name)
{
	struct stat info;

	return !fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW);
}

static bool write_reason(int directory, const char *target,
			 const struct spool_entry *entry)
{
	char name[NAME_MAX + sizeof(REASON_SUFFIX)];
	bool written;
	int fd;

	(void)snprintf(name, sizeof(name), "%s" REASON_SUFFIX, target);
	(void)unlinkat(directory, name, 0); /* never write through a link */
	fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    0666);
	if (fd < 0)
		return false;
	written = dprintf(fd, "%s", entry->reason) > 0;
	return !close(fd) && written;
}

/*
 * Moves the file under its own name if it may and that is free, or else under
 * its id. Only two copies of one profile can have the same id.
 */
static bool move(const struct spool_entry *entry, int directory, bool keep_name)
{
	const int from = spool_directory(entry);
	char name[NAME_MAX + 1];

	if (keep_name && strchr(entry->name, '.') &&
	    strlen(entry->name) <= NAME_MAX - strlen(REASON_SUFFIX) &&
	    !exists(directory, entry->name)) {
		if (entry->reason &&
		    !write_reason(directory, entry->name, entry))
			return false;
		if (!renameat2(from, spool_name(entry), directory, entry->name,
			       RENAME_NOREPLACE))
			return true;
		if (errno != EEXIST && errno != EINVAL)
			return false;
	}
	unique_name(name, entry);
	return (!entry->reason || write_reason(directory, name, entry)) &&
	       !renameat(from, spool_name(entry), directory, name);
}

static bool reject(const struct spool_entry *entry)
{
	const int directory = spool_own_folder(entry->folder->root->top->fd,
					       SPOOL_REJECTED, 0777);
	bool moved;
	int code;

	if (directory < 0)
		return false;
	moved = move(entry, directory, true);
	code = errno;
	close(directory);
	errno = code;
	return moved;
}

/* A raw profile of ours has its id inside. */
static bool move_to_archive(const struct spool *spool,
			    const struct spool_entry *entry)
{
	const char *suffix = strrchr(entry->name, '.') ?: "";

	return move(entry, spool->archive,
		    !spool->options.remote || !strcmp(suffix, ".ctxraw"));
}

/* Under its id, so that doing it again after a crash leaves one copy. */
static enum ctxprof_status copy_to_archive(const struct spool *spool,
					   const struct spool_entry *entry,
					   struct ctxprof_error *err)
{
	char name[NAME_MAX + 1], path[PATH_MAX + NAME_MAX + 2];
	struct output_file output = { 0 };
	struct buffer bytes = { 0 };
	enum ctxprof_status status;
	struct stat info;
	const int fd = spool_open_entry(entry, &info);

	if (fd < 0)
		return fail_errno(err, "cannot open");
	(void)snprintf(path, sizeof(path), "%s/%s", spool->options.archive,
		       unique_name(name, entry));
	/* Never write through a link. */
	(void)unlinkat(spool->archive, name, 0);
	status = file_read(fd, &bytes, NULL, err);
	if (!status)
		status = output_open(&output, path, err);
	if (!status) {
		(void)fchmod(fileno(output.stream), info.st_mode & 0666);
		(void)fwrite(bytes.data, 1, bytes.size, output.stream);
		status = output_commit(&output, err);
	}
	output_release(&output);
	buffer_release(&bytes);
	close(fd);
	return status;
}

enum spool_state spool_put_away(struct spool *spool, struct spool_entry *entry)
{
	const char *what = "merged, but cannot be removed", *why = NULL;
	struct ctxprof_error err;
	bool done;
	int code;

	if (entry->reason) {
		what = "cannot be moved to " SPOOL_REJECTED "/";
		done = reject(entry);
	} else if (spool->archive >= 0 && move_to_archive(spool, entry)) {
		done = true;
	} else if (spool->archive >= 0 && errno != EXDEV) {
		what = "merged, but cannot be archived";
		done = false;
	} else if (spool->archive >= 0 && copy_to_archive(spool, entry, &err)) {
		what = "merged, but cannot be archived";
		why = err.message;
		done = false;
	} else {
		done = !unlinkat(spool_directory(entry), spool_name(entry), 0);
	}
	code = errno;
	if (done || (code == ENOENT &&
		     !exists(spool_directory(entry), spool_name(entry))))
		return SPOOL_GONE;
	spool_trouble(spool, entry, what, why ?: strerror(code));
	return SPOOL_FINISHED;
}

void spool_finish(struct spool *spool, struct spool_claim *claim,
		  const struct ctxprof_error *rejection)
{
	struct spool_entry *entry = (struct spool_entry *)claim;
	char time[TIME_TEXT];

	free(entry->reason);
	entry->reason = NULL;
	if (rejection &&
	    asprintf(&entry->reason,
		     "file: %s\ntime: %s\ncode: %s\nreason: %s\n", entry->path,
		     format_time(time, clock_now()),
		     status_name(rejection->status), rejection->message) < 0) {
		entry->reason = NULL;
		spool_set_state(entry,
				spool_trouble(spool, entry, "left for later",
					      strerror(ENOMEM)));
		return;
	}
	spool_set_state(entry, SPOOL_FINISHED);
	spool_step(spool, entry);
}
