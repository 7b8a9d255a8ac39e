/* Looking after a store. */
#ifndef STORE_DB_UPKEEP_H
#define STORE_DB_UPKEEP_H

#include "store/db/snapshot.h"

/* Ages, by the store's own clock; 0 means never. */
struct db_retention {
	uint64_t counts;  /* windows and rejects that ended this long ago go */
	uint64_t hours;	  /* the hours of a day this old become one window */
	uint64_t ids;	  /* ids merged this long ago are forgotten */
	bool trust_clock; /* take the system's time for the store's */
};

/* Keeps all counts, hours for 7 days and ids for 30. */
extern const struct db_retention db_default_retention;

/* What went, or would go. */
struct db_removal {
	uint64_t series, windows, profiles, ids, rejects;
	uint64_t rolled_hours;
	uint64_t
		clock_lead; /* of the system's time over the store's, if days */
};

/*
 * This and deleting are safe beside other users, and take along what only the
 * removed counts needed. Pruning commits a part at a time if there is much to
 * do, and both do on a full disk.
 */
enum ctxprof_status db_prune(struct db *db,
			     const struct db_retention *retention, bool dry_run,
			     struct db_removal *removal,
			     struct ctxprof_error *err);

/* Tells a user what a `clock_lead` means. */
#define DB_CLOCK_NOTE 192
const char *db_clock_note(char text[DB_CLOCK_NOTE], uint64_t lead);

/* Remove the selected windows and rejects, and free the ids in them. */
enum ctxprof_status db_delete(struct db *db, const struct series *wanted,
			      struct db_period period, bool dry_run,
			      struct db_removal *removal,
			      struct ctxprof_error *err);

/* Write a compact copy as a new store at `path`, while others use this one. */
enum ctxprof_status db_backup(struct db *db, const char *path,
			      struct ctxprof_error *err);

/*
 * Give free pages back: by a compact copy or, with no room for one, as holes.
 * CTXPROF_BUSY if anybody has the store open.
 */
enum ctxprof_status db_compact(const char *path, struct ctxprof_error *err);

/*
 * Check every page and record, and that each total is the sum of its windows.
 * `report` hears of each fault; if there was any, the result is
 * CTXPROF_DAMAGED.
 */
enum ctxprof_status db_verify(struct db *db,
			      void (*report)(void *context, const char *fault),
			      void *context, uint64_t *records,
			      struct ctxprof_error *err);

#endif
