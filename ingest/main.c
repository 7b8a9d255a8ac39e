#include "ingest/verbs.h"

#include <signal.h>
#include <sys/resource.h>

static const struct ctxprof_verb *const verbs[] = {
	&ctxprof_verb_watch,  &ctxprof_verb_add,    &ctxprof_verb_serve,
	&ctxprof_verb_push,   &ctxprof_verb_check,  &ctxprof_verb_symbols,
	&ctxprof_verb_verify, &ctxprof_verb_backup, &ctxprof_verb_compact,
	&ctxprof_verb_prune,  &ctxprof_verb_delete, NULL,
};

static const struct ctxprof_program program = {
	.name = "ctxprof-ingest",
	.summary = "merge profiles into a store, each exactly once",
	.examples = "  ctxprof-ingest watch /var/spool/ctxprof\n"
		    "  ctxprof-ingest watch --once profiles/\n"
		    "  ctxprof-ingest add --service api old.profdata\n",
	.verbs = verbs,
};

/* Each of a spool's directories stays open, and so does each connection. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		(void)setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int main(int argc, char **argv)
{
	(void)signal(SIGXFSZ, SIG_IGN); /* a limit on size is a full disk */
	allow_many_files();
	return ctxprof_program_main(&program, argc, argv);
}
