/*
 * The parts of a spool: folders.c finds files, claim.c decides whether one is
 * finished and takes it, lobby.c sees who may still open it, settle.c puts it
 * away, and spool.c keeps the queue.
 *
 * Others may write to these directories. So every file is reached by one name
 * from an open directory, never through a symbolic link, and no open() waits.
 */
#ifndef INGEST_SPOOL_INTERNAL_H
#define INGEST_SPOOL_INTERNAL_H

#include "base/array.h"
#include "ingest/spool/spool.h"

#include <sys/stat.h>

#define SPOOL_CLAIMED ".claimed"
#define SPOOL_REJECTED "rejected"

/* A directory that the command line named. */
struct spool_root {
	const char *path;
	struct spool_folder *top; /* NULL while it cannot be opened */
	int claimed;		  /* its .claimed/, which we hold locked */
	atomic_bool unsynced;	  /* a claim is not on disk yet */
	bool lobbies_work;	  /* its file system has shown that they do */
	bool told;		  /* the log says that it cannot be opened */
};

/* A root's own directory, or one below it. */
struct spool_folder {
	struct spool_root *root;
	int fd;
	int watch; /* inotify's, or -1 */
	dev_t device;
	ino_t inode;
	uint64_t scan; /* the last that reached it */
	bool remote;   /* other machines may write here */
	atomic_bool unsynced;
	char path[];
};

enum spool_state {
	SPOOL_NEW,
	SPOOL_READY,
	SPOOL_GONE,
	SPOOL_EMPTY,
	SPOOL_OPEN,    /* some process may still write to it */
	SPOOL_MOVED,   /* claimed a moment ago: see claim.c */
	SPOOL_TROUBLE, /* the log says what */
	SPOOL_IGNORED, /* no regular file */
};

/* A file with a profile's name. */
struct spool_entry {
	struct spool_claim claim; /* first, so that a claim is its entry */
	struct spool_folder *folder;
	const char *name; /* in `folder`; the end of `claim.path` */
	enum spool_state state;
	uint64_t due, delay;

	/* Its name in .claimed/, or "" while it is where it was found. */
	char claimed[ID_TEXT];

	/* The watch on its lobby, while some process pins that; or 0. */
	int lobby;
	uint64_t held_until;

	bool indexed; /* in the spool's `names` */
	bool told;    /* the log has its trouble already */
	bool settled; /* it only remains to be put away */
	char *reason; /* why it was rejected */
	char path[];
};

struct spool {
	struct spool_options options;
	struct spool_counters counters;
	struct spool_root *roots; /* one for each directory */
	ARRAY(struct spool_folder *) folders;
	int inotify, archive; /* or -1 */
	int lobbies;	      /* the inotify instance of lobby.c, or -1 */
	uint64_t scan_at;
	uint64_t scan_pause; /* until then, only the timer starts a scan */

	ARRAY(struct spool_entry *) queue; /* oldest first */
	size_t reach; /* the batch was drawn from this many of them */
	void *names;  /* a tsearch(3) tree, by folder and name */
	ARRAY(struct spool_claim *) batch;
	size_t left_empty;
};

static inline struct spool_entry *spool_batched(const struct spool *spool,
						size_t index)
{
	return (struct spool_entry *)spool->batch.items[index];
}

/* Where an entry's file is now. */
static inline int spool_directory(const struct spool_entry *entry)
{
	return *entry->claimed ? entry->folder->root->claimed
			       : entry->folder->fd;
}

static inline const char *spool_name(const struct spool_entry *entry)
{
	return *entry->claimed ? entry->claimed : entry->name;
}

/* spool.c */

/*
 * Queue a file unless it is known; with `changed`, look at it again soon. `id`
 * is set for a file in .claimed/. False when memory is out.
 */
bool spool_notice(struct spool *spool, struct spool_folder *folder,
		  const char *name, const struct id *id, bool changed);

/* Drop the entries of a folder that is about to be closed. */
void spool_abandon(struct spool *spool, const struct spool_folder *folder);

/* Log what is wrong with an entry, once, and return SPOOL_TROUBLE. */
enum spool_state spool_trouble(struct spool *spool, struct spool_entry *entry,
			       const char *what, const char *why);

/* folders.c */

enum ctxprof_status spool_attach(struct spool *spool, struct spool_root *root,
				 struct ctxprof_error *err);
void spool_detach(struct spool *spool, struct spool_root *root);

/* Events are only hints: whatever they miss, the next scan finds. */
void spool_read_events(struct spool *spool);
void spool_scan(struct spool *spool);

/* Open one of our own folders in `parent`, making it if need be; or -1. */
int spool_own_folder(int parent, const char *name, mode_t mode);

/* lobby.c */

/*
 * Set the `lobby` of the root's new claims in the batch, if some process holds
 * the old name of any. Where that cannot be told, it stays 0.
 */
void spool_pass_lobby(struct spool *spool, struct spool_root *root);

/* Clear the `lobby` of each entry that has been let go since. */
void spool_read_lobbies(struct spool *spool);

/* Empty and remove any lobby, as after a crash. On false, errno says why. */
bool spool_clear_lobby(const struct spool_root *root);

/* claim.c; any thread may call these, for different entries */

/* Gives -1 and errno, which is EISDIR for anything but a regular file. */
int spool_open_entry(const struct spool_entry *entry, struct stat *info);
enum spool_state spool_examine(struct spool *spool, struct spool_entry *entry);

/* settle.c; the same */

enum spool_state spool_put_away(struct spool *spool, struct spool_entry *entry);

#endif
