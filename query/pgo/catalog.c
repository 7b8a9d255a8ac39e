#include "query/pgo/catalog.h"

#include <stdlib.h>

struct addition {
	struct ctxprof_catalog *catalog;
	uint64_t module;
	ctxprof_renamer *rename;
	void *context;
};

static enum ctxprof_status add(void *context,
			       const struct ctxprof_definition *definition,
			       struct ctxprof_error *err)
{
	const struct addition *to = context;
	struct ctxprof_variant variant = {
		.module = to->module,
		.position = to->catalog->variants.count,
		.definition = *definition->raw,
	};

	CTXPROF_TRY(to->rename(to->context, definition, &variant.guid, err));
	if (!ctxprof_array_push(&to->catalog->variants, variant))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_catalog_add(struct ctxprof_catalog *catalog,
					struct ctxprof_table *table,
					ctxprof_renamer *rename, void *context,
					struct ctxprof_error *err)
{
	struct addition to = { catalog, table->module, rename, context };

	ctxprof_array_each(known, &catalog->tables)
		if ((*known)->module == table->module)
			return CTXPROF_OK;
	if (!ctxprof_array_push(&catalog->tables, table))
		return ctxprof_fail_nomem(err);
	table->references++;
	return ctxprof_table_visit(table, add, &to, err);
}

static uint32_t weakness(const struct ctxprof_variant *variant)
{
	return variant->definition.flags &
	       (CTXPROF_DEFINITION_WEAK | CTXPROF_DEFINITION_BORROWED);
}

static int compare_variants(const void *left, const void *right)
{
	const struct ctxprof_variant *a = left, *b = right;

	if (a->guid != b->guid)
		return CTXPROF_COMPARE(a->guid, b->guid);
	if (a->module != b->module)
		return CTXPROF_COMPARE(a->module, b->module);
	if (weakness(a) != weakness(b))
		return CTXPROF_COMPARE(weakness(a), weakness(b));
	return CTXPROF_COMPARE(a->position, b->position);
}

void ctxprof_catalog_sort(struct ctxprof_catalog *catalog)
{
	if (catalog->variants.count)
		qsort(catalog->variants.items, catalog->variants.count,
		      sizeof(*catalog->variants.items), compare_variants);
}

void ctxprof_catalog_release(struct ctxprof_catalog *catalog)
{
	ctxprof_array_each(table, &catalog->tables)
		ctxprof_table_unref(*table);
	free(catalog->tables.items);
	free(catalog->variants.items);
}

static struct ctxprof_variant *variant_at(const struct ctxprof_catalog *catalog,
					  size_t position, uint64_t guid)
{
	if (position == catalog->variants.count ||
	    catalog->variants.items[position].guid != guid)
		return NULL;
	return &catalog->variants.items[position];
}

struct ctxprof_variant *
ctxprof_catalog_first(const struct ctxprof_catalog *catalog, uint64_t guid)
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

struct ctxprof_variant *
ctxprof_catalog_next(const struct ctxprof_catalog *catalog,
		     struct ctxprof_variant *variant)
{
	return variant_at(catalog,
			  (size_t)(variant - catalog->variants.items) + 1,
			  variant->guid);
}
