/* function, or --guid and --name: totals, and then the hottest contexts. */
#include "query/render/function.h"
#include "query/render/ordinary.h"
#include "query/source/match.h"

#include <stdlib.h>

struct function_settings {
	struct query_ask ask;
	struct query_maybe hash;
	size_t by; /* enum context_order */
	bool reverse;
};

static enum ctxprof_status parse_order(void *field, const char *text,
				       struct ctxprof_error *err)
{
	static const char *const orders[] = { "weight", "sum", "entries" };

	return cli_option_choose(text, (const void *)orders,
				 ARRAY_LENGTH(orders), sizeof(*orders), field,
				 err);
}

static const struct cli_option options[] = {
	{ "hash", "HASH", "only the shape with this structural hash",
	  query_option_maybe,
	  .offset = offsetof(struct function_settings, hash) },
	{ "by", "ORDER", "of contexts: weight, the default, sum or entries",
	  parse_order, .offset = offsetof(struct function_settings, by) },
	{ "reverse", NULL, "the least of the contexts first", cli_option_flag,
	  .offset = offsetof(struct function_settings, reverse) },
	{ 0 },
};

/* With NO_INDEX, that of a function which has none. */
static enum ctxprof_status study_shape(struct function_report *report,
				       uint32_t function,
				       struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct profile *profile = &answer->profile;
	struct query_ranking *hottest = &report->hottest;
	bool *outermost = query_outermost(profile);

	if (!outermost)
		return fail_nomem(err);
	hottest->offered = hottest->floor = hottest->list.count = 0;
	report->work = (struct query_weight){ 0 };
	report->divergence = (struct query_divergence){ 0 };
	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const struct query_weight *work = &answer->weights[i];
		const uint64_t keys[] = { work->all[report->measure],
					  work->own[QUERY_SUM],
					  *node_cells(profile, node) };

		if (!node_is_context(node) || node->target != function ||
		    !work->own[QUERY_SUM])
			continue;
		query_weight_add(&report->work, work, outermost[i]);
		if (report->kind & KIND_CONTEXTUAL)
			query_ranking_offer(hottest, keys[report->by],
					    keys[ORDER_ENTRIES], i);
	}
	free(outermost);
	if (hottest->offered > 1)
		report->divergence = query_find_divergence(
			&answer->maps, profile, function,
			report->summary.functions[function].counters);
	return query_ranking_finish(hottest, err);
}

static enum ctxprof_status load(struct function_report *report, uint64_t guid,
				struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	struct profile *profile = &answer->profile;
	unsigned flags = DB_LOAD_HASHES | DB_LOAD_SUBTREES | DB_LOAD_FOLDS;

	if (!(report->kind & KIND_CONTEXTUAL))
		flags = DB_LOAD_CHILDREN |
			(report->have_metadata ? 0 : DB_LOAD_METADATA);
	query_summary_release(&report->summary);
	profile_clear(profile);
	TRY(db_view_load_function(answer->scope.view, guid, flags, profile,
				  err));
	if (!report->have_metadata) {
		report->metadata = profile->metadata;
		report->have_metadata = true;
		profile->metadata = NULL;
	}
	TRY(query_match_builds(&answer->maps, profile, err));
	TRY(query_weigh(&answer->maps, profile, &answer->weights, err));
	query_namer_find_folds(&answer->namer, profile, profile);
	TRY(query_summary_init(&report->summary, profile, err));
	query_summary_diverge(&report->summary, profile);
	report->guid = guid;
	report->uncounted = false;
	return query_find_inlined(&answer->maps, guid, &report->inlined, err);
}

static enum ctxprof_status note_flags(void *context,
				      const struct definition *definition,
				      struct ctxprof_error *err)
{
	struct function_report *report = context;

	(void)err;
	if (definition->guid == report->guid &&
	    definition->raw->flags & RAW_DEFINITION_UNCOUNTED)
		report->uncounted = true;
	return CTXPROF_OK;
}

