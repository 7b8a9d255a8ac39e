/* Reading the function table that ctxprof-cc leaves in a module. */
#ifndef STORE_FORMAT_TABLE_H
#define STORE_FORMAT_TABLE_H

#include "runtime/raw/table.h"
#include "store/model/profile.h"

struct ctxprof_definition {
	uint64_t guid;
	uint64_t hash;
	uint32_t counters;
	struct ctxprof_span name; /* "source;symbol" if it is static */

	/* All that the table says: callsites, value sites, source file. */
	const struct ctxprof_raw_definition *raw;
	const struct ctxprof_raw_unit *unit;
};

typedef enum ctxprof_status
ctxprof_definition_visitor(void *context,
			   const struct ctxprof_definition *definition,
			   struct ctxprof_error *err);

/*
 * Visit each definition, whose pointers last for that call; an inline function
 * may come many times. With a NULL visitor it only checks the table.
 */
enum ctxprof_status ctxprof_table_visit(const struct ctxprof_table *table,
					ctxprof_definition_visitor *visit,
					void *context,
					struct ctxprof_error *err);

/* Give a profile the names and hashes that its own tables hold. */
enum ctxprof_status
ctxprof_profile_apply_tables(struct ctxprof_profile *profile,
			     struct ctxprof_error *err);

#endif
