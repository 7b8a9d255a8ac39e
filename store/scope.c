/* Choosing series. */
#include "store/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

/* Writes the options that would pick `series` from among its rivals. */
typedef void describer(char *text, size_t size, const struct series *series);

static const char *build_of(const struct series *series)
{
	return *series->build ? series->build : NO_BUILD;
}

static void describe_kind(char *text, size_t size, const struct series *series)
{
	char kind[KIND_TEXT];

	snprintf(text, size, "--kind %s", kind_format(kind, series->kind));
}

static void describe_build(char *text, size_t size, const struct series *series)
{
	snprintf(text, size, "--service %s --build %s", series->service,
		 build_of(series));
}

static enum ctxprof_status fail_with_choices(struct ctxprof_error *err,
					     enum ctxprof_status status,
					     const char *problem,
					     const struct db_series_list *list,
					     describer *describe)
{
	char choices[6][MAX_SERVICE + MAX_BUILD + 32];
	size_t count = 0;

	error_set(err, status, "%s", problem);
	for (size_t i = 0; i < list->count && count < ARRAY_LENGTH(choices);
	     i++) {
		const size_t used = strlen(err->message);
		size_t first = 0;

		describe(choices[count], sizeof(*choices),
			 &list->items[i]->series);
		while (strcmp(choices[first], choices[count]))
			first++;
		if (first < count)
			continue;
		count++;
		snprintf(err->message + used, sizeof(err->message) - used,
			 "%s%s", count > 1 ? ", or " : "; choose ",
			 count < ARRAY_LENGTH(choices)
				 ? choices[first]
				 : "another that 'list' shows");
	}
	return status;
}

/* Keeps the series that can be added to one of the kind that `name` spells. */
static void keep_kind(struct db_series_list *list, const char *name)
{
	char text[KIND_TEXT];
	size_t named = 0, kept = 0;
	uint32_t kind = 0, sum;

	for (; named < list->count; named++) {
		kind = list->items[named]->series.kind;
		if (!strcasecmp(kind_format(text, kind), name))
			break;
	}
	for (size_t i = 0; named < list->count && i < list->count; i++)
		if (kind_add(kind, list->items[i]->series.kind, &sum))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

enum ctxprof_status scope_select(struct db_snapshot *snapshot,
				 const struct selector *selector,
				 struct db_series_list *list,
				 struct ctxprof_error *err)
{
	const struct db_period period = selector->period;
	const bool timed = period.since || period.until;
	enum ctxprof_status status;
	db_sums windows = { 0 };
	size_t kept = 0;

	if (period.until && period.until <= period.since)
		return fail(err, CTXPROF_USAGE,
			    "'since' must be earlier than 'until'");
	status = db_snapshot_series(snapshot, &selector->series, list, err);
	for (size_t i = 0; !status && i < list->count; i++) {
		const struct db_stored_series *stored = list->items[i];

		if (selector->has_id && stored->id != selector->id)
			continue;
		windows.count = 0;
		if (timed)
			status = db_snapshot_windows(snapshot, stored, period,
						     &windows, err);
		if (windows.count || !timed)
			list->items[kept++] = stored;
	}
	free(windows.items);
	list->count = kept;
	if (selector->kind)
		keep_kind(list, selector->kind);
	return status;
}

bool selector_covers(const struct selector *selector,
		     const struct db_reject *reject)
{
	const struct db_period period = selector->period;
	struct series likeliest = selector->series;
	struct ctxprof_error unused;

	if (reject->time < period.since ||
	    (period.until && reject->time >= period.until))
		return false;
	/* What is not known of it may well be what is wanted. */
	return !reject->series ||
	       series_override(&likeliest, reject->series, &unused) ||
	       series_matches(&likeliest, &selector->series);
}

static enum ctxprof_status explain_nothing(struct db_snapshot *snapshot,
					   struct selector selector,
					   struct ctxprof_error *err)
{
	const struct selector everything = { 0 };
	struct db_series_list all = { 0 }, near = { 0 };
	const char *kind = selector.kind;
	enum ctxprof_status status;

	selector.kind = NULL;
	if (!kind)
		selector.period = everything.period;
	status = scope_select(snapshot, &selector, &near, err)
			 ?: scope_select(snapshot, &everything, &all, err);
	if (status)
		goto done;
	status = CTXPROF_NOT_FOUND;
	if (!all.count)
		error_set(err, status, "the store holds no profiles");
	else if (!near.count)
		fail_with_choices(err, status, "no series matches", &all,
				  describe_build);
	else if (kind)
		fail_with_choices(err, status, "no series is of that kind",
				  &near, describe_kind);
	else
		error_set(err, status,
			  "no profile falls in that period; 'list' "
			  "shows the time that each series covers");
done:
	free((void *)all.items);
	free((void *)near.items);
	return status;
}

/* A build that no series has may be that of a shared library in some. */
static enum ctxprof_status select_library(struct scope *scope,
					  struct selector selector,
					  struct ctxprof_error *err)
{
	const size_t digits =
		MIN(strlen(selector.series.build), MODULE_TEXT - 1);
	struct db_series_list *list = &scope->series;
	char wanted[MODULE_TEXT], text[MODULE_TEXT];
	enum ctxprof_status status;
	keyed_array modules = { 0 };
	size_t kept = 0;

	if (digits < 4)
		return CTXPROF_OK;
	memcpy(wanted, selector.series.build, digits);
	*selector.series.build = '\0';
	free((void *)list->items);
	*list = (struct db_series_list){ 0 };
	status = scope_select(scope->snapshot, &selector, list, err);
	for (size_t i = 0; !status && i < list->count; i++) {
		modules.count = 0;
		status = scope_series_modules(scope->snapshot, list->items[i],
					      selector.period, &modules, err);
		array_each(module, &modules) {
			if (memcmp(module_format(text, module->key), wanted,
				   digits) != 0)
				continue;
			if (scope->module && scope->module != module->key) {
				status = fail(err, CTXPROF_AMBIGUOUS,
					      "several libraries have that "
					      "build; give more digits");
				break;
			}
			scope->module = module->key;
			list->items[kept++] = list->items[i];
		}
	}
	list->count = kept;
	free(modules.items);
	return status;
}

/* Returns how many are not. */
static size_t keep_contextual(struct db_series_list *list)
{
	const size_t before = list->count;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i]->series.kind & KIND_CONTEXTUAL)
			list->items[kept++] = list->items[i];
	list->count = kept;
	return before - kept;
}