/* A build or a memory profile may know a function that has no counters. */
static enum ctxprof_status show_uncounted(struct function_report *report,
					  struct ctxprof_error *err)
{
	struct scope *scope = &report->answer->scope;
	bool known = render_memprof_knows(report->metadata, report->guid);

	if (!known)
		TRY(scope_defines(scope, report->guid, &known, err));
	if (!known)
		return CTXPROF_NOT_FOUND; /* as the lookup has said */
	if (!query_maps_uses(&report->answer->maps, report->guid))
		TRY(scope_each_definition(scope, note_flags, report, err));
	TRY(study_shape(report, NO_INDEX, err));
	report->work.own[QUERY_COST] = report->work.all[QUERY_COST] =
		report->inlined.cost;
	return render_function(
		report, &(struct function){ .guid = report->guid },
		&(struct query_function_summary){ .node = NO_INDEX }, err);
}

static enum ctxprof_status show_function(struct function_report *report,
					 uint64_t guid,
					 struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	const struct function_settings *settings = answer->call->settings;
	const struct profile *profile = &answer->profile;
	const struct db_total *totals;
	enum ctxprof_status status;
	size_t count;

	TRY(load(report, guid, err));
	status = scope_lookup(&answer->scope, guid,
			      settings->hash.given ? &settings->hash.value
						   : NULL,
			      &totals, &count, err);
	if (status == CTXPROF_NOT_FOUND)
		return show_uncounted(report, err);
	TRY(status);

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct function *shape = &profile->functions.items[i];
		bool wanted = false;

		for (size_t j = 0; j < count; j++)
			wanted |= function_alike(shape, &totals[j].function);
		if (!wanted || !report->summary.functions[i].counters)
			continue;
		TRY(study_shape(report, i, err));
		TRY(render_function(report, shape,
				    &report->summary.functions[i], err));
	}
	return CTXPROF_OK;
}

/* One function that is missing fails the answer; among many it is a remark. */
static enum ctxprof_status show_all(struct function_report *report,
				    const query_guids *guids,
				    struct ctxprof_error *err)
{
	struct query_answer *answer = report->answer;
	enum ctxprof_status missing = CTXPROF_OK;

	if (answer->as_json) {
		json_begin_object(&answer->json, NULL);
		json_begin_array(&answer->json, "functions");
	}
	array_each(guid, guids) {
		const enum ctxprof_status status =
			show_function(report, *guid, err);

		if (!status)
			continue;
		if (guids->count == 1 || !answer->local ||
		    (status != CTXPROF_NOT_FOUND && status != CTXPROF_MISMATCH))
			return status;
		cli_say("%s", err->message);
		missing = cli_fail_quietly(err, status);
	}
	if (answer->as_json) {
		json_end_array(&answer->json);
		json_end_object(&answer->json);
	}
	answer->complete = true;
	return missing ? cli_fail_quietly(err, missing) : CTXPROF_OK;
}

static enum ctxprof_status function(struct query_answer *answer,
				    struct ctxprof_error *err)
{
	const struct function_settings *settings = answer->call->settings;
	struct function_report report = {
		.answer = answer,
		.by = (enum context_order)settings->by,
		.hottest.reverse = settings->reverse,
		.hottest.page = query_answer_page(answer, 10, 0),
	};
	query_guids guids = { 0 };
	enum ctxprof_status status =
		query_answer_functions(answer, &guids, err);

	report.kind = answer->scope.kind;
	report.measure = query_best_measure(&answer->maps);
	if (!status)
		status = show_all(&report, &guids, err);
	query_summary_release(&report.summary);
	metadata_free(report.metadata);
	free(report.hottest.list.items);
	free(report.inlined.hosts.items);
	free(guids.items);
	return status;
}

const struct query_question query_ask_function = {
	.verb = {
		.name = "function",
		.operands = "[NAME|GUID...]",
		.max_operands = CLI_MANY,
		.summary = "show a function's totals and hottest contexts",
		.details = "With --guid or --name the verb may be left out.\n",
		.groups = { { query_function_options, 0 }, { options, 0 },
			    { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct function_settings),
		.run = query_question_run,
	},
	.answer = function,
};
