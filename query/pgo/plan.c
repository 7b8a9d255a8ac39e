#include "query/pgo/plan.h"

#include "query/symbol.h"
#include "store/format/elf/binary.h"

#include <stdlib.h>

static bool has_prefix(struct span text, struct span prefix)
{
	return text.length >= prefix.length &&
	       !memcmp(text.text, prefix.text, prefix.length);
}

/*
 * Give a static function's name the path that the maps call for. With `once`,
 * the name may be spelt that way already, and then it stays.
 */
static bool map_name(struct pgo_plan *plan, struct span *name, bool once)
{
	const size_t symbol = query_symbol_of(*name).length;
	const struct span path = { name->text, name->length - symbol };

	for (size_t i = 0; path.length && i < plan->options->path_map_count;
	     i++) {
		const char *map = plan->options->path_maps[i];
		const struct span old = { map, strcspn(map, "=") };
		const struct span new = span_of(map + old.length + 1);

		if (!has_prefix(path, old))
			continue;
		if (once && new.length > old.length && has_prefix(path, new))
			break;
		buffer_clear(&plan->scratch);
		buffer_put(&plan->scratch, new.text, new.length);
		buffer_put(&plan->scratch, name->text + old.length,
			   name->length - old.length);
		*name = (struct span){ (const char *)plan->scratch.data,
				       plan->scratch.size };
		return true;
	}
	return false;
}

static enum ctxprof_status learn_name(struct pgo_plan *plan, uint64_t *guid,
				      struct span name,
				      struct ctxprof_error *err)
{
	const struct names *renames = plan->options->renames;
	const struct span renamed =
		renames ? names_get(renames, *guid) : (struct span){ 0 };

	if (renamed.text)
		name = renamed;
	if (map_name(plan, &name, false) || renamed.text) {
		if (plan->scratch.failed ||
		    !names_set(&plan->renamed, *guid, name))
			return fail_nomem(err);
		*guid = guid_of(name);
	}
	if (!names_set(&plan->names, *guid, name))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status rename_counted(void *plan,
					  const struct definition *definition,
					  uint64_t *guid,
					  struct ctxprof_error *err)
{
	*guid = definition->guid;
	return learn_name(plan, guid, definition->name, err);
}

static enum ctxprof_status rename_target(void *context,
					 const struct definition *definition,
					 uint64_t *guid,
					 struct ctxprof_error *err)
{
	struct pgo_plan *plan = context;
	struct span name = definition->name;
	const bool mapped = map_name(plan, &name, true);

	if (plan->scratch.failed)
		return fail_nomem(err);
	*guid = mapped ? guid_of(name) : definition->guid;
	return CTXPROF_OK;
}

uint64_t pgo_plan_guid(const struct pgo_plan *plan, uint64_t guid)
{
	const struct span name = names_get(&plan->renamed, guid);

	return name.text ? guid_of(name) : guid;
}

static enum ctxprof_status learn_profile(struct pgo_plan *plan,
					 struct ctxprof_error *err)
{
	const struct names *names = &plan->tape->profile.names;

	array_each(name, &names->list) {
		uint64_t guid = name->guid;

		TRY(learn_name(plan, &guid, name_text(names, name), err));
	}
	array_each(table, &plan->tape->profile.tables)
		TRY(pgo_variants_add(&plan->counted, *table, rename_counted,
				     plan, err));
	return CTXPROF_OK;
}

static enum ctxprof_status learn_binary(struct pgo_plan *plan, size_t which,
					struct ctxprof_error *err)
{
	const char *path = plan->options->binaries[which];
	struct binary binary;
	enum ctxprof_status status = binary_open(&binary, path, err);

	if (!status && !binary.table)
		status = fail(err, CTXPROF_NOT_FOUND,
			      "%s has no function table; build it with "
			      "ctxprof-cc, at the -O level of the "
			      "optimised build",
			      path);
	if (status)
		goto done;
	if (!which)
		memcpy(plan->series.build, binary.build, sizeof(binary.build));
	status = pgo_variants_add(&plan->targets, binary.table, rename_target,
				  plan, err);

