/*
 * Seeing a process that has found a file by its name, but is still inside
 * open(). No lease shows it, and it may be stalled there for any time.
 *
 * It does hold the kernel's entry for that name. The entry follows a rename and
 * pins its directory, and inotify ends the watch on a removed directory only
 * when nothing pins it. So a claimed file is renamed into a new directory, the
 * lobby, and linked back under a fresh entry. Once the watch on the removed
 * lobby has ended, everybody who found the file before the claim has let go.
 */
#include "ingest/spool/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LOBBY "lobby" /* in .claimed/ */

static int open_lobby(const struct spool_root *root)
{
	return openat(root->claimed, LOBBY,
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool remove_lobby(const struct spool_root *root)
{
	return !unlinkat(root->claimed, LOBBY, AT_REMOVEDIR);
}

/* Where links are not allowed the old entry comes back, and pins nothing. */
static bool leave(const struct spool_root *root, int lobby, const char *name)
{
	if (!linkat(lobby, name, root->claimed, name, 0) || errno == EEXIST)
		return !unlinkat(lobby, name, 0);
	return !renameat(lobby, name, root->claimed, name);
}

static int is_visible(const struct dirent *file)
{
	return *file->d_name != '.';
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
	for (int i = 0; i < count; i++) {
		cleared = cleared && leave(root, lobby, files[i]->d_name);
		free(files[i]);
	}
	free((void *)files);
	close(lobby);
	return cleared && remove_lobby(root);
}

/*
 * Takes `entry`, or no file at all, through a new lobby. Gives the watch on
 * that lobby, or 0 if there is nothing to wait for.
 */
static int pass(struct ctxprof_spool *spool, const struct spool_root *root,
		struct spool_entry *entry)
{
	int lobby, watch = -1;
	char path[32];

	if (mkdirat(root->claimed, LOBBY, 0700))
		return 0;
	lobby = open_lobby(root);
	if (lobby >= 0) {
		(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", lobby);
		watch = inotify_add_watch(spool->lobbies, path, IN_DELETE_SELF);
		if (watch >= 0 && entry &&
		    !renameat(root->claimed, entry->claimed, lobby,
			      entry->claimed) &&
		    !leave(root, lobby, entry->claimed))
			entry->state = spool_trouble(spool, entry,
						     "left for the next run",
						     strerror(errno));
		close(lobby);
	}
	if (remove_lobby(root) && watch >= 0)
		return watch;
	(void)inotify_rm_watch(spool->lobbies, watch);
	return 0;
}

/* Clears the `lobby` of entries that are let go; says whether `newest` is. */
static bool read_ends(struct ctxprof_spool *spool, int newest)
{
	struct inotify_event event; /* none of these has a name */
	bool ended = false;

	while (read(spool->lobbies, &event, sizeof(event)) > 0) {
		if (event.wd == newest) {
			ended = true;
			continue;
		}
		ctxprof_array_each(entry, &spool->queue)
			if ((*entry)->lobby == event.wd)
				(*entry)->lobby = 0;
	}
	return ended;
}

void spool_read_lobbies(struct ctxprof_spool *spool)
{
	if (spool->lobbies >= 0)
		read_ends(spool, 0);
}

/* On a file system where no watch ends, every file would wait for ever. */
static bool lobbies_work(struct ctxprof_spool *spool, struct spool_root *root)
{
	int watch;

	if (spool->lobbies < 0)
		spool->lobbies = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (!root->lobbies_work && spool->lobbies >= 0 &&
	    (watch = pass(spool, root, NULL))) {
		root->lobbies_work = read_ends(spool, watch);
		(void)inotify_rm_watch(spool->lobbies, watch);
	}
	return root->lobbies_work;
}

void spool_pass_lobby(struct ctxprof_spool *spool, struct spool_entry *entry)
{
	struct spool_root *root = entry->folder->root;
	int watch;

	if (entry->folder->remote || !lobbies_work(spool, root))
		return;
	watch = pass(spool, root, entry);
	entry->lobby = read_ends(spool, watch) ? 0 : watch;
	root->unsynced = true;
}
