#include "runtime/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/continuous.h"
#include "runtime/module.h"
#include "runtime/process.h"
#include "runtime/raw/checksum.h"
#include "runtime/raw/spool.h"
#include "runtime/settings.h"

#define SUFFIX ".ctxraw"

/* After this long, a dump gives up on a pool and goes to a file of its own. */
#define POOL_PATIENCE_NS (5 * NS_PER_SECOND)

/* Beside 0 and errors: nothing was done, and another try may succeed. */
#define POOL_BUSY 1

/* Those of the last dump. They are too large for a signal handler's stack. */
static struct rt_names dump_names;

/* Processes share a pool if they have the same build, service and labels. */
static void pool_signature(char *out)
{
	const struct rt_image *image = &rt_this_module->image;
	const char *service = rt_settings.service;
	const char *labels = rt_settings.labels;
	const uint64_t parts[] = {
		raw_checksum(image->build, image->build_size),
		raw_checksum(service, strlen(service)),
		raw_checksum(labels, strlen(labels)),
	};
	uint64_t signature = raw_checksum(parts, sizeof(parts));

	rt_hex(out, (const uint8_t *)&signature, sizeof(signature));
}

static bool expand(struct rt_names *names, const char *pattern)
{
	const struct rt_image *image = &rt_this_module->image;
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
			rt_hex(text, image->build, image->build_size);
		else if (field == 'm')
			pool_signature(text);
		names->is_pool |= field == 'm';
		length += (size_t)snprintf(names->wanted + length,
					   PATH_MAX - length, "%s", text);
	}
	return length < PATH_MAX;
}

static int choose_names(struct rt_names *names, const uint8_t *id)
{
	char digits[2 * RAW_ID_SIZE + 1];
	const char *pattern = rt_settings.pattern;
	const char *suffix;
	int stem;

	rt_hex(digits, id, RAW_ID_SIZE);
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

static int create_temporary(struct rt_names *names)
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

int rt_output_create(struct rt_names *names, const uint8_t *id)
{
	return choose_names(names, id) ?: create_temporary(names);
}

/* Rename, but fail with EEXIST rather than replace a file. */
static int rename_new(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	/* NFS lacks the flag. The file is in place whatever unlink() says. */
	if ((errno != EINVAL && errno != ENOSYS) || link(from, to))
		return -1;
	unlink(from);
	return 0;
}

/* The file appears whole under its name, or not at all. */
static int publish(const struct rt_dump *dump, const char *name,
		   int (*move)(const char *from, const char *to))
{
	int fd = create_temporary(&dump_names), error;

	if (fd < 0)
		return fd;
	error = rt_write_all(fd, dump->bytes, dump->size);
	if (close(fd) && !error)
		error = -errno;
	if (!error && move(dump_names.temporary, name))
		error = -errno;
	if (error)
		unlink(dump_names.temporary);
	return error;
}

static int read_pool(struct rt_dump *dump, struct raw_profile *pool, int fd)
{
	struct stat status;
	size_t size, done = 0;
	char *bytes;
	int error;

	if (fstat(fd, &status))
		return -errno;
	size = (size_t)status.st_size;
	bytes = raw_allocate(&dump->memory, size, 1);
	if (!bytes)
		return -ENOMEM;
	while (done < size) {
		ssize_t n = read(fd, bytes + done, size - done);

		if (n <= 0)
			return n ? -errno : -EIO;
		done += (size_t)n;
	}
	error = rt_dump_load(dump, pool, bytes, size);
	return error || pool->header.pool ? error : -EINVAL;
}

/* Add the pool's counts to the dump's profile, and the tables that it lacks. */
static int add_pool(struct rt_dump *dump, const struct raw_profile *pool)
{
	struct raw_profile *profile = &dump->profile;
	struct raw_header *header = &profile->header;
	struct raw_extra *extras = raw_allocate(
		&dump->memory, (size_t)profile->extra_count + pool->extra_count,
		sizeof(*extras));
	uint32_t own = profile->extra_count;

	if (!extras || !raw_sum_add(&dump->sum, pool) ||
	    !raw_sum_finish(profile, &dump->sum))
		return -ENOMEM;
	profile->extras =
		memcpy(extras, profile->extras, own * sizeof(*extras));
	for (uint32_t i = 0; i < pool->extra_count; i++) {
		uint32_t same = 0;

		while (same < own &&
		       extras[same].module != pool->extras[i].module)
			same++;
		if (same == own)
			extras[profile->extra_count++] = pool->extras[i];
	}
	header->roots |= pool->header.roots;
	header->profiles += pool->header.profiles;
	if (pool->header.start_ns < header->start_ns)
		header->start_ns = pool->header.start_ns;
	return 0;
}

/*
 * A pool is never changed, only replaced by the holder of its lock, so a writer
 * that is killed leaves the old one.
 */
static int try_pool(struct rt_dump *dump)
{
	const char *name = dump_names.wanted;
	int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), error;
	struct raw_profile pool = { 0 };

	dump->profile.header.pool = true;
	if (fd < 0 && errno != ENOENT)
		return -errno;
	if (fd < 0) {
		error = rt_dump_encode(dump) ?: publish(dump, name, rename_new);
		return error == -EEXIST ? POOL_BUSY : error;
	}
	switch (raw_lock(fd, AT_FDCWD, name)) {
	case RAW_LOCKED:
		error = read_pool(dump, &pool, fd) ?: add_pool(dump, &pool);
		if (!error)
			error = rt_dump_encode(dump)
					?: publish(dump, name, rename);
		break;
	case RAW_FAILED:
		error = -errno;
		break;
	default:
		error = POOL_BUSY;
	}
	close(fd);
	return error;
}

