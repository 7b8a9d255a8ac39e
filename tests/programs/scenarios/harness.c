/* A snapshot goes to LABEL.snapshot, in the form that rawtext.c prints. */
#include <ctxprof.h>

#include "../context_line.h"
#include "scenario.h"

static int print(const struct ctxprof_context *context, void *file)
{
	print_context(file, context);
	return 0;
}

void harness_snapshot(const char *label)
{
	char name[64];
	FILE *file;

	snprintf(name, sizeof(name), "%s.snapshot", label);
	CHECK((file = fopen(name, "w")));
	CHECK(ctxprof_visit(print, file) == 0);
	CHECK(fclose(file) == 0);
}

void harness_restart(void)
{
	CHECK(ctxprof_reset() == 0);
}

void harness_call(void (*function)(void))
{
	function();
	WORK();
}
