/* The definitions in some function tables, found by GUID. */
#ifndef QUERY_PGO_VARIANTS_H
#define QUERY_PGO_VARIANTS_H

#include "store/model/table.h"

struct pgo_variant {
	uint64_t guid; /* after renaming */
	uint64_t module;
	size_t position; /* in link order */
	struct raw_definition definition;
	bool ran; /* for the set's user to set */
};

/* A zeroed set is empty. */
struct pgo_variants {
	ARRAY(struct pgo_variant) variants;
	ARRAY(struct function_table *) tables;
};

/* Gives the GUID that a definition is to have. */
typedef enum ctxprof_status pgo_renamer(void *context,
					const struct definition *definition,
					uint64_t *guid,
					struct ctxprof_error *err);

/* Takes a reference. A module's table is added once. */
enum ctxprof_status pgo_variants_add(struct pgo_variants *set,
				     struct function_table *table,
				     pgo_renamer *rename, void *context,
				     struct ctxprof_error *err);

/* Call between adding and searching. */
void pgo_variants_sort(struct pgo_variants *set);
void pgo_variants_release(struct pgo_variants *set);

/* Within a module, the variant that the linker prefers comes first. */
struct pgo_variant *pgo_variants_first(const struct pgo_variants *set,
				       uint64_t guid);
struct pgo_variant *pgo_variants_next(const struct pgo_variants *set,
				      struct pgo_variant *variant);

/* NOLINTBEGIN(bugprone-macro-parentheses): `variant` is declared here. */
#define pgo_each_variant(variant, set, guid)                              \
	for (struct pgo_variant *variant = pgo_variants_first(set, guid); \
	     (variant); (variant) = pgo_variants_next(set, variant))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
