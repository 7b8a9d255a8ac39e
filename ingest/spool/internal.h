/*
 * The parts of a spool: folders.c finds the files that names.c selects. claim.c
 * decides whether one is finished and takes it, once mappings.c and
 * open_barrier.c see no other user. put_away.c removes or moves it. states.c
 * says when each of those runs, and spool.c keeps the queue.
 *
 * Others may write to these directories. So every file is reached by one name
 * from an open directory, never through a symbolic link, and no open() waits.
 */
#ifndef INGEST_SPOOL_INTERNAL_H
#define INGEST_SPOOL_INTERNAL_H

#include "base/array.h"
#include "base/clock.h"
#include "ingest/spool/mappings.h"
#include "ingest/spool/spool.h"

#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#define SPOOL_CLAIMED ".claimed"
#define SPOOL_REJECTED "rejected"

#define SPOOL_EXAMPLES 5

/* What a scan has left alone. */
struct spool_passed {
	size_t count, told;
	char examples[SPOOL_EXAMPLES * (NAME_MAX + 2)];
};

/* A directory that the command line named. */
struct spool_root {
	const char *path;
	struct spool_folder *top; /* NULL while it cannot be opened */
	int claimed;		  /* its .claimed/, which we hold locked */
	atomic_bool unsynced;	  /* a claim is not on disk yet */
	bool has_barrier;	  /* its file system has shown that one works */
	bool told;		  /* the log says that it cannot be opened */
	int lock; /* a file in it that other machines see locked, or -1 */
	struct spool_passed other_files, other_folders;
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
	bool overlay;  /* a lease does not show a mapping here */
	atomic_bool unsynced;
	char path[];
};

/* states.c has what may follow each, and when. */
enum spool_state {
	SPOOL_FOUND,   /* not examined yet */
	SPOOL_EMPTY,   /* its process fills it at exit */
	SPOOL_IN_USE,  /* some process may still write to it */
	SPOOL_QUIET,   /* one look found no writer, and it takes two */
	SPOOL_RENAMED, /* just claimed; an open() may have found the old name */
	SPOOL_HELD,    /* the open barrier shows that one has */
	SPOOL_READY,   /* to be handed out */
	SPOOL_FINISHED, /* merged or rejected, but not put away yet */
	SPOOL_TROUBLE,	/* the log says what */
	SPOOL_IGNORED,	/* no regular file */
	SPOOL_GONE,
	SPOOL_STATES
};

/* A file with a profile's name, or a temporary one of our runtime's. */
struct spool_entry {
	struct spool_claim claim; /* first, so that a claim is its entry */
	struct spool_folder *folder;
	const char *name; /* in `folder`; the end of `claim.path` */
	enum spool_state state;
	uint64_t due, delay; /* of the next step, and the last wait for one */

	/* Its name in .claimed/, or "" while it is where it was found. */
	char claimed[ID_TEXT];

	int barrier;  /* while SPOOL_HELD: the watch whose end releases it */
	bool indexed; /* in the spool's `names` */
	bool told;    /* the log has its trouble already */
	char *reason; /* why it was rejected */
	char path[];
};

struct spool {
	struct spool_options options;
	struct spool_counters counters;
	struct spool_root *roots; /* one for each directory */
	ARRAY(struct spool_folder *) folders;
	int inotify, archive; /* or -1 */
	int barriers; /* the inotify instance of open_barrier.c, or -1 */
	uint64_t scan_at;
	uint64_t scan_pause; /* until then, only the timer starts a scan */

	ARRAY(struct spool_entry *) queue; /* oldest first */
	size_t reach; /* the batch was drawn from this many of them */
	void *names;  /* a tsearch(3) tree, by folder and name */
	ARRAY(struct spool_claim *) batch;
	size_t left_empty;
	struct spool_mappings mappings;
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

/* states.c */

/* The time that an open() has to finish where no barrier shows it. */
#define SPOOL_GRACE (200 * MILLISECOND)

void spool_set_state(struct spool_entry *entry, enum spool_state state);

/* Take the step that is due. Any thread may, for different entries. */
void spool_step(struct spool *spool, struct spool_entry *entry);

/* Set the time of the next step; a single pass may drop the entry instead. */
void spool_postpone(struct spool *spool, struct spool_entry *entry,
		    uint64_t now);

/* The file with the entry's name has been written or replaced. */
void spool_wake(struct spool_entry *entry);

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

/* names.c */

bool spool_takes_name(const struct spool *spool, const char *name);
bool spool_is_temporary(const char *name);

/* Note a name during a scan; at its end, log what is news. */
void spool_pass_over(struct spool_passed *passed, const char *name);
void spool_tell_passed(struct spool_root *root);

/* mappings.c; any thread may call it */

/*
 * Whether a process had the entry's file, which is open as `fd`, mapped for
 * writing at a moment after the entry's last step. Gives SPOOL_IN_USE,
 * SPOOL_READY, or SPOOL_TROUBLE if that cannot be told.
 */
enum spool_state spool_find_mappings(struct spool *spool,
				     const struct spool_entry *entry, int fd);

/* open_barrier.c */

/*
 * Move the root's SPOOL_RENAMED entries in the batch to SPOOL_HELD, if some
 * process holds the old name of any and the file system can show it.
 */
void spool_barrier_pass(struct spool *spool, struct spool_root *root);

/* Release the SPOOL_HELD entries whose holders have all gone. */
void spool_barrier_poll(struct spool *spool);

/* Undo a pass that a crash interrupted. On false, errno says why. */
bool spool_barrier_clear(const struct spool_root *root);

/* claim.c; any thread may call these, for different entries */

/* Gives -1 and errno, which is EISDIR for anything but a regular file. */
int spool_open_entry(const struct spool_entry *entry, struct stat *info);
enum spool_state spool_examine(struct spool *spool, struct spool_entry *entry);

/* put_away.c; the same */

/* Gives SPOOL_GONE, or logs the failure and gives SPOOL_FINISHED. */
enum spool_state spool_put_away(struct spool *spool, struct spool_entry *entry);

#endif
