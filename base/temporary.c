#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *temporary_directory(void)
{
	const char *given = secure_getenv("TMPDIR");

	return given && *given ? given : "/var/tmp";
}

int temporary_open(void)
{
	const char *directory = temporary_directory();
	int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char path[PATH_MAX];

	if (fd < 0 && errno == EOPNOTSUPP) {
		(void)snprintf(path, sizeof(path), "%s/ctxprof.XXXXXX",
			       directory);
		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0)
			(void)unlink(path);
	}
	return fd;
}
