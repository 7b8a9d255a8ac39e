/*
 * Seeing a process that has found a file by its name, but is still inside
 * open(). No lease shows it, and a busy machine may stall it there.
 *
 * It does hold the kernel's entry for that name. The entry follows a rename and
 * pins its directory, and inotify ends the watch on a removed directory only
 * when nothing pins it. So new claims are renamed into a directory, the lobby,
 * and linked back under fresh entries. Once the watch on the removed lobby has
 * ended, everybody who found one of them before its claim has let go.
 *
 * A whole batch shares a lobby, since removing one can take milliseconds.
 */
#include "base/cli/log.h"
#include "base/clock.h"
#include "ingest/spool/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LOBBY "lobby" /* in .claimed/ */

/* A mere reader pins the lobby too, and must not hold it up for good. */
#define DEFAULT_HOLD MINUTE

static int open_lobby(const struct spool_root *root)
{
	return openat(root->claimed, LOBBY,
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int is_visible(const struct dirent *file)
{
	return *file->d_name != '.';
}

/* Where links are not allowed the old entry comes back, and pins nothing. */
static bool bring_back(const struct spool_root *root, int lobby,
		       const char *name)
{
	return !linkat(lobby, name, root->claimed, name, 0) ||
	       errno == EEXIST || !renameat(lobby, name, root->claimed, name);
}

bool spool_clear_lobby(const struct spool_root *root)
{
	const int lobby = open_lobby(root);
	struct dirent **files = NULL;
	bool cleared;
	int count;

	if (lobby < 0)
		return errno == ENOENT;
	count = scandirat(lobby, ".", &files, is_visible, NULL);
	cleared = count >= 0;
	for (int i = 0; cleared && i < count; i++)
		cleared = bring_back(root, lobby, files[i]->d_name);
	cleared = cleared && (!count || !fsync(root->claimed));
	for (int i = 0; i < count; i++) {
		cleared = cleared && (!unlinkat(lobby, files[i]->d_name, 0) ||
				      errno == ENOENT);
		free(files[i]);
	}
	free((void *)files);
	close(lobby);
	return cleared && !unlinkat(root->claimed, LOBBY, AT_REMOVEDIR);
}

static bool is_new_claim(const struct spool_entry *entry,
			 const struct spool_root *root)
{
	return entry->state == SPOOL_MOVED && !entry->lobby &&
	       entry->folder->root == root && !entry->folder->remote;
}

/*
 * Takes the new claims among the first `count` of the batch through a lobby.
 * Gives the watch on it, or 0 if there is nothing to wait for.
 */
static int pass(struct spool *spool, const struct spool_root *root,
		size_t count)
{
	int lobby, watch = -1;
	char path[32];

	if (mkdirat(root->claimed, LOBBY, 0700))
		return 0;
	lobby = open_lobby(root);
	if (lobby >= 0) {
		(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", lobby);
		watch = inotify_add_watch(spool->lobbies, path, IN_DELETE_SELF);
		for (size_t i = 0; watch >= 0 && i < count; i++) {
			const struct spool_entry *entry =
				spool_batched(spool, i);

			if (is_new_claim(entry, root))
				(void)renameat(root->claimed, entry->claimed,
					       lobby, entry->claimed);
		}
		close(lobby);
	}
	if (spool_clear_lobby(root))
		return watch < 0 ? 0 : watch;
	cli_log("%s/" SPOOL_CLAIMED "/" LOBBY ": left for the next run: %s",
		root->top->path, strerror(errno));
	spool->counters.failures++;
	return 0;
}

/* Clears the `lobby` of entries that are let go; says whether `newest` is. */
static bool read_ends(struct spool *spool, int newest)
{
	struct inotify_event event; /* none of these has a name */
	bool ended = false;

	while (read(spool->lobbies, &event, sizeof(event)) > 0) {
		if (event.wd == newest) {
			ended = true;
			continue;
		}
		array_each(entry, &spool->queue)
			if ((*entry)->lobby == event.wd)
				(*entry)->lobby = 0;
	}
	return ended;
}

void spool_read_lobbies(struct spool *spool)
{
	if (spool->lobbies >= 0)
		read_ends(spool, 0);
}

/* On a file system where no watch ends, every file would wait in vain. */
static bool lobbies_work(struct spool *spool, struct spool_root *root)
{
	int watch;

	if (spool->lobbies < 0)
		spool->lobbies = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (!root->lobbies_work && spool->lobbies >= 0 &&
	    (watch = pass(spool, root, 0))) {
		root->lobbies_work = read_ends(spool, watch);
		(void)inotify_rm_watch(spool->lobbies, watch);
	}
	return root->lobbies_work;
}

void spool_pass_lobby(struct spool *spool, struct spool_root *root)
{
	const size_t count = spool->batch.count;
	size_t first = 0;
	uint64_t until;
	int watch;

	while (first < count &&
	       !is_new_claim(spool_batched(spool, first), root))
		first++;
	if (first == count || !lobbies_work(spool, root))
		return;
	watch = pass(spool, root, count);
	if (!watch || read_ends(spool, watch))
		return;
	cli_log("%s: waiting for a process that holds a claimed file",
		root->path);
	until = clock_uptime() + (spool->options.hold ?: DEFAULT_HOLD);
	for (size_t i = first; i < count; i++) {
		struct spool_entry *entry = spool_batched(spool, i);

		if (is_new_claim(entry, root)) {
			entry->lobby = watch;
			entry->held_until = until;
		}
	}
}
