/* The command line of ctxprof-profdata, as words that line ends separate. */
#include "ingest/profdata/command.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	char **words = (char **)calloc(size + 2, sizeof(*words));
	struct profdata_command command;
	struct ctxprof_error err;

	if (!text || !words)
		abort();
	for (size_t i = 0; rest; i++)
		words[i] = strsep(&rest, "\n");
	if (!profdata_command_parse(&command, words, &err) &&
	    command.failure_mode > PROFDATA_FAIL_NEVER)
		abort();
	profdata_command_release(&command);
	free((void *)words);
	free(text);
	return 0;
}
