/* The queue of files that have been found, and the batches drawn from it. */
#include "base/cli/log.h"
#include "base/cli/print.h"
#include "base/cli/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "ingest/content/content.h"
#include "ingest/spool/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A batch is one commit, and as much as a stop has to wait for. */
#define BATCH_FILES 16384
#define BATCH_BYTES (UINT64_C(1) << 30)

static int compare_entries(const void *left, const void *right)
{
	const struct spool_entry *a = left, *b = right;

	return COMPARE(a->folder->fd, b->folder->fd)
		       ?: strcmp(a->name, b->name);
}

static struct spool_entry *new_entry(struct spool_folder *folder,
				     const char *name, const struct id *id)
{
	const char *between = id ? "/" SPOOL_CLAIMED "/" : "/";
	struct spool_entry *entry =
		calloc(1, sizeof(*entry) + strlen(folder->path) +
				  strlen(between) + strlen(name) + 1);
	char *end;

	if (!entry)
		return NULL;
	end = stpcpy(stpcpy(entry->path, folder->path), between);
	stpcpy(end, name);
	entry->name = end;
	entry->claim.path = entry->path;
	entry->folder = folder;
	if (id) {
		entry->claim.id = *id;
		id_format(entry->claimed, id);
		if (clock_now() - id_time(id) < SPOOL_GRACE)
			entry->due = clock_uptime() + SPOOL_GRACE;
	}
	return entry;
}

static void unindex(struct spool *spool, struct spool_entry *entry)
{
	if (entry->indexed)
		tdelete(entry, &spool->names, compare_entries);
	entry->indexed = false;
}

bool spool_notice(struct spool *spool, struct spool_folder *folder,
		  const char *name, const struct id *id, bool changed)
{
	struct spool_entry *entry = new_entry(folder, name, id),
			   **found = &entry;

	if (!entry || !array_reserve(&spool->queue, 1) ||
	    (!id && !(found = (struct spool_entry **)tsearch(
			      entry, &spool->names, compare_entries)))) {
		free(entry);
		return false;
	}
	if (*found == entry) {
		entry->indexed = !id;
		spool->queue.items[spool->queue.count++] = entry;
		return true;
	}
	free(entry);
	if (changed)
		spool_wake(*found);
	return true;
}

/*
 * Frees the SPOOL_GONE among the first `reach` entries, and returns when the
 * next is due. Leaving the rest alone keeps small batches cheap under a long
 * backlog.
 */
static uint64_t sweep(struct spool *spool)
{
	const size_t rest = spool->queue.count - spool->reach;
	struct spool_entry **queue = spool->queue.items;
	uint64_t due = rest ? 0 : UINT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < spool->reach; i++) {
		struct spool_entry *entry = queue[i];

		if (entry->state == SPOOL_GONE || *entry->claimed)
			unindex(spool, entry);
		if (entry->state == SPOOL_GONE) {
			free(entry->reason);
			free(entry);
			continue;
		}
		queue[kept++] = entry;
		due = entry->due < due ? entry->due : due;
	}
	if (kept < spool->reach)
		memmove((void *)(queue + kept), (void *)(queue + spool->reach),
			rest * sizeof(*queue));
	spool->reach = kept;
	spool->queue.count = kept + rest;
	return due;
}

void spool_abandon(struct spool *spool, const struct spool_folder *folder)
{
	struct spool_folder *top = folder->root->top;

	array_each(each, &spool->queue) {
		if ((*each)->folder != folder)
			continue;
		if (*(*each)->claimed && folder != top) {
			unindex(spool, *each);
			(*each)->folder = top;
		} else {
			spool_set_state(*each, SPOOL_GONE);
		}
	}
	spool->reach = spool->queue.count;
	sweep(spool);
}

static void step_one(void *context, unsigned thread, size_t index)
{
	(void)thread;
	spool_step(context, spool_batched(context, index));
}

static bool sync_directory(int fd, atomic_bool *unsynced)
{
	if (*unsynced && !fsync(fd))
		*unsynced = false;
	return !*unsynced;
}

/* Were a claim undone by a crash, its file would get a second id. */
static void sync_claim(struct spool *spool, struct spool_entry *entry)
{
	struct spool_folder *folder = entry->folder;

	if (!sync_directory(folder->root->claimed, &folder->root->unsynced) ||
	    !sync_directory(folder->fd, &folder->unsynced))
		spool_set_state(entry, spool_trouble(spool, entry,
						     "cannot sync its claim",
						     strerror(errno)));
}

/* Examines the entries that are due, and keeps the ready ones as the batch. */
static size_t gather(struct spool *spool)
{
	const size_t most = spool->options.batch_size ?: BATCH_FILES;
	uint64_t now = clock_uptime(), bytes = 0;
	size_t ready = 0;

	spool->reach = 0;
	while (spool->reach < spool->queue.count && spool->batch.count < most) {
		struct spool_entry *entry = spool->queue.items[spool->reach++];

		if (entry->due <= now &&
		    !array_push(&spool->batch, &entry->claim))
			break;
	}
	parallel_run(spool->batch.count > 256 ? parallel_processors() : 1,
		     spool->batch.count, step_one, spool);
	for (size_t i = 0; i < spool->options.directory_count; i++)
		spool_barrier_pass(spool, &spool->roots[i]);
	now = clock_uptime();
	for (size_t i = 0; i < spool->batch.count; i++) {
		struct spool_entry *entry = spool_batched(spool, i);

		if (entry->state == SPOOL_READY && *entry->claimed)
			sync_claim(spool, entry);
		if (entry->state != SPOOL_READY) {
			spool_postpone(spool, entry, now);
		} else if (bytes < BATCH_BYTES) {
			bytes += entry->claim.size;
			spool->batch.items[ready++] = &entry->claim;
		}
	}
	spool->batch.count = ready;
	return ready;
}

