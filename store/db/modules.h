/*
 * How a module's function table and source map are kept. Each is a list of
 * pieces, one for each object file, and an index by GUID. A piece is stored
 * once under its digest, so a new build adds only those of the files that
 * changed.
 */
#ifndef STORE_DB_MODULES_H
#define STORE_DB_MODULES_H

#include "store/db/runs.h"

/* The function table of a module, or its source map. */
struct db_module {
	struct db_records *records;
	uint64_t id;
	bool map;
};

/*
 * In a table's index, a function's number of counters and its hash. In a map's,
 * the number of a piece and its enum source_use of that function or file.
 */
struct db_index_entry {
	uint64_t guid;
	uint32_t number;
	uint64_t value;
};

typedef ARRAY(struct db_index_entry) db_index_entries;
typedef ARRAY(struct bytes) db_pieces;

enum ctxprof_status db_module_has(struct db_module module, bool *has,
				  struct ctxprof_error *err);

/* Store one that is new. Of entries with one GUID and number, the last holds.
 */
enum ctxprof_status db_module_put(struct db_module module,
				  const db_pieces *pieces,
				  const db_index_entries *index,
				  struct ctxprof_error *err);

/* Append piece `number` if there is one, or with NO_INDEX all of them. */
enum ctxprof_status db_module_read(struct db_module module, uint32_t number,
				   struct buffer *out,
				   struct ctxprof_error *err);

/* Append the entries of a GUID, in order. */
enum ctxprof_status db_module_find(struct db_module module, uint64_t guid,
				   db_index_entries *entries,
				   struct ctxprof_error *err);

/*
 * Set `hashed` and `hash` of a contextual function if a table gave them. The
 * finder starts zeroed.
 */
enum ctxprof_status db_hash_get(struct db_records *records,
				struct db_list_finder *finder,
				struct function *function,
				struct ctxprof_error *err);

/*
 * Visit the GUIDs in the indexes of `module`, or with NULL in those of all.
 * `visit` returns false when memory is out.
 */
enum ctxprof_status
db_modules_each_guid(struct db_records *records, const uint64_t *module,
		     bool (*visit)(void *context, uint64_t guid), void *context,
		     struct ctxprof_error *err);

/* Remove its table and its map, with the pieces that no other module has. */
enum ctxprof_status db_module_remove(struct db_records *records,
				     uint64_t module,
				     struct ctxprof_error *err);

#endif
