#include "store/format/table.h"

#include <inttypes.h>

static enum ctxprof_status check_limits(const struct ctxprof_definition *found,
					struct ctxprof_error *err)
{
	if (!found->counters || found->counters > CTXPROF_MAX_COUNTERS ||
	    found->raw->callsites > CTXPROF_MAX_SITES ||
	    found->raw->size_sites > CTXPROF_MAX_SITES ||
	    found->raw->indirect_sites > found->raw->callsites)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "function table: function 0x%016" PRIx64
				    " has an impossible shape",
				    found->guid);
	if (found->name.length > CTXPROF_MAX_NAME)
		return ctxprof_fail(err, CTXPROF_LIMIT,
				    "function table: a name is longer than "
				    "%" PRIu32 " bytes",
				    CTXPROF_MAX_NAME);
	return CTXPROF_OK;
}

static enum ctxprof_status explain(const struct ctxprof_raw_error *error,
				   struct ctxprof_error *err)
{
	if (!error->status)
		return CTXPROF_OK;
	return ctxprof_fail(err,
			    error->status == CTXPROF_RAW_NEWER
				    ? CTXPROF_UNSUPPORTED
				    : CTXPROF_CORRUPT,
			    "function table: at byte %" PRIu64
			    ": expected %s, found %" PRIu64,
			    error->offset, error->expected, error->found);
}

static bool spell_name(struct ctxprof_definition *found,
		       struct ctxprof_buffer *text)
{
	found->name = ctxprof_span_of(found->raw->symbol);
	if (!(found->raw->flags & CTXPROF_DEFINITION_LOCAL))
		return true;
	ctxprof_buffer_clear(text);
	ctxprof_put(text, found->unit->source, strlen(found->unit->source));
	ctxprof_put(text, ";", 1);
	ctxprof_put(text, found->name.text, found->name.length + 1);
	found->name = (struct ctxprof_span){ (const char *)text->data,
					     text->size - 1 };
	return !text->failed;
}

enum ctxprof_status ctxprof_table_visit(const struct ctxprof_table *table,
					ctxprof_definition_visitor *visit,
					void *context,
					struct ctxprof_error *err)
{
	struct ctxprof_raw_table at = { .bytes = table->data,
					.size = table->size };
	struct ctxprof_raw_definition raw;
	struct ctxprof_buffer text = { 0 };
	enum ctxprof_status status = CTXPROF_OK;

	while (!status && ctxprof_raw_table_next(&at, &raw)) {
		struct ctxprof_definition found = {
			.guid = raw.guid,
			.hash = raw.hash,
			.counters = raw.counters,
			.raw = &raw,
			.unit = &at.unit,
		};

		if (raw.flags & CTXPROF_DEFINITION_VANISHED)
			continue;
		if (spell_name(&found, &text))
			status = check_limits(&found, err);
		else
			status = ctxprof_fail_nomem(err);
		if (!status && visit)
			status = visit(context, &found, err);
	}
	ctxprof_buffer_release(&text);
	return status ? status : explain(&at.error, err);
}

/* A profile's functions by GUID, leaving its own index as the reader had it. */
struct application {
	struct ctxprof_profile *profile;
	struct ctxprof_index index;
	uint64_t module;
};

static uint64_t hash_guid(const void *items, size_t position)
{
	const struct ctxprof_function *functions = items;

	return ctxprof_mix(functions[position].guid, 0);
}

static enum ctxprof_status apply(void *context,
				 const struct ctxprof_definition *definition,
				 struct ctxprof_error *err)
{
	struct application *to = context;

	ctxprof_index_probe(slot, &to->index,
			    ctxprof_mix(definition->guid, 0)) {
		struct ctxprof_function *function =
			&to->profile->functions.items[*slot];

		if (function->guid == definition->guid &&
		    function->shape == to->module &&
		    function->counters == definition->counters) {
			function->hashed = true;
			function->hash = definition->hash;
		}
	}
	if (!ctxprof_names_set(&to->profile->names, definition->guid,
			       definition->name))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_profile_apply_tables(struct ctxprof_profile *profile,
			     struct ctxprof_error *err)
{
	struct application to = { .profile = profile };
	enum ctxprof_status status = CTXPROF_OK;

	if (!profile->tables.count)
		return CTXPROF_OK;
	if (!ctxprof_index_update(&to.index, profile->functions.items,
				  profile->functions.count, hash_guid))
		status = ctxprof_fail_nomem(err);
	for (size_t i = 0; !status && i < profile->tables.count; i++) {
		to.module = profile->tables.items[i]->module;
		status = ctxprof_table_visit(profile->tables.items[i], apply,
					     &to, err);
	}
	ctxprof_index_release(&to.index);
	return status;
}
