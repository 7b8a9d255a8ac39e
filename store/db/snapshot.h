/* One committed state of a store, and what it holds beside counts. */
#ifndef STORE_DB_SNAPSHOT_H
#define STORE_DB_SNAPSHOT_H

#include "store/db/schema.h"
#include "store/db/store.h"

/*
 * Never waits for a writer, but keeps it from reusing pages: close it soon.
 * One thread at a time may use a snapshot and its views. Any call that meets a
 * damaged record fails with CTXPROF_DAMAGED.
 */
struct db_snapshot;

enum ctxprof_status db_snapshot_open(struct db_snapshot **out, struct db *db,
				     struct ctxprof_error *err);
void db_snapshot_close(struct db_snapshot *snapshot);

struct db_info {
	struct id id;
	uint64_t expiry;   /* windows that ended by then have been pruned */
	uint64_t revision; /* grows with every commit */
	uint32_t serial;   /* no later change has a lower one */
	uint64_t file_bytes;
	uint64_t series, remembered_ids, rejects;
	bool names;    /* it has any */
	bool outdated; /* each snapshot has to migrate a copy of it */
};

const struct db_info *db_snapshot_info(const struct db_snapshot *snapshot);

/* The present, for dating a profile, and the same for judging its age. */
void db_snapshot_times(const struct db_snapshot *snapshot, uint64_t *present,
		       uint64_t *past);

/* A sum that the store keeps: one window of a series, or all of them. */
struct db_sum {
	struct window window; /* zero for all time */
	struct stats stats;
	uint64_t revision; /* of the last change, or as its origin gave it */
	uint64_t contexts;
	uint64_t entries; /* counter 0, over all contexts */
	uint64_t bytes;	  /* that its counts take */

	/* Of a window: see epoch.h and portions.h. */
	uint32_t epoch;
	uint32_t serial; /* of its last change in this store */
	bool split;
	bool keep_hour; /* another hour of its day was deleted */

	/* Of its counts: see counts.h and sums.h. */
	uint32_t dictionary;
	enum db_form form;
	bool wide;     /* some count has more than 56 bits */
	uint32_t open; /* of a total: the open window's first hour, plus one */
};

struct db_stored_series {
	struct series series;
	struct db_sum total;
	uint32_t id;	     /* never reused */
	uint32_t dictionary; /* equal in series that number their nodes alike */
};

/* Those that match `wanted`, or all, in order. They last with the snapshot. */
struct db_series_list {
	const struct db_stored_series **items; /* the caller frees this */
	size_t count;
};

enum ctxprof_status db_snapshot_series(struct db_snapshot *snapshot,
				       const struct series *wanted,
				       struct db_series_list *list,
				       struct ctxprof_error *err);

/* CTXPROF_LIMIT if `series` is new and the store has as many as it may. */
enum ctxprof_status db_snapshot_has_room(struct db_snapshot *snapshot,
					 const struct series *series,
					 struct ctxprof_error *err);

/* Selects each window that has any part from `since` to just before `until`. */
struct db_period {
	uint64_t since;
	uint64_t until;	 /* 0 for no end */
	bool or_changed; /* and each earlier one that has changed since then */
};

typedef ARRAY(struct db_sum) db_sums;

/* Append a series' windows, oldest first. They never overlap. */
enum ctxprof_status db_snapshot_windows(struct db_snapshot *snapshot,
					const struct db_stored_series *series,
					struct db_period period,
					db_sums *windows,
					struct ctxprof_error *err);

enum ctxprof_status db_snapshot_has_window(struct db_snapshot *snapshot,
					   const struct series *series,
					   uint64_t time, bool *found,
					   struct ctxprof_error *err);

/* Ends with a NUL and lasts with the snapshot; `text` is NULL if unknown. */
enum ctxprof_status db_snapshot_name(struct db_snapshot *snapshot,
				     uint64_t guid, struct span *name,
				     struct ctxprof_error *err);

/*
 * Visit every name in GUID order, until `visit` returns false. The names last
 * with the snapshot.
 */
enum ctxprof_status db_snapshot_each_name(
	struct db_snapshot *snapshot,
	bool (*visit)(void *context, uint64_t guid, struct span name),
	void *context, struct ctxprof_error *err);

/* Set `hashed` and `hash` of a contextual function if a table gave them. */
enum ctxprof_status db_snapshot_hash(struct db_snapshot *snapshot,
				     struct function *function,
				     struct ctxprof_error *err);

/* Gives a new reference, or NULL if that module's table has not arrived. */
enum ctxprof_status db_snapshot_table(struct db_snapshot *snapshot,
				      uint64_t module,
				      struct function_table **table,
				      struct ctxprof_error *err);

/* Visit every reject, until `visit` returns false. */
enum ctxprof_status db_snapshot_each_reject(
	struct db_snapshot *snapshot,
	bool (*visit)(void *context, const struct db_reject *reject),
	void *context, struct ctxprof_error *err);

/* When and where an id was merged; zeros if it is unknown. */
enum ctxprof_status db_snapshot_id(struct db_snapshot *snapshot,
				   const struct id *id,
				   struct db_id_record *record,
				   struct ctxprof_error *err);

/*
 * CTXPROF_STALE if an unknown id may be one that has been forgotten. It is not
 * if its profile was `written` after all of those had been merged.
 */
enum ctxprof_status db_snapshot_check_age(struct db_snapshot *snapshot,
					  const struct id *id, uint64_t written,
					  struct ctxprof_error *err);

/* Append what db_txn_put_baseline() was given, unless that has gone. */
enum ctxprof_status db_snapshot_baseline(struct db_snapshot *snapshot,
					 uint32_t number, struct buffer *out,
					 struct ctxprof_error *err);

#endif
