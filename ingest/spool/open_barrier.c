/*
 * Seeing a process that has found a file by its name, but is still inside
 * open(). No lease shows it, and a busy machine may stall it there.
 *
 * It does hold the kernel's entry for that name. The entry follows a rename and
 * pins its directory, and inotify ends the watch on a removed directory only
 * when nothing pins it. So new claims are renamed into a directory, the
 * barrier, and linked back under fresh entries. Once the watch on the removed
 * barrier has ended, everybody who found one of them before its claim has let
 * go.
 *
 * A whole batch shares a barrier, since removing one can take milliseconds.
 */
#include "base/cli/log.h"
#include "ingest/spool/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* In .claimed/, where a crash of any release may have left it. */
#define BARRIER "lobby"

static int open_barrier(const struct spool_root *root)
{
	return openat(root->claimed, BARRIER,
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int is_visible(const struct dirent *file)
{
	return *file->d_name != '.';
}

/* Where links are not allowed, a rename must do, and nobody is waited for. */
static bool bring_back(const struct spool_root *root, int barrier,
		       const char *name)
{
	return !linkat(barrier, name, root->claimed, name, 0) ||
	       errno == EEXIST || !renameat(barrier, name, root->claimed, name);
}

bool spool_barrier_clear(const struct spool_root *root)
{
	const int barrier = open_barrier(root);
	struct dirent **files = NULL;
	bool cleared;
	int count;

	if (barrier < 0)
		return errno == ENOENT;
	count = scandirat(barrier, ".", &files, is_visible, NULL);
	cleared = count >= 0;
	for (int i = 0; cleared && i < count; i++)
		cleared = bring_back(root, barrier, files[i]->d_name);
	cleared = cleared && (!count || !fsync(root->claimed));
	for (int i = 0; i < count; i++) {
		cleared = cleared && (!unlinkat(barrier, files[i]->d_name, 0) ||
				      errno == ENOENT);
		free(files[i]);
	}
	free((void *)files);
	close(barrier);
	return cleared && !unlinkat(root->claimed, BARRIER, AT_REMOVEDIR);
}

static bool is_new_claim(const struct spool_entry *entry,
			 const struct spool_root *root)
{
	return entry->state == SPOOL_RENAMED && entry->folder->root == root &&
	       !entry->folder->remote;
}

/*
 * Takes the new claims among the first `count` of the batch through a barrier.
 * Gives the watch on it, or 0 if there is nothing to wait for.
 */
static int pass(struct spool *spool, const struct spool_root *root,
		size_t count)
{
	int barrier, watch = -1;
	char path[32];

	if (mkdirat(root->claimed, BARRIER, 0700))
		return 0;
	barrier = open_barrier(root);
	if (barrier >= 0) {
		(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", barrier);
		watch = inotify_add_watch(spool->barriers, path,
					  IN_DELETE_SELF);
		for (size_t i = 0; watch >= 0 && i < count; i++) {
			const struct spool_entry *entry =
				spool_batched(spool, i);

			if (is_new_claim(entry, root))
				(void)renameat(root->claimed, entry->claimed,
					       barrier, entry->claimed);
		}
		close(barrier);
	}
	if (spool_barrier_clear(root))
		return watch < 0 ? 0 : watch;
	cli_log("%s/" SPOOL_CLAIMED "/" BARRIER ": left for the next run: %s",
		root->top->path, strerror(errno));
	spool->counters.failures++;
	return 0;
}

static void release(struct spool_entry *entry)
{
	spool_set_state(entry, SPOOL_RENAMED);
	entry->delay = SPOOL_GRACE;
	entry->due = clock_uptime() + entry->delay;
}

/* Releases the entries whose watch has ended; says whether `newest` has. */
static bool read_ends(struct spool *spool, int newest)
{
	struct inotify_event event; /* none of these has a name */
	bool ended = false;

	while (read(spool->barriers, &event, sizeof(event)) > 0) {
		if (event.wd == newest) {
			ended = true;
			continue;
		}
		array_each(entry, &spool->queue)
			if ((*entry)->state == SPOOL_HELD &&
			    (*entry)->barrier == event.wd)
				release(*entry);
	}
	return ended;
}

void spool_barrier_poll(struct spool *spool)
{
	if (spool->barriers >= 0)
		read_ends(spool, 0);
}

/* On a file system where no watch ends, every file would wait in vain. */
static bool barrier_works(struct spool *spool, struct spool_root *root)
{
	int watch;

	if (spool->barriers < 0)
		spool->barriers = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (!root->has_barrier && spool->barriers >= 0 &&
	    (watch = pass(spool, root, 0))) {
		root->has_barrier = read_ends(spool, watch);
		(void)inotify_rm_watch(spool->barriers, watch);
	}
	return root->has_barrier;
}

void spool_barrier_pass(struct spool *spool, struct spool_root *root)
{
	const size_t count = spool->batch.count;
	size_t first = 0;
	int watch;

	while (first < count &&
	       !is_new_claim(spool_batched(spool, first), root))
		first++;
	if (first == count || !barrier_works(spool, root))
		return;
	watch = pass(spool, root, count);
	if (!watch || read_ends(spool, watch))
		return;
	cli_log("%s: waiting for a process that holds a claimed file",
		root->path);
	for (size_t i = first; i < count; i++) {
		struct spool_entry *entry = spool_batched(spool, i);

		if (is_new_claim(entry, root)) {
			spool_set_state(entry, SPOOL_HELD);
			entry->barrier = watch;
		}
	}
}