/* If this fails, the dump's bytes are as they were. */
static int write_pool(struct rt_dump *dump)
{
	uint64_t limit = rt_clock_ns(CLOCK_MONOTONIC) + POOL_PATIENCE_NS;
	const void *bytes = dump->bytes;
	size_t size = dump->size;
	int error;

	while ((error = try_pool(dump)) == POOL_BUSY &&
	       rt_clock_ns(CLOCK_MONOTONIC) < limit)
		nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
	dump->bytes = bytes;
	dump->size = size;
	return error;
}

static int to_fd(struct rt_dump *dump, void *fd)
{
	return rt_write_all(*(int *)fd, dump->bytes, dump->size);
}

static int to_device(struct rt_dump *dump)
{
	int fd = open(dump_names.wanted, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	int error = fd < 0 ? -errno : to_fd(dump, &fd);

	if (fd >= 0)
		close(fd);
	return error;
}

/* Nothing is overwritten: if the wanted name is taken, a unique one does. */
static int to_file(struct rt_dump *dump, void *unused)
{
	int error = choose_names(&dump_names, dump->profile.header.id);
	struct stat status;

	(void)unused;
	if (error)
		return error;
	if (dump_names.is_pool) {
		/* Recovery repeats a dump by its id, which a pool loses. */
		if (!rt_continuous_is_on() && !write_pool(dump))
			return 0;
	} else if (*rt_settings.pattern) {
		if (!stat(dump_names.wanted, &status) &&
		    S_ISCHR(status.st_mode))
			return to_device(dump);
		error = publish(dump, dump_names.wanted, rename_new);
		if (error != -EEXIST)
			return error;
	}
	return publish(dump, dump_names.unique, rename);
}

struct output_buffer {
	void *bytes;
	size_t size;
	size_t length;
};

static int to_buffer(struct rt_dump *dump, void *context)
{
	struct output_buffer *buffer = context;

	buffer->length = dump->size;
	if (dump->size > buffer->size)
		return -ENOBUFS;
	memcpy(buffer->bytes, dump->bytes, dump->size);
	return 0;
}

static int write_asked(int (*deliver)(struct rt_dump *dump, void *context),
		       void *context)
{
	struct rt_signal_guard shield;
	int error;

	if (!rt_process_is_ours())
		return -ECHILD;
	if (!rt_lock(&shield, 0))
		return -EDEADLK;
	error = rt_dump_write(RT_ASKED, deliver, context);
	rt_unlock(&shield);
	return error;
}

int rt_output_file(void)
{
	return write_asked(to_file, NULL);
}

int rt_output_fd(int fd)
{
	return write_asked(to_fd, &fd);
}

int rt_output_buffer(void *bytes, size_t size, size_t *length)
{
	struct output_buffer buffer = { bytes, size, 0 };
	int error = write_asked(to_buffer, &buffer);

	*length = buffer.length;
	return error;
}

void rt_output_unasked(enum rt_occasion occasion)
{
	static bool failing;
	int error;

	dump_names.wanted[0] = '\0';
	error = rt_dump_write(occasion, to_file, NULL);
	if (error && (!failing || occasion == RT_LAST))
		rt_report(error, "cannot write %.300s",
			  *dump_names.wanted ? dump_names.wanted
					     : "the profile");
	failing = error;
}
