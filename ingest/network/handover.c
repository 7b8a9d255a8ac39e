/* The network, in the executable that does not have it. */
#include "ingest/network/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char **arguments;

/* glibc gives constructors the arguments of main(). */
__attribute__((constructor)) static void keep_arguments(int argc, char **argv)
{
	(void)argc;
	arguments = argv;
}

enum ctxprof_status ctxprof_network_load(const struct ctxprof_network **out,
					 struct ctxprof_error *err)
{
	char *self = realpath("/proc/self/exe", NULL), *other;

	(void)out;
	if (!self)
		return ctxprof_fail_errno(err, "/proc/self/exe");
	*strrchr(self, '/') = '\0';
	if (asprintf(&other, "%s/../libexec/ctxprof-ingest", self) < 0) {
		free(self);
		return ctxprof_fail_nomem(err);
	}
	execv(other, arguments);
	ctxprof_error_set_errno(err, "cannot run %s", other);
	free(other);
	free(self);
	return ctxprof_failure(err);
}
