/* rejects: the inputs that were not merged, and why. */
#include "query/answer.h"

#include <stdlib.h>

/* A reject that lasts beyond its visit. */
struct rejects_kept {
	struct db_reject reject;
	struct series series;
	char text[]; /* its name, then its reason */
};

/* The store is visited twice: to rank the rejects, and to keep the newest. */
struct visit {
	const struct selector *selector;
	struct query_ranking newest;
	size_t position;
	size_t *places; /* by position: its place in `newest` from 1, or 0 */
	struct rejects_kept **kept;
	bool failed;
};

static bool rank(void *context, const struct db_reject *reject)
{
	struct visit *visit = context;

	if (selector_covers(visit->selector, reject))
		query_ranking_offer(&visit->newest, reject->time, 0,
				    visit->position);
	visit->position++;
	return true;
}

static bool keep(void *context, const struct db_reject *reject)
{
	struct visit *visit = context;
	const size_t place = visit->places[visit->position++];
	const size_t name = strlen(reject->name) + 1;
	const size_t reason = strlen(reject->reason) + 1;
	struct rejects_kept *kept;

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

static enum ctxprof_status gather(struct db_snapshot *snapshot,
				  struct visit *visit,
				  struct ctxprof_error *err)
{
	TRY(db_snapshot_each_reject(snapshot, rank, visit, err));
	TRY(query_ranking_finish(&visit->newest, err));
	visit->places = calloc(visit->position + 1, sizeof(size_t));
	visit->kept = (struct rejects_kept **)calloc(
		visit->newest.list.count + 1, sizeof(struct rejects_kept *));
	if (!visit->places || !visit->kept)
		return fail_nomem(err);
	for (size_t i = 0; i < visit->newest.list.count; i++)
		visit->places[visit->newest.list.items[i].position] = i + 1;
	visit->position = 0;
	TRY(db_snapshot_each_reject(snapshot, keep, visit, err));
	return visit->failed ? fail_nomem(err) : CTXPROF_OK;
}

static void json_rejects(struct json_writer *json, const struct visit *visit)
{
	char id[ID_TEXT];

	json_begin_object(json, NULL);
	json_put_count(json, "total", visit->newest.offered);
	json_begin_array(json, "rejects");
	for (struct rejects_kept **kept = visit->kept; *kept; kept++) {
		const struct db_reject *reject = &(*kept)->reject;

		json_begin_object(json, NULL);
		json_put_text(json, "id", id_format(id, &reject->id));
		json_put_time(json, "time", reject->time);
		json_put_text(json, "code", status_name(reject->status));
		json_put_text(json, "name", reject->name);
		json_put_text(json, "reason", reject->reason);
		query_json_series(json, &(*kept)->series);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Not in columns, which would cut the reason short. */
static void print_rejects(struct query_answer *answer,
			  const struct visit *visit)
{
	FILE *out = answer->screen.out;
	char time[TIME_TEXT];

	for (struct rejects_kept **kept = visit->kept; *kept; kept++) {
		const struct db_reject *reject = &(*kept)->reject;

		fprintf(out, "%s  ", format_time(time, reject->time));
		screen_title(&answer->screen, span_of(reject->name));
		fprintf(out, "  %s: ", status_name(reject->status));
		cli_print_text(out, span_of(reject->reason));
		fputc('\n', out);
	}
	if (!visit->newest.offered)
		fputs("no rejects\n", out);
	query_answer_rest(answer, visit->newest.page, visit->newest.offered);
}

static enum ctxprof_status rejects(struct query_answer *answer,
				   struct ctxprof_error *err)
{
	struct visit visit = {
		.selector = &answer->ask->selector,
		.newest.page = query_answer_page(answer, 20, 0),
	};
	enum ctxprof_status status;

	TRY(query_answer_snapshot(answer, err));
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

const struct query_question query_ask_rejects = {
	.verb = {
		.name = "rejects",
		.summary = "list the inputs that were not merged, newest first",
		.groups = { { query_limit_options, 0 }, QUERY_ASK_GROUPS },
		.settings_size = sizeof(struct query_ask),
		.run = query_question_run,
	},
	.answer = rejects,
};
