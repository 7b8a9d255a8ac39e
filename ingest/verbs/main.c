#include "ingest/verbs/verbs.h"

#include <signal.h>
#include <sys/resource.h>

static const struct cli_verb *const verbs[] = {
	&ingest_verb_watch,  &ingest_verb_add,	  &ingest_verb_serve,
	&ingest_verb_push,   &ingest_verb_check,  &ingest_verb_symbols,
	&ingest_verb_verify, &ingest_verb_backup, &ingest_verb_compact,
	&ingest_verb_prune,  &ingest_verb_delete, NULL,
};

static const struct cli_program program = {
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
	return cli_program_main(&program, argc, argv);
}
