#include "runtime/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/continuous.h"
#include "runtime/names.h"
#include "runtime/os.h"
#include "runtime/raw/spool.h"
#include "runtime/settings.h"

/* After this long, a dump gives up on a pool and goes to a file of its own. */
#define POOL_PATIENCE_NS (5 * SECOND)

/* Beside 0 and errors: nothing was done, and another try may succeed. */
#define POOL_BUSY 1

/* Those of the last dump. They are too large for a signal handler's stack. */
static struct rt_names dump_names;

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
	int fd = rt_names_create_temporary(&dump_names), error;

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
	uint64_t limit = clock_uptime() + POOL_PATIENCE_NS;
	const void *bytes = dump->bytes;
	size_t size = dump->size;
	int error;

	while ((error = try_pool(dump)) == POOL_BUSY && clock_uptime() < limit)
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
	int error = rt_names_choose(&dump_names, dump->profile.header.id);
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
	struct rt_signal_guard guard;
	int error;

	if (!rt_process_is_ours())
		return -ECHILD;
	if (!rt_lock(&guard, 0))
		return -EDEADLK;
	error = rt_dump_write(RT_ASKED, deliver, context);
	rt_unlock(&guard);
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

void rt_output_last(void)
{
	if (load_relaxed(&rt_settings.exit_dump))
		rt_output_unasked(RT_LAST);
	else
		rt_continuous_remove();
}
