/* The verbs of ctxprof-query, and the two ways in which they are run. */
#include "query/answer.h"

#include <stdlib.h>
#include <unistd.h>

static const struct ctxprof_verb *const verbs[] = {
	&ctxprof_ask_function.verb, &ctxprof_ask_list.verb,
	&ctxprof_ask_top.verb,	    &ctxprof_ask_tree.verb,
	&ctxprof_ask_callers.verb,  &ctxprof_ask_callees.verb,
	&ctxprof_ask_diff.verb,	    &ctxprof_ask_rejects.verb,
	&ctxprof_ask_export.verb,   NULL,
};

const struct ctxprof_program ctxprof_query_program = {
	.name = "ctxprof-query",
	.summary = "ask a profile store, or export from it",
	.examples =
		"  ctxprof-query --guid 0x6b2f8a7602e9d489\n"
		"  ctxprof-query --name handle_request --json\n"
		"  ctxprof-query top --service api --since 1d\n"
		"  ctxprof-query tree handle_request/parse@1\n"
		"  ctxprof-query diff --base-build 3f9a --build c07e\n"
		"  ctxprof-query export --format profdata -o api.profdata\n",
	.verbs = verbs,
	.implied = &ctxprof_ask_function.verb,
};

static enum ctxprof_status respond(struct ctxprof_answer *answer, FILE *out,
				   struct ctxprof_error *err)
{
	const struct ctxprof_question *question =
		(const struct ctxprof_question *)answer->call->verb;
	enum ctxprof_status status, trouble;

	answer->ask = answer->call->settings;
	answer->as_json = answer->ask->json || !answer->local;
	answer->screen.out = answer->json.out = out;
	answer->reply.content_type = "application/json";

	status = question->answer(answer, err);
	answer->complete |= !status;
	trouble = ctxprof_json_finish(&answer->json, err)
			  ?: ctxprof_namer_check(&answer->namer, err);
	answer->complete &= !trouble;

	ctxprof_answer_let_go(answer);
	ctxprof_namer_release(&answer->namer);
	ctxprof_profile_release(&answer->profile);
	return trouble ?: status;
}

static ssize_t keep_text(void *buffer, const char *text, size_t size)
{
	ctxprof_put(buffer, text, size);
	return (ssize_t)size;
}

/* The answer waits in memory, so that a pager never holds the store open. */
enum ctxprof_status ctxprof_question_run(const struct ctxprof_call *call,
					 struct ctxprof_error *err)
{
	struct ctxprof_answer answer = { .call = call, .local = true };
	struct ctxprof_buffer text = { 0 };
	enum ctxprof_status status;
	FILE *out = fopencookie(&text, "w",
				(cookie_io_functions_t){ .write = keep_text });

	if (!out)
		return ctxprof_fail_nomem(err);
	ctxprof_screen_measure(&answer.screen, STDOUT_FILENO);
	ctxprof_ticker_start(&answer.ticker);
	status = respond(&answer, out, err);
	ctxprof_ticker_stop(&answer.ticker);
	ctxprof_db_close(answer.db);
	if (fclose(out) || text.failed)
		status = ctxprof_fail_nomem(err);
	else if (answer.complete && text.size)
		fwrite(text.data, 1, text.size, stdout);
	ctxprof_buffer_release(&text);
	return status;
}

enum ctxprof_status
ctxprof_request_run(struct ctxprof_db *db, const char *verb,
		    const struct ctxprof_parameter *parameters, size_t count,
		    FILE *out, struct ctxprof_reply *reply,
		    struct ctxprof_error *err)
{
	struct ctxprof_call call = { 0 };
	struct ctxprof_answer answer = { .call = &call, .db = db };
	enum ctxprof_status status = CTXPROF_OK;

	CTXPROF_TRY(ctxprof_program_verb(&ctxprof_query_program, verb,
					 &call.verb, err));
	call.settings = ctxprof_verb_settings(call.verb);
	if (!call.settings)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; !status && i < count; i++)
		status = ctxprof_option_set(call.verb->groups, call.settings,
					    parameters[i].name,
					    parameters[i].value, false, err);
	if (!status)
		status = respond(&answer, out, err);
	if (!status && (fflush(out) || ferror(out)))
		status = ctxprof_fail_errno(err, "cannot write the answer");
	*reply = answer.reply;
	free(call.settings);
	return status;
}
