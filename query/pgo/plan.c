#include "query/pgo/plan.h"

#include "query/symbol.h"
#include "store/format/binary.h"

#include <stdlib.h>

static bool has_prefix(struct ctxprof_span text, struct ctxprof_span prefix)
{
	return text.length >= prefix.length &&
	       !memcmp(text.text, prefix.text, prefix.length);
}

/*
 * Give a static function's name the path that the maps call for. With `once`,
 * the name may be spelt that way already, and then it stays.
 */
static bool map_name(struct ctxprof_plan *plan, struct ctxprof_span *name,
		     bool once)
{
	const size_t symbol = ctxprof_symbol_of(*name).length;
	const struct ctxprof_span path = { name->text, name->length - symbol };

	for (size_t i = 0; path.length && i < plan->options->path_map_count;
	     i++) {
		const char *map = plan->options->path_maps[i];
		const struct ctxprof_span old = { map, strcspn(map, "=") };
		const struct ctxprof_span new =
			ctxprof_span_of(map + old.length + 1);

		if (!has_prefix(path, old))
			continue;
		if (once && new.length > old.length && has_prefix(path, new))
			break;
		ctxprof_buffer_clear(&plan->scratch);
		ctxprof_put(&plan->scratch, new.text, new.length);
		ctxprof_put(&plan->scratch, name->text + old.length,
			    name->length - old.length);
		*name = (struct ctxprof_span){ (const char *)plan->scratch.data,
					       plan->scratch.size };
		return true;
	}
	return false;
}

static enum ctxprof_status learn_name(struct ctxprof_plan *plan, uint64_t *guid,
				      struct ctxprof_span name,
				      struct ctxprof_error *err)
{
	if (map_name(plan, &name, false)) {
		if (plan->scratch.failed ||
		    !ctxprof_names_set(&plan->renamed, *guid, name))
			return ctxprof_fail_nomem(err);
		*guid = ctxprof_guid(name);
	}
	if (!ctxprof_names_set(&plan->names, *guid, name))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status
rename_counted(void *plan, const struct ctxprof_definition *definition,
	       uint64_t *guid, struct ctxprof_error *err)
{
	*guid = definition->guid;
	return learn_name(plan, guid, definition->name, err);
}

static enum ctxprof_status
rename_target(void *context, const struct ctxprof_definition *definition,
	      uint64_t *guid, struct ctxprof_error *err)
{
	struct ctxprof_plan *plan = context;
	struct ctxprof_span name = definition->name;
	const bool mapped = map_name(plan, &name, true);

	if (plan->scratch.failed)
		return ctxprof_fail_nomem(err);
	*guid = mapped ? ctxprof_guid(name) : definition->guid;
	return CTXPROF_OK;
}

uint64_t ctxprof_plan_guid(const struct ctxprof_plan *plan, uint64_t guid)
{
	const struct ctxprof_span name =
		ctxprof_names_get(&plan->renamed, guid);

	return name.text ? ctxprof_guid(name) : guid;
}

static enum ctxprof_status learn_profile(struct ctxprof_plan *plan,
					 struct ctxprof_error *err)
{
	const struct ctxprof_names *names = &plan->profile->names;

	ctxprof_array_each(name, &names->list) {
		uint64_t guid = name->guid;

		CTXPROF_TRY(learn_name(plan, &guid,
				       ctxprof_name_text(names, name), err));
	}
	ctxprof_array_each(table, &plan->profile->tables)
		CTXPROF_TRY(ctxprof_catalog_add(&plan->counted, *table,
						rename_counted, plan, err));
	return CTXPROF_OK;
}

static enum ctxprof_status learn_binary(struct ctxprof_plan *plan, size_t which,
					struct ctxprof_error *err)
{
	const char *path = plan->options->binaries[which];
	struct ctxprof_binary binary;
	enum ctxprof_status status = ctxprof_binary_open(&binary, path, err);

	if (!status && !binary.table)
		status = ctxprof_fail(err, CTXPROF_NOT_FOUND,
				      "%s has no function table; build it with "
				      "ctxprof-cc, at the -O level of the "
				      "optimised build",
				      path);
	if (status)
		goto done;
	if (!which)
		memcpy(plan->series.build, binary.build, sizeof(binary.build));
	status = ctxprof_catalog_add(&plan->targets, binary.table,
				     rename_target, plan, err);

