/* Reading the function table that ctxprof-cc leaves in a module. */
#ifndef STORE_MODEL_TABLE_H
#define STORE_MODEL_TABLE_H

#include "runtime/raw/table.h"
#include "store/model/profile.h"

struct definition {
	uint64_t guid;
	uint64_t hash;
	uint32_t counters;
	struct span name; /* "source;symbol" if it is static */

	/* All that the table says: callsites, value sites, source file. */
	const struct raw_definition *raw;
	const struct raw_unit *unit;
};

typedef enum ctxprof_status
definition_visitor(void *context, const struct definition *definition,
		   struct ctxprof_error *err);

/*
 * Visit each definition, whose pointers last for that call; an inline function
 * may come many times. With a NULL visitor it only checks the table. A source
 * map has no definitions.
 */
enum ctxprof_status table_visit(const struct function_table *table,
				definition_visitor *visit, void *context,
				struct ctxprof_error *err);

/* Give a profile the names and hashes that its own tables hold. */
enum ctxprof_status profile_apply_tables(struct profile *profile,
					 struct ctxprof_error *err);

#endif
