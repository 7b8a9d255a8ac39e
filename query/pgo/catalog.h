/* The definitions in some function tables, found by GUID. */
#ifndef QUERY_PGO_CATALOG_H
#define QUERY_PGO_CATALOG_H

#include "store/format/table.h"

struct ctxprof_variant {
	uint64_t guid; /* after renaming */
	uint64_t module;
	size_t position; /* in link order */
	struct ctxprof_raw_definition definition;
	bool ran; /* for the catalog's user to set */
};

/* A zeroed catalog is empty. */
struct ctxprof_catalog {
	CTXPROF_ARRAY(struct ctxprof_variant) variants;
	CTXPROF_ARRAY(struct ctxprof_table *) tables;
};

/* Gives the GUID that a definition is to have. */
typedef enum ctxprof_status
ctxprof_renamer(void *context, const struct ctxprof_definition *definition,
		uint64_t *guid, struct ctxprof_error *err);

/* Takes a reference. A module's table is added once. */
enum ctxprof_status ctxprof_catalog_add(struct ctxprof_catalog *catalog,
					struct ctxprof_table *table,
					ctxprof_renamer *rename, void *context,
					struct ctxprof_error *err);

/* Call between adding and searching. */
void ctxprof_catalog_sort(struct ctxprof_catalog *catalog);
void ctxprof_catalog_release(struct ctxprof_catalog *catalog);

/* Within a module, the variant that the linker prefers comes first. */
struct ctxprof_variant *
ctxprof_catalog_first(const struct ctxprof_catalog *catalog, uint64_t guid);
struct ctxprof_variant *
ctxprof_catalog_next(const struct ctxprof_catalog *catalog,
		     struct ctxprof_variant *variant);

/* NOLINTBEGIN(bugprone-macro-parentheses): `variant` is declared here. */
#define ctxprof_each_variant(variant, catalog, guid)       \
	for (struct ctxprof_variant *variant =             \
		     ctxprof_catalog_first(catalog, guid); \
	     (variant); (variant) = ctxprof_catalog_next(catalog, variant))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
