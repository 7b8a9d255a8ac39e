/* Source maps in a store: their pieces, and which functions each piece has. */
#ifndef STORE_DB_SOURCES_H
#define STORE_DB_SOURCES_H

#include "base/sort.h"
#include "store/db/snapshot.h"
#include "store/model/source.h"

/* Whether any function table or source map has arrived. */
bool db_snapshot_has_modules(const struct db_snapshot *snapshot);

enum ctxprof_status db_snapshot_has_source(struct db_snapshot *snapshot,
					   uint64_t module, bool *has,
					   struct ctxprof_error *err);

/* Whether a module's function table or source map has a function. */
enum ctxprof_status db_snapshot_defines(struct db_snapshot *snapshot,
					uint64_t module, uint64_t guid,
					bool *defined,
					struct ctxprof_error *err);

/* Append a piece's bytes; nothing if the module has no piece of that number. */
enum ctxprof_status db_snapshot_source_piece(struct db_snapshot *snapshot,
					     uint64_t module, uint32_t number,
					     struct buffer *piece,
					     struct ctxprof_error *err);

/* Append the pieces that have a function or file, in order, with its uses. */
enum ctxprof_status db_snapshot_source_uses(struct db_snapshot *snapshot,
					    uint64_t module, uint64_t guid,
					    keyed_array *pieces,
					    struct ctxprof_error *err);

/* The whole map as a new reference, or NULL if it has not arrived. */
enum ctxprof_status db_snapshot_source_map(struct db_snapshot *snapshot,
					   uint64_t module,
					   struct function_table **map,
					   struct ctxprof_error *err);

#endif
