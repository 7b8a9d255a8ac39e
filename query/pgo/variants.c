#include "query/pgo/variants.h"

#include <stdlib.h>

struct variant_addition {
	struct pgo_variants *set;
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
		.position = to->set->variants.count,
		.definition = *definition->raw,
	};

	TRY(to->rename(to->context, definition, &variant.guid, err));
	if (!array_push(&to->set->variants, variant))
		return fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status pgo_variants_add(struct pgo_variants *set,
				     struct function_table *table,
				     pgo_renamer *rename, void *context,
				     struct ctxprof_error *err)
{
	struct variant_addition to = { set, table->module, rename, context };

	array_each(known, &set->tables)
		if ((*known)->module == table->module)
			return CTXPROF_OK;
	if (!array_push(&set->tables, table))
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

void pgo_variants_sort(struct pgo_variants *set)
{
	if (set->variants.count)
		qsort(set->variants.items, set->variants.count,
		      sizeof(*set->variants.items), compare_variants);
}

void pgo_variants_release(struct pgo_variants *set)
{
	array_each(table, &set->tables)
		table_unref(*table);
	free(set->tables.items);
	free(set->variants.items);
}

static struct pgo_variant *variant_at(const struct pgo_variants *set,
				      size_t position, uint64_t guid)
{
	if (position == set->variants.count ||
	    set->variants.items[position].guid != guid)
		return NULL;
	return &set->variants.items[position];
}

struct pgo_variant *pgo_variants_first(const struct pgo_variants *set,
				       uint64_t guid)
{
	size_t low = 0, high = set->variants.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (set->variants.items[middle].guid < guid)
			low = middle + 1;
		else
			high = middle;
	}
	return variant_at(set, low, guid);
}

struct pgo_variant *pgo_variants_next(const struct pgo_variants *set,
				      struct pgo_variant *variant)
{
	return variant_at(set, (size_t)(variant - set->variants.items) + 1,
			  variant->guid);
}
