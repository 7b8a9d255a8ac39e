#include "runtime/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/hex.h"
#include "runtime/os.h"
#include "runtime/raw/checksum.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#define SUFFIX ".ctxraw"

/* Processes share a pool if they have the same build, service and labels. */
static void pool_signature(char *out)
{
	const struct rt_image *image = &rt_registry_host()->image;
	const char *service = rt_settings.service;
	const char *labels = rt_settings.labels;
	const uint64_t parts[] = {
		raw_checksum(image->build, image->build_size),
		raw_checksum(service, strlen(service)),
		raw_checksum(labels, strlen(labels)),
	};
	uint64_t signature = raw_checksum(parts, sizeof(parts));

	format_hex(out, &signature, sizeof(signature));
}

static bool expand(struct rt_names *names, const char *pattern)
{
	const struct rt_image *image = &rt_registry_host()->image;
	size_t length = 0;

	if (*pattern != '/')
		length = (size_t)snprintf(names->wanted, PATH_MAX, "%s/",
					  rt_settings.directory);
	for (; *pattern && length < PATH_MAX; pattern++) {
		char text[2 * RAW_BUILD_MAX + 1] = { *pattern };
		int field = *pattern == '%' ? *++pattern : 0;
		struct utsname system;

		if (field == 'p')
			snprintf(text, sizeof(text), "%d", (int)getpid());
		else if (field == 'h' && !uname(&system))
			snprintf(text, sizeof(text), "%s", system.nodename);
		else if (field == 'b')
			format_hex(text, image->build, image->build_size);
		else if (field == 'm')
			pool_signature(text);
		names->is_pool |= field == 'm';
		length += (size_t)snprintf(names->wanted + length,
					   PATH_MAX - length, "%s", text);
	}
	return length < PATH_MAX;
}

int rt_names_choose(struct rt_names *names, const uint8_t *id)
{
	char digits[2 * RAW_ID_SIZE + 1];
	const char *pattern = rt_settings.pattern;
	const char *suffix;
	int stem;

	format_hex(digits, id, RAW_ID_SIZE);
	names->is_pool = false;
	if (!expand(names, *pattern ? pattern : SUFFIX))
		return -ENAMETOOLONG;
	suffix = strrchr(names->wanted, '.');
	if (!suffix || strcmp(suffix, SUFFIX))
		suffix = strchr(names->wanted, '\0');
	stem = (int)(suffix - names->wanted);
	if (snprintf(names->unique, PATH_MAX, "%.*s%s%s" SUFFIX, stem,
		     names->wanted, *pattern ? "." : "", digits) >= PATH_MAX ||
	    snprintf(names->temporary, PATH_MAX, "%s.tmp", names->unique) >=
		    PATH_MAX)
		return -ENAMETOOLONG;
	if (!*pattern)
		memcpy(names->wanted, names->unique, strlen(names->unique) + 1);
	return 0;
}

int rt_names_create_temporary(struct rt_names *names)
{
	const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
	char *path = names->temporary;
	int fd = open(path, flags, 0666), error = 0;

	if (fd >= 0 || errno != ENOENT)
		return fd >= 0 ? fd : -errno;
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0777) && errno != EEXIST && !error)
			error = errno;
		*slash = '/';
	}
	fd = open(path, flags, 0666);
	return fd >= 0 ? fd : -(error ?: errno);
}
