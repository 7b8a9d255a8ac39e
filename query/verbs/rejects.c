/* rejects: the inputs that were not merged, and why. */
#include "query/answer.h"

#include <stdlib.h>

/* A reject that lasts beyond its visit. */
struct kept {
	struct ctxprof_reject reject;
	struct ctxprof_series series;
	char text[]; /* its name, then its reason */
};

/* The store is visited twice: to rank the rejects, and to keep the newest. */
struct visit {
	const struct ctxprof_selector *selector;
	struct ctxprof_ranking newest;
	size_t position;
	size_t *places; /* by position: its place in `newest` from 1, or 0 */
	struct kept **kept;
	bool failed;
};

static bool rank(void *context, const struct ctxprof_reject *reject)
{
	struct visit *visit = context;

	if (ctxprof_selector_covers(visit->selector, reject))
		ctxprof_ranking_offer(&visit->newest, reject->time, 0,
				      visit->position);
	visit->position++;
	return true;
}

static bool keep(void *context, const struct ctxprof_reject *reject)
{
	struct visit *visit = context;
	const size_t place = visit->places[visit->position++];
	const size_t name = strlen(reject->name) + 1;
	const size_t reason = strlen(reject->reason) + 1;
	struct kept *kept;

	if (!place)
		return true;
	kept = visit->kept[place - 1] =
		calloc(1, sizeof(*kept) + name + reason);
	visit->failed = !kept;
	if (!kept)
		return false;
	kept->reject = *reject;
	kept->reject.name = memcpy(kept->text, reject->name, name);
	kept->reject.reason = memcpy(kept->text + name, reject->reason, reason);
	if (reject->series)
		kept->series = *reject->series;
	return true;
}

static enum ctxprof_status gather(struct ctxprof_snapshot *snapshot,
				  struct visit *visit,
				  struct ctxprof_error *err)
{
	CTXPROF_TRY(ctxprof_snapshot_each_reject(snapshot, rank, visit, err));
	CTXPROF_TRY(ctxprof_ranking_finish(&visit->newest, err));
	visit->places = calloc(visit->position + 1, sizeof(size_t));
	visit->kept = (struct kept **)calloc(visit->newest.list.count + 1,
					     sizeof(struct kept *));
	if (!visit->places || !visit->kept)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; i < visit->newest.list.count; i++)
		visit->places[visit->newest.list.items[i].position] = i + 1;
	visit->position = 0;
	CTXPROF_TRY(ctxprof_snapshot_each_reject(snapshot, keep, visit, err));
	return visit->failed ? ctxprof_fail_nomem(err) : CTXPROF_OK;
}

static void json_rejects(struct ctxprof_json *json, const struct visit *visit)
{
	char id[CTXPROF_ID_TEXT];

	ctxprof_json_object(json, NULL);
	ctxprof_json_count(json, "total", visit->newest.offered);
	ctxprof_json_array(json, "rejects");
	for (struct kept **kept = visit->kept; *kept; kept++) {
		const struct ctxprof_reject *reject = &(*kept)->reject;

		ctxprof_json_object(json, NULL);
		ctxprof_json_text(json, "id",
				  ctxprof_id_format(id, &reject->id));
		ctxprof_json_time(json, "time", reject->time);
		ctxprof_json_text(json, "code",
				  ctxprof_status_name(reject->status));
		ctxprof_json_text(json, "name", reject->name);
		ctxprof_json_text(json, "reason", reject->reason);
		ctxprof_json_series(json, &(*kept)->series);
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
	ctxprof_json_end_object(json);
}

/* Not in columns, which would cut the reason short. */
static void print_rejects(struct ctxprof_answer *answer,
			  const struct visit *visit)
{
	FILE *out = answer->screen.out;
	char time[CTXPROF_TIME_TEXT];

	for (struct kept **kept = visit->kept; *kept; kept++) {
		const struct ctxprof_reject *reject = &(*kept)->reject;

		fprintf(out, "%s  ", ctxprof_format_time(time, reject->time));
		ctxprof_screen_title(&answer->screen,
				     ctxprof_span_of(reject->name));
		fprintf(out, "  %s: ", ctxprof_status_name(reject->status));
		ctxprof_print_text(out, ctxprof_span_of(reject->reason));
		fputc('\n', out);
	}
	if (!visit->newest.offered)
		fputs("no rejects\n", out);
	ctxprof_answer_rest(answer, &visit->newest);
}

static enum ctxprof_status rejects(struct ctxprof_answer *answer,
				   struct ctxprof_error *err)
{
	struct visit visit = {
		.selector = &answer->ask->selector,
		.newest.limit = ctxprof_answer_limit(answer, 20),
	};
	enum ctxprof_status status;

	CTXPROF_TRY(ctxprof_answer_snapshot(answer, err));
	status = gather(answer->snapshot, &visit, err);
	if (!status && answer->as_json)
		json_rejects(&answer->json, &visit);
	else if (!status)
		print_rejects(answer, &visit);
	for (size_t i = 0; visit.kept && i < visit.newest.list.count; i++)
		free(visit.kept[i]);
	free((void *)visit.kept);
	free(visit.places);
	free(visit.newest.list.items);
	return status;
}

const struct ctxprof_question ctxprof_ask_rejects = {
	.verb = {
		.name = "rejects",
		.summary = "list the inputs that were not merged, newest first",
		.groups = { { ctxprof_limit_options, 0 }, CTXPROF_ASK_GROUPS },
		.settings_size = sizeof(struct ctxprof_ask),
		.run = ctxprof_question_run,
	},
	.answer = rejects,
};