static void end_batch(struct spool *spool)
{
	const uint64_t now = clock_uptime();

	for (size_t i = 0; i < spool->batch.count; i++)
		spool_postpone(spool, spool_batched(spool, i), now);
	spool->batch.count = 0;
	sweep(spool);
}

static enum ctxprof_status wait_until(const struct spool *spool, uint64_t time,
				      struct ctxprof_error *err)
{
	struct pollfd events[] = {
		{ .fd = stop_descriptor(), .events = POLLIN },
		{ .fd = spool->inotify, .events = POLLIN },
		{ .fd = spool->barriers, .events = POLLIN },
	};
	const uint64_t now = clock_uptime();

	if (time > now &&
	    poll(events, ARRAY_LENGTH(events), poll_timeout(time - now)) < 0 &&
	    errno != EINTR)
		return fail_errno(err, "cannot wait for files");
	return CTXPROF_OK;
}

enum ctxprof_status spool_next(struct spool *spool, struct spool_batch *batch,
			       uint64_t deadline, struct ctxprof_error *err)
{
	*batch = (struct spool_batch){ 0 };
	deadline = deadline ?: UINT64_MAX;
	end_batch(spool);
	while (!stop_requested()) {
		uint64_t wake;

		spool_read_events(spool);
		spool_barrier_poll(spool);
		if (clock_uptime() >= spool->scan_at)
			spool_scan(spool);
		batch->count = gather(spool);
		wake = sweep(spool);
		spool->counters.waiting = spool->queue.count - batch->count;
		batch->claims = spool->batch.items;
		if (batch->count || clock_uptime() >= deadline)
			return CTXPROF_OK;
		if (spool->options.once && !spool->queue.count)
			break;
		wake = spool->scan_at < wake ? spool->scan_at : wake;
		TRY(wait_until(spool, deadline < wake ? deadline : wake, err));
	}
	if (spool->left_empty)
		cli_log("left %zu empty file%s: a process fills its file "
			"when it exits",
			spool->left_empty, cli_plural(spool->left_empty));
	spool->left_empty = 0;
	batch->last = true;
	return CTXPROF_OK;
}

enum ctxprof_status spool_load(struct spool *spool, struct spool_claim *claim,
			       struct buffer *into, struct open_file *rollup,
			       struct ctxprof_error *err)
{
	struct spool_entry *entry = (struct spool_entry *)claim;
	enum ctxprof_status status;
	struct stat info;
	const int fd = spool_open_entry(entry, &info);

	if (fd < 0) {
		status = fail_errno(err, "cannot open");
	} else {
		status = ingest_content_read(fd, into, rollup, err);
		claim->file = file_identify(fd);
		close(fd);
	}
	if (status && !status_rejects(status))
		spool_set_state(entry,
				spool_trouble(spool, entry, "left for later",
					      err->message));
	return status;
}

static enum ctxprof_status open_archive(struct spool *spool,
					struct ctxprof_error *err)
{
	const char *path = spool->options.archive;

	if (!mkdir(path, 0777))
		TRY(file_sync_parent(path, err));
	else if (errno != EEXIST)
		return fail_errno(err, "cannot create %s", path);
	spool->archive = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->archive < 0)
		return fail_errno(err, "%s", path);
	return CTXPROF_OK;
}

static enum ctxprof_status start(struct spool *spool, struct ctxprof_error *err)
{
	const struct spool_options *options = &spool->options;

	spool->roots = calloc(options->directory_count, sizeof(*spool->roots));
	if (!spool->roots)
		return fail_nomem(err);
	(void)signal(SIGIO, SIG_IGN); /* sent when a writer meets our lease */
	if (!options->once &&
	    (spool->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		cli_log("only scans will find new files: inotify: %s",
			strerror(errno));
	for (size_t i = 0; !options->once && i < options->directory_count; i++)
		if (mkdir(options->directories[i], 0777) && errno != EEXIST)
			return fail_errno(err, "cannot create %s",
					  options->directories[i]);
	if (options->archive)
		TRY(open_archive(spool, err));
	for (size_t i = 0; i < options->directory_count; i++) {
		spool->roots[i].path = options->directories[i];
		TRY(spool_attach(spool, &spool->roots[i], err));
	}
	return CTXPROF_OK;
}

enum ctxprof_status spool_open(struct spool **out,
			       const struct spool_options *options,
			       struct ctxprof_error *err)
{
	struct spool *spool = calloc(1, sizeof(*spool));
	enum ctxprof_status status;

	if (!spool)
		return fail_nomem(err);
	spool->options = *options;
	spool->mappings.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	spool->inotify = spool->barriers = spool->archive = -1;
	status = start(spool, err);
	if (status)
		spool_close(spool);
	else
		*out = spool;
	return status;
}

void spool_close(struct spool *spool)
{
	if (!spool)
		return;
	for (size_t i = 0; spool->roots && i < spool->options.directory_count;
	     i++)
		spool_detach(spool, &spool->roots[i]);
	if (spool->inotify >= 0)
		close(spool->inotify);
	if (spool->barriers >= 0)
		close(spool->barriers);
	if (spool->archive >= 0)
		close(spool->archive);
	free((void *)spool->batch.items);
	free((void *)spool->queue.items);
	free((void *)spool->folders.items);
	free(spool->mappings.list.items);
	free(spool->roots);
	free(spool);
}

const struct spool_counters *spool_counters(const struct spool *spool)
{
	return &spool->counters;
}