	/* It may be the very module that was counted, whose table was lost. */
	ctxprof_array_each(function, &plan->profile->functions)
		if (!status && function->shape == binary.table->module)
			status = ctxprof_catalog_add(&plan->counted,
						     binary.table,
						     rename_counted, plan, err);
done:
	ctxprof_binary_close(&binary);
	return status;
}

void ctxprof_plan_match(const struct ctxprof_plan *plan, uint64_t hash,
			uint32_t counters, struct ctxprof_verdict *verdict)
{
	bool has_rival = false;

	if (!plan->options->binary_count)
		return;
	ctxprof_each_variant(variant, &plan->targets, verdict->guid) {
		if (variant->definition.hash != hash ||
		    variant->definition.counters != counters)
			has_rival = true;
		else if (!verdict->target)
			verdict->target = variant;
	}
	if (!verdict->target)
		verdict->fate =
			has_rival ? CTXPROF_FATE_CHANGED : CTXPROF_FATE_GONE;
	else if (has_rival && plan->matching == CTXPROF_MATCH_GUID)
		verdict->fate = CTXPROF_FATE_AMBIGUOUS;
}

/*
 * Find which definition was counted. Of a symbol's copies the linker keeps one,
 * but statics that share a name and a counter count were counted together.
 */
static void identify(struct ctxprof_plan *plan,
		     const struct ctxprof_function *function,
		     struct ctxprof_verdict *verdict)
{
	ctxprof_each_variant(variant, &plan->counted, verdict->guid) {
		const struct ctxprof_raw_definition *its = &variant->definition;
		const bool local = its->flags & CTXPROF_DEFINITION_LOCAL;

		if (variant->module != function->shape)
			continue;
		variant->ran |= !local || its->counters == function->counters;
		if (its->counters != function->counters)
			continue;
		if (!verdict->counted)
			verdict->counted = variant;
		else if (local &&
			 its->hash != verdict->counted->definition.hash)
			verdict->fate = CTXPROF_FATE_AMBIGUOUS;
	}
	if (!verdict->counted)
		verdict->fate = CTXPROF_FATE_NO_TABLE;
}

static void judge(struct ctxprof_plan *plan,
		  const struct ctxprof_function *function,
		  struct ctxprof_verdict *verdict)
{
	uint64_t hash = function->shape;

	verdict->guid = ctxprof_plan_guid(plan, function->guid);
	if (plan->series.kind & CTXPROF_KIND_CONTEXTUAL) {
		if (plan->matching == CTXPROF_MATCH_GUID &&
		    !plan->options->binary_count)
			return;
		identify(plan, function, verdict);
		if (verdict->fate)
			return;
		hash = verdict->counted->definition.hash;
	}
	ctxprof_plan_match(plan, hash, function->counters, verdict);
}

enum ctxprof_status ctxprof_plan_make(struct ctxprof_plan *plan,
				      struct ctxprof_pgo_report *report,
				      struct ctxprof_error *err)
{
	const struct ctxprof_pgo_options *options = plan->options;
	const struct ctxprof_profile *profile = plan->profile;

	report->text[0] = '\0';
	for (size_t i = 0; i < options->path_map_count; i++)
		if (!strchr(options->path_maps[i], '='))
			return ctxprof_fail(err, CTXPROF_USAGE,
					    "--path-map: expected OLD=NEW, "
					    "found '%s'",
					    options->path_maps[i]);
	plan->series = profile->series;
	CTXPROF_TRY(learn_profile(plan, err));
	for (size_t i = 0; i < options->binary_count; i++)
		CTXPROF_TRY(learn_binary(plan, i, err));
	ctxprof_catalog_sort(&plan->counted);
	ctxprof_catalog_sort(&plan->targets);

	plan->verdicts =
		calloc(profile->functions.count + 1, sizeof(*plan->verdicts));
	if (!plan->verdicts)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; i < profile->functions.count; i++)
		judge(plan, &profile->functions.items[i], &plan->verdicts[i]);
	return ctxprof_plan_report(plan, report, err);
}

static bool copy_name(const struct ctxprof_plan *plan,
		      struct ctxprof_profile *out, uint64_t guid)
{
	const struct ctxprof_span name = ctxprof_names_get(&plan->names, guid);

	return !name.text || ctxprof_names_set(&out->names, guid, name);
}

enum ctxprof_status ctxprof_plan_finish(const struct ctxprof_plan *plan,
					struct ctxprof_profile *out,
					struct ctxprof_error *err)
{
	out->series = plan->series;
	ctxprof_stats_add(&out->stats, &plan->profile->stats);
	ctxprof_array_each(function, &out->functions)
		if (!copy_name(plan, out, function->guid))
			return ctxprof_fail_nomem(err);
	ctxprof_array_each(node, &out->nodes)
		if ((ctxprof_node_is_edge(node) ||
		     node->kind == CTXPROF_NODE_VALUE_VTABLE) &&
		    !copy_name(plan, out, node->target))
			return ctxprof_fail_nomem(err);
	return ctxprof_profile_sort(out, err);
}

void ctxprof_plan_release(struct ctxprof_plan *plan)
{
	free(plan->verdicts);
	ctxprof_catalog_release(&plan->counted);
	ctxprof_catalog_release(&plan->targets);
	ctxprof_names_release(&plan->names);
	ctxprof_names_release(&plan->renamed);
	ctxprof_buffer_release(&plan->scratch);
}