/* Without a build id, only the service tells two programs apart. */
static bool same_build(const struct series *a, const struct series *b)
{
	return !strcmp(a->build, b->build) &&
	       (*a->build || !strcmp(a->service, b->service));
}

static bool differ_in_entry(uint32_t a, uint32_t b)
{
	return kind_add(a ^ KIND_ENTRY_FIRST, b, &a);
}

static enum ctxprof_status check_sum(struct scope *scope, unsigned needs,
				     struct ctxprof_error *err)
{
	const struct db_series_list *list = &scope->series;
	const struct series *first = &list->items[0]->series;

	scope->kind = first->kind;
	for (size_t i = 1; i < list->count; i++) {
		const struct series *series = &list->items[i]->series;

		if (needs & SCOPE_NEED_ONE_BUILD && !scope->module &&
		    !same_build(first, series))
			return fail_with_choices(
				err, CTXPROF_AMBIGUOUS,
				"this format cannot mix builds", list,
				describe_build);
		if (!kind_add(scope->kind, series->kind, &scope->kind))
			return fail_with_choices(
				err, CTXPROF_AMBIGUOUS,
				differ_in_entry(scope->kind, series->kind)
					? "the selection holds kinds of "
					  "profile that cannot be added, since "
					  "only some were built with -mllvm "
					  "-pgo-instrument-entry, as exports "
					  "of contexts are"
					: "the selection holds kinds of "
					  "profile that cannot be added",
				list, describe_kind);
	}
	return CTXPROF_OK;
}

enum ctxprof_status scope_open(struct scope *scope,
			       struct db_snapshot *snapshot,
			       const struct selector *selector, unsigned needs,
			       struct ctxprof_error *err)
{
	struct db_selection selection = {
		.period = selector->period,
		.half_life = selector->half_life,
	};
	struct selector wide = *selector;

	wide.period.or_changed = needs & SCOPE_NEED_LATE && !wide.period.until;
	*scope = (struct scope){ .snapshot = snapshot, .period = wide.period };
	TRY(scope_select(snapshot, &wide, &scope->series, err));
	if (!scope->series.count && !(needs & SCOPE_NEED_NO_SUM))
		TRY(select_library(scope, *selector, err));
	if (!scope->series.count)
		return explain_nothing(snapshot, *selector, err);
	if (needs & SCOPE_NEED_CONTEXTS)
		scope->passed_over = keep_contextual(&scope->series);
	if (!scope->series.count)
		return fail(err, CTXPROF_NOT_FOUND,
			    "this needs contextual profiles, and the "
			    "selection has only ordinary ones");
	if (needs & SCOPE_NEED_NO_SUM)
		return CTXPROF_OK;
	TRY(check_sum(scope, needs, err));
	selection.series = scope->series.items;
	selection.module = scope->module;
	selection.count = scope->series.count;
	return db_view_open(&scope->view, snapshot, &selection, err);
}

size_t scope_builds(const struct scope *scope)
{
	const struct db_series_list *series = &scope->series;
	size_t builds = 1;

	for (size_t i = 1; i < series->count; i++)
		builds += series->items[i]->dictionary !=
			  series->items[i - 1]->dictionary;
	return builds;
}

void scope_close(struct scope *scope)
{
	db_view_close(scope->view);
	free((void *)scope->series.items);
	free(scope->totals.items);
	free(scope->sums.items);
	free(scope->modules.items);
	*scope = (struct scope){ 0 };
}
