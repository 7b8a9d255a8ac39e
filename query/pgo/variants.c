#include "query/pgo/variants.h"

#include <stdlib.h>

struct variant_addition {
	struct pgo_variants *catalog;
	uint64_t module;
	pgo_renamer *rename;
	void *context;
};

static enum ctxprof_status add(void *context,
			       const struct definition *definition,
			       struct ctxprof_error *err)
{
	const struct variant_addition *to = context;
	struct pgo_variant variant = {
		.module = to->module,
		.position = to->catalog->variants.count,
		.definition = *definition->raw,
	};

	TRY(to->rename(to->context, definition, &variant.guid, err));
	if (!array_push(&to->catalog->variants, variant))
		return fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status pgo_variants_add(struct pgo_variants *catalog,
				     struct function_table *table,
				     pgo_renamer *rename, void *context,
				     struct ctxprof_error *err)
{
	struct variant_addition to = { catalog, table->module, rename,
				       context };

	array_each(known, &catalog->tables)
		if ((*known)->module == table->module)
			return CTXPROF_OK;
	if (!array_push(&catalog->tables, table))
		return fail_nomem(err);
	table->references++;
	return table_visit(table, add, &to, err);
}

static uint32_t weakness(const struct pgo_variant *variant)
{
	return variant->definition.flags &
	       (RAW_DEFINITION_WEAK | RAW_DEFINITION_BORROWED);
}

static int compare_variants(const void *left, const void *right)
{
	const struct pgo_variant *a = left, *b = right;

	if (a->guid != b->guid)
		return COMPARE(a->guid, b->guid);
	if (a->module != b->module)
		return COMPARE(a->module, b->module);
	if (weakness(a) != weakness(b))
		return COMPARE(weakness(a), weakness(b));
	return COMPARE(a->position, b->position);
}

void pgo_variants_sort(struct pgo_variants *catalog)
{
	if (catalog->variants.count)
		qsort(catalog->variants.items, catalog->variants.count,
		      sizeof(*catalog->variants.items), compare_variants);
}

void pgo_variants_release(struct pgo_variants *catalog)
{
	array_each(table, &catalog->tables)
		table_unref(*table);
	free(catalog->tables.items);
	free(catalog->variants.items);
}

static struct pgo_variant *variant_at(const struct pgo_variants *catalog,
				      size_t position, uint64_t guid)
{
	if (position == catalog->variants.count ||
	    catalog->variants.items[position].guid != guid)
		return NULL;
	return &catalog->variants.items[position];
}

struct pgo_variant *pgo_variants_first(const struct pgo_variants *catalog,
				       uint64_t guid)
{
	size_t low = 0, high = catalog->variants.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (catalog->variants.items[middle].guid < guid)
			low = middle + 1;
		else
			high = middle;
	}
	return variant_at(catalog, low, guid);
}

struct pgo_variant *pgo_variants_next(const struct pgo_variants *catalog,
				      struct pgo_variant *variant)
{
	return variant_at(catalog,
			  (size_t)(variant - catalog->variants.items) + 1,
			  variant->guid);
}
