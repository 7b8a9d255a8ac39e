#include "base/cli/notify.h"

#include "base/cli/log.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void notify_ready(void)
{
	static const char state[] = "READY=1";
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t length = path ? strlen(path) : 0;
	const size_t size = offsetof(struct sockaddr_un, sun_path) + length;
	int fd;

	if (!length || size > sizeof(address))
		return;
	memcpy(address.sun_path, path, length);
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || sendto(fd, state, sizeof(state) - 1, 0,
			     (struct sockaddr *)&address, (socklen_t)size) < 0)
		cli_log("cannot notify %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
}
