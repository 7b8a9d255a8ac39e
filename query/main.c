#include "query/answer.h"

#include <signal.h>

int main(int argc, char **argv)
{
	/* When the reader of a pipe has seen enough, so have we. */
	signal(SIGPIPE, SIG_DFL);
	return cli_program_main(&query_program, argc, argv);
}
