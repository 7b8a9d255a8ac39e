/* One committed state of a store, and what it holds beside counts. */
#ifndef STORE_DB_SNAPSHOT_H
#define STORE_DB_SNAPSHOT_H

#include "store/db/store.h"
#include "store/model/profile.h"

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
	uint64_t file_bytes;
	uint64_t series, remembered_ids, rejects, names;
};

const struct db_info *db_snapshot_info(const struct db_snapshot *snapshot);

/*
 * The origin of a window's roll-up, which is normally the store's id. But a
 * late profile can start a pruned window anew, and that must add to the copy
 * which another store has kept, not replace it. So it gets the id with the
 * expiry mixed into its time; the expiry moves on only when the window goes
 * again.
 */
struct id db_origin(const struct db_info *info, struct window window);

/* Whether that function may have given `origin`. */
bool db_is_origin(const struct db_info *info, const struct id *origin);

/* A sum that the store keeps: one window of a series, or all of them. */
struct db_sum {
	struct window window; /* zero for all time */
	struct stats stats;
	uint64_t revision; /* of the last change, or as its origin gave it */
	uint64_t contexts;
	uint64_t entries; /* counter 0, over all contexts */
	uint64_t bytes;	  /* that its counts take */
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
	uint64_t until; /* 0 for no end */
};

typedef ARRAY(struct db_sum) db_sums;

/* Append a series' windows, oldest first. They never overlap. */
enum ctxprof_status db_snapshot_windows(struct db_snapshot *snapshot,
					const struct db_stored_series *series,
					struct db_period period,
					db_sums *windows,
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

/*
 * Whether the profile with this id has been merged. Fails with CTXPROF_STALE
 * if it is unknown, but no newer than ids that have been forgotten.
 */
enum ctxprof_status db_snapshot_has_id(struct db_snapshot *snapshot,
				       const struct id *id, bool *merged,
				       struct ctxprof_error *err);

#endif
