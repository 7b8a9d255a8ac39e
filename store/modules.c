/* The modules of a scope, and what their function tables define. */
#include "store/scope.h"

#include "base/hex.h"
#include "base/key_map.h"
#include "store/db/sources.h"

#include <stdlib.h>

const char *module_format(char text[MODULE_TEXT], uint64_t module)
{
	module = htole64(module);
	return format_hex(text, &module, sizeof(module));
}

enum ctxprof_status scope_series_modules(struct db_snapshot *snapshot,
					 const struct db_stored_series *series,
					 struct db_period period,
					 keyed_array *modules,
					 struct ctxprof_error *err)
{
	const struct db_selection selection = { &series, 1, .period = period };
	struct db_view *view;
	enum ctxprof_status status;

	TRY(db_view_open(&view, snapshot, &selection, err));
	status = db_view_modules(view, modules, err);
	db_view_close(view);
	return status;
}

/* Replaces each module's dictionary with the time at which its series began. */
static bool date_modules(const struct scope *scope, keyed_array *modules)
{
	struct key_map oldest = { 0 }; /* by dictionary: a series */
	const struct db_stored_series *const *series = scope->series.items;
	bool fine = true;

	for (uint32_t i = 0; fine && i < scope->series.count; i++) {
		const uint32_t known =
			key_map_get(&oldest, series[i]->dictionary);

		if (known == NO_INDEX ||
		    series[i]->total.stats.first <
			    series[known]->total.stats.first)
			fine = key_map_put(&oldest, series[i]->dictionary, i);
	}
	for (size_t i = 0; fine && i < modules->count; i++) {
		const struct keyed module = modules->items[i];

		modules->items[i] = (struct keyed){
			series[key_map_get(&oldest, module.value)]
				->total.stats.first,
			module.key
		};
	}
	key_map_release(&oldest);
	return fine;
}

enum ctxprof_status scope_list_modules(struct scope *scope,
				       struct ctxprof_error *err)
{
	struct key_map listed = { 0 };
	keyed_array found = { 0 };
	enum ctxprof_status status;
	bool fine;

	if (scope->modules.count || !scope->view)
		return CTXPROF_OK;
	status = db_view_modules(scope->view, &found, err);
	fine = date_modules(scope, &found) &&
	       sort_keyed(found.items, found.count);
	while (fine && found.count) {
		const uint64_t module = found.items[--found.count].value;

		fine = key_map_intern(&listed, module, &scope->modules, module);
	}
	key_map_release(&listed);
	free(found.items);
	return status ?: fine ? CTXPROF_OK : fail_nomem(err);
}

enum ctxprof_status scope_defines(struct scope *scope, uint64_t guid,
				  bool *defined, struct ctxprof_error *err)
{
	*defined = false;
	TRY(scope_list_modules(scope, err));
	for (size_t i = 0; !*defined && i < scope->modules.count; i++)
		TRY(db_snapshot_defines(scope->snapshot,
					scope->modules.items[i], guid, defined,
					err));
	return CTXPROF_OK;
}

enum ctxprof_status scope_each_definition(struct scope *scope,
					  definition_visitor *visit,
					  void *context,
					  struct ctxprof_error *err)
{
	TRY(scope_list_modules(scope, err));
	array_each(module, &scope->modules) {
		struct function_table *table;
		enum ctxprof_status status;

		TRY(db_snapshot_table(scope->snapshot, *module, &table, err));
		status = table ? table_visit(table, visit, context, err)
			       : CTXPROF_OK;
		table_unref(table);
		TRY(status);
	}
	return CTXPROF_OK;
}
