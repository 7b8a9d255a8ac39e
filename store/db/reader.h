/* Snapshots and views, as the files that read a store see them. */
#ifndef STORE_DB_READER_H
#define STORE_DB_READER_H

#include "store/db/env.h"
#include "store/db/part.h"
#include "store/db/view.h"

struct db_snapshot {
	struct db *db;
	bool owns_db; /* it is a migrated copy */
	struct db_records records;
	struct db_info info;
	struct db_meta meta;
	bool has_hashes;
	struct db_list_finder names, hashes;
	ARRAY(struct db_stored_series *) series; /* handed out */
};

struct db_view {
	struct db_snapshot *snapshot;
	struct series common;
	struct stats stats;
	uint64_t module;	     /* see struct db_selection */
	ARRAY(struct db_part) parts; /* one for each dictionary */

	/* The last answer of db_view_lookup. */
	ARRAY(struct db_total) totals;
	ARRAY(uint64_t) cells;
};

#endif
