/* The verbs of ctxprof-query, and the two ways in which they are run. */
#include "query/request.h"

#include <stdlib.h>
#include <unistd.h>

/* Paths that are spelt out grow with the square of their depth. */
#define REMOTE_PATH_STEPS 1000

static const struct cli_verb *const verbs[] = {
	&query_ask_function.verb,
	&query_ask_list.verb,
	&query_ask_top.verb,
	&query_ask_tree.verb,
	&query_ask_callers.verb,
	&query_ask_callees.verb,
	&query_ask_source.verb,
	&query_ask_history.verb,
	&query_ask_unused.verb,
	&query_ask_diff.verb,
	&query_ask_rejects.verb,
	&query_ask_export.verb,
	NULL,
};

const struct cli_program query_program = {
	.name = "ctxprof-query",
	.summary = "ask a profile store, or export from it",
	.examples =
		"  ctxprof-query --guid 0x6b2f8a7602e9d489\n"
		"  ctxprof-query --name handle_request --json\n"
		"  ctxprof-query top --service api --since 1d\n"
		"  ctxprof-query tree handle_request/parse@1\n"
		"  ctxprof-query source parse --path handle_request/parse@1\n"
		"  ctxprof-query diff --base-build 3f9a --build c07e\n"
		"  ctxprof-query export --format profdata -o api.profdata\n",
	.verbs = verbs,
	.implied = &query_ask_function.verb,
};

static enum ctxprof_status respond(struct query_answer *answer, FILE *out,
				   struct ctxprof_error *err)
{
	const struct query_question *question =
		(const struct query_question *)answer->call->verb;
	enum ctxprof_status status, trouble;

	answer->ask = answer->call->settings;
	answer->as_json = answer->ask->json || !answer->local;
	answer->namer.path_budget =
		answer->local ? UINT64_MAX : REMOTE_PATH_STEPS;
	answer->maps.scope = &answer->scope;
	answer->namer.maps = &answer->maps;
	answer->namer.narrow = answer->screen.columns;
	answer->screen.out = answer->json.out = out;
	answer->reply.content_type = "application/json";

	status = question->answer(answer, err);
	answer->complete |= !status;
	trouble = json_finish(&answer->json, err)
			  ?: query_namer_check(&answer->namer, err);
	answer->complete &= !trouble;

	query_answer_let_go(answer);
	query_namer_release(&answer->namer);
	query_maps_release(&answer->maps);
	free(answer->weights);
	profile_release(&answer->profile);
	return trouble ?: status;
}

static ssize_t keep_text(void *buffer, const char *text, size_t size)
{
	buffer_put(buffer, text, size);
	return (ssize_t)size;
}

/* The answer waits in memory, so that `less` never holds the store open. */
enum ctxprof_status query_question_run(const struct cli_call *call,
				       struct ctxprof_error *err)
{
	struct query_answer answer = { .call = call, .local = true };
	struct buffer text = { 0 };
	char samples[CLI_COUNT_TEXT];
	enum ctxprof_status status;
	FILE *out = fopencookie(&text, "w",
				(cookie_io_functions_t){ .write = keep_text });

	if (!out)
		return fail_nomem(err);
	screen_measure(&answer.screen, STDOUT_FILENO);
	cli_ticker_start(&answer.ticker);
	status = respond(&answer, out, err);
	cli_ticker_stop(&answer.ticker);
	db_close(answer.db);
	if (fclose(out) || text.failed)
		status = fail_nomem(err);
	else if (answer.complete && text.size)
		fwrite(text.data, 1, text.size, stdout);
	if (answer.complete && answer.json.preface.key && !fflush(stdout))
		cli_say("these counts are estimates, from %s samples",
			cli_format_count(samples, answer.json.preface.count));
	buffer_release(&text);
	return status;
}

enum ctxprof_status
query_request_run(struct db *db, const struct cli_words *source_dirs,
		  const char *verb, const struct query_parameter *parameters,
		  size_t count, FILE *out, struct query_reply *reply,
		  struct ctxprof_error *err)
{
	struct cli_call call = { 0 };
	struct query_answer answer = { .call = &call,
				       .db = db,
				       .served_dirs = source_dirs };
	enum ctxprof_status status = CTXPROF_OK;

	TRY(cli_program_verb(&query_program, verb, &call.verb, err));
	call.settings = cli_verb_settings(call.verb);
	if (!call.settings)
		return fail_nomem(err);
	for (size_t i = 0; !status && i < count; i++)
		status = cli_option_set(call.verb->groups, call.settings,
					parameters[i].name, parameters[i].value,
					false, err);
	if (!status)
		status = respond(&answer, out, err);
	if (!status && (fflush(out) || ferror(out)))
		status = fail_errno(err, "cannot write the answer");
	*reply = answer.reply;
	free(call.settings);
	return status;
}
