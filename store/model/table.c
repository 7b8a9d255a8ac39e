#include "store/model/table.h"

#include "store/model/source.h"

#include <inttypes.h>

static enum ctxprof_status check_limits(const struct definition *found,
					struct ctxprof_error *err)
{
	if (!found->counters || found->counters > MAX_COUNTERS ||
	    found->raw->callsites > MAX_SITES ||
	    found->raw->size_sites > MAX_SITES ||
	    found->raw->indirect_sites > found->raw->callsites)
		return fail(err, CTXPROF_CORRUPT,
			    "function table: function 0x%016" PRIx64
			    " has an impossible shape",
			    found->guid);
	if (found->name.length > MAX_NAME)
		return fail(err, CTXPROF_LIMIT,
			    "function table: a name is longer than "
			    "%" PRIu32 " bytes",
			    MAX_NAME);
	return CTXPROF_OK;
}

static enum ctxprof_status explain(const struct raw_error *error,
				   struct ctxprof_error *err)
{
	if (!error->status)
		return CTXPROF_OK;
	return fail(err,
		    error->status == RAW_NEWER ? CTXPROF_UNSUPPORTED
					       : CTXPROF_CORRUPT,
		    "function table: at byte %" PRIu64
		    ": expected %s, found %" PRIu64,
		    error->offset, error->expected, error->found);
}

static bool spell_name(struct definition *found, struct buffer *text)
{
	found->name = span_of(found->raw->symbol);
	if (!(found->raw->flags & RAW_DEFINITION_LOCAL))
		return true;
	buffer_clear(text);
	buffer_put(text, found->unit->source, strlen(found->unit->source));
	buffer_put(text, ";", 1);
	buffer_put(text, found->name.text, found->name.length + 1);
	found->name = (struct span){ (const char *)text->data, text->size - 1 };
	return !text->failed;
}

enum ctxprof_status table_visit(const struct function_table *table,
				definition_visitor *visit, void *context,
				struct ctxprof_error *err)
{
	struct raw_table at = { .bytes = table->data, .size = table->size };
	struct raw_definition raw;
	struct buffer text = { 0 };
	enum ctxprof_status status = CTXPROF_OK;

	if (table->is_source_map)
		return visit ? CTXPROF_OK : source_map_check(table, err);
	while (!status && raw_table_next(&at, &raw)) {
		struct definition found = {
			.guid = raw.guid,
			.hash = raw.hash,
			.counters = raw.counters,
			.raw = &raw,
			.unit = &at.unit,
		};

		if (raw.flags & RAW_DEFINITION_VANISHED)
			continue;
		if (spell_name(&found, &text))
			status = check_limits(&found, err);
		else
			status = fail_nomem(err);
		if (!status && visit)
			status = visit(context, &found, err);
	}
	buffer_release(&text);
	return status ? status : explain(&at.error, err);
}

/* A profile's functions by GUID, leaving its own index as the reader had it. */
struct application {
	struct profile *profile;
	struct hash_index index;
	uint64_t module;
};

static uint64_t hash_guid(const void *items, size_t position)
{
	const struct function *functions = items;

	return hash_mix(functions[position].guid, 0);
}

static enum ctxprof_status apply(void *context,
				 const struct definition *definition,
				 struct ctxprof_error *err)
{
	struct application *to = context;

	index_probe(slot, &to->index, hash_mix(definition->guid, 0)) {
		struct function *function =
			&to->profile->functions.items[*slot];

		if (function->guid == definition->guid &&
		    function->shape == to->module &&
		    function->counters == definition->counters) {
			function->hashed = true;
			function->hash = definition->hash;
		}
	}
	if (!names_set(&to->profile->names, definition->guid, definition->name))
		return fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status profile_apply_tables(struct profile *profile,
					 struct ctxprof_error *err)
{
	struct application to = { .profile = profile };
	enum ctxprof_status status = CTXPROF_OK;

	if (!profile->tables.count)
		return CTXPROF_OK;
	if (!index_update(&to.index, profile->functions.items,
			  profile->functions.count, hash_guid))
		status = fail_nomem(err);
	for (size_t i = 0; !status && i < profile->tables.count; i++) {
		to.module = profile->tables.items[i]->module;
		status = table_visit(profile->tables.items[i], apply, &to, err);
	}
	index_release(&to.index);
	return status;
}
