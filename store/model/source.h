/* Reading the source map that ctxprof-cc leaves in a module. */
#ifndef STORE_MODEL_SOURCE_H
#define STORE_MODEL_SOURCE_H

#include "base/arena.h"
#include "runtime/raw/source.h"
#include "store/model/profile.h"

/* What a unit has of a function, beside calls to it. Stores keep these. */
enum source_use {
	SOURCE_DEFINED = 1 << 0,
	SOURCE_INLINED = 1 << 1,
	SOURCE_FILE = 1 << 2, /* it is a file: see source_file_key() */
};

/* What stands for the GUID of any file with the last component of `path`. */
uint64_t source_file_key(const char *path);

/* One piece of a map, decoded. A zeroed one is empty. */
struct source_unit {
	struct raw_source_unit raw;

	/* By symbol. A static function's name is "source;symbol". */
	struct span *names;
	uint64_t *guids;
	uint8_t *uses;

	struct arena arena;
};

/* Keeps no pointer to `piece`. Release the unit after a failure too. */
enum ctxprof_status source_unit_decode(struct source_unit *unit,
				       struct bytes piece,
				       struct ctxprof_error *err);
void source_unit_release(struct source_unit *unit);

typedef enum ctxprof_status source_piece_visitor(void *context, uint32_t number,
						 struct bytes piece,
						 struct ctxprof_error *err);

/* Visit each piece of a table that is a source map, in link order. */
enum ctxprof_status source_map_visit(const struct function_table *map,
				     source_piece_visitor *visit, void *context,
				     struct ctxprof_error *err);

/* Decode every piece, so that nothing is stored which cannot be read. */
enum ctxprof_status source_map_check(const struct function_table *map,
				     struct ctxprof_error *err);

#endif