	/* It may be the very module that was counted, whose table was lost. */
	array_each(function, &plan->tape->profile.functions)
		if (!status && function->shape == binary.table->module)
			status = pgo_variants_add(&plan->counted, binary.table,
						  rename_counted, plan, err);
done:
	binary_close(&binary);
	return status;
}

void pgo_plan_match(const struct pgo_plan *plan, uint64_t hash,
		    uint32_t counters, struct pgo_verdict *verdict)
{
	bool has_rival = false;

	if (!plan->options->binary_count)
		return;
	pgo_each_variant(variant, &plan->targets, verdict->guid) {
		if (variant->definition.hash != hash ||
		    variant->definition.counters != counters)
			has_rival = true;
		else if (!verdict->target)
			verdict->target = variant;
	}
	if (!verdict->target)
		verdict->fate = has_rival ? PGO_FATE_CHANGED : PGO_FATE_GONE;
	else if (has_rival && plan->matching == PGO_MATCH_GUID)
		verdict->fate = PGO_FATE_AMBIGUOUS;
}

/*
 * Find which definition was counted. Statics that share a name and a counter
 * count were counted together. A table of 0.1.0 also lists copies that the
 * linker dropped, which must not be called cold.
 */
static void identify(struct pgo_plan *plan, const struct function *function,
		     struct pgo_verdict *verdict)
{
	pgo_each_variant(variant, &plan->counted, verdict->guid) {
		const struct raw_definition *its = &variant->definition;
		const bool local = its->flags & RAW_DEFINITION_LOCAL;

		if (variant->module != function->shape)
			continue;
		variant->ran |= its->counters == function->counters ||
				!(its->flags &
				  (RAW_DEFINITION_LOCAL | RAW_DEFINITION_TWIN));
		if (its->counters != function->counters)
			continue;
		if (!verdict->counted)
			verdict->counted = variant;
		else if (local &&
			 its->hash != verdict->counted->definition.hash)
			verdict->fate = PGO_FATE_AMBIGUOUS;
	}
	if (!verdict->counted)
		verdict->fate = PGO_FATE_NO_TABLE;
}

static void judge(struct pgo_plan *plan, const struct function *function,
		  struct pgo_verdict *verdict)
{
	uint64_t hash = function->shape;

	verdict->guid = pgo_plan_guid(plan, function->guid);
	if (plan->series.kind & KIND_CONTEXTUAL) {
		if (plan->matching == PGO_MATCH_GUID &&
		    !plan->options->binary_count)
			return;
		identify(plan, function, verdict);
		if (verdict->fate)
			return;
		hash = verdict->counted->definition.hash;
	}
	pgo_plan_match(plan, hash, function->counters, verdict);
}

enum ctxprof_status pgo_plan_make(struct pgo_plan *plan,
				  struct pgo_report *report,
				  struct ctxprof_error *err)
{
	const struct pgo_options *options = plan->options;
	const struct profile *profile = &plan->tape->profile;

	report->text[0] = '\0';
	for (size_t i = 0; i < options->path_map_count; i++)
		if (!strchr(options->path_maps[i], '='))
			return fail(err, CTXPROF_USAGE,
				    "--path-map: expected OLD=NEW, "
				    "found '%s'",
				    options->path_maps[i]);
	plan->series = profile->series;
	TRY(learn_profile(plan, err));
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(learn_binary(plan, i, err));
	pgo_variants_sort(&plan->counted);
	pgo_variants_sort(&plan->targets);

	plan->verdicts =
		calloc(profile->functions.count + 1, sizeof(*plan->verdicts));
	if (!plan->verdicts)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->functions.count; i++)
		judge(plan, &profile->functions.items[i], &plan->verdicts[i]);
	return pgo_plan_report(plan, report, err);
}

static bool copy_name(const struct pgo_plan *plan, struct profile *out,
		      uint64_t guid)
{
	const struct span name = names_get(&plan->names, guid);

	return !name.text || names_set(&out->names, guid, name);
}

enum ctxprof_status pgo_plan_finish(const struct pgo_plan *plan,
				    struct tape *tape, bool filled,
				    struct ctxprof_error *err)
{
	struct profile *out = &tape->profile;

	out->series = plan->series;
	stats_add(&out->stats, &plan->tape->profile.stats);
	array_each(function, &out->functions)
		if (!copy_name(plan, out, function->guid))
			return fail_nomem(err);
	array_each(node, &out->nodes)
		if (tape->in_memory &&
		    (node_is_edge(node) || node->kind == NODE_VALUE_VTABLE) &&
		    !copy_name(plan, out, node->target))
			return fail_nomem(err);
	return tape_finish(tape, filled, err);
}

void pgo_plan_release(struct pgo_plan *plan)
{
	free(plan->verdicts);
	pgo_variants_release(&plan->counted);
	pgo_variants_release(&plan->targets);
	names_release(&plan->names);
	names_release(&plan->renamed);
	buffer_release(&plan->scratch);
}
