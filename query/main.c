#include "query/answer.h"

#include <signal.h>

int main(int argc, char **argv)
{
	/* When the reader of a pipe has seen enough, so have we. */
	signal(SIGPIPE, SIG_DFL);
	return ctxprof_program_main(&ctxprof_query_program, argc, argv);
}
