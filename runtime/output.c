#include "runtime/output.h"
#include "runtime/identity.h"
#include "runtime/io.h"
#include "runtime/outbox.h"
#include "runtime/thread.h"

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
#include "runtime/sources.h"

/* After this long, a dump gives up on a pool and goes to a file of its own. */
#define POOL_PATIENCE_NS (5 * SECOND)

/* Beside 0 and errors: nothing was done, and another try may succeed. */
#define POOL_BUSY 1

/* Those of the last dump. They are too large for a signal handler's stack. */
static struct rt_names dump_names RT_COLD_DATA;

enum publishing {
	AS_NEW,	   /* fail with EEXIST rather than replace a file */
	AS_UNIQUE, /* under the name that no other file has */
	OVER_POOL, /* synced first, or a power cut would lose the old counts */
};

static int rename_temporary(enum publishing how)
{
	const char *from = dump_names.temporary;
	const char *to =
		how == AS_UNIQUE ? dump_names.unique : dump_names.wanted;
	const int at = dump_names.at;

	if (how != AS_NEW)
		return renameat(at, from, at, to);
	if (!renameat2(at, from, at, to, RENAME_NOREPLACE))
		return 0;
	/* NFS lacks the flag. The file is in place whatever unlinkat() says. */
	if ((errno != EINVAL && errno != ENOSYS) || linkat(at, from, at, to, 0))
		return -1;
	unlinkat(at, from, 0);
	return 0;
}

/* The file appears whole under its name, or not at all. */
static int publish(struct rt_dump *dump, enum publishing how)
{
	int fd = rt_names_create_temporary(&dump_names), error;

	if (fd < 0)
		return fd;
	error = rt_sources_write(fd, dump, &dump_names,
				 how == AS_UNIQUE ? dump_names.unique
						  : dump_names.wanted);
	if (!error && how == OVER_POOL && fsync(fd))
		error = -errno;
	if (close(fd) && !error)
		error = -errno;
	if (!error && rename_temporary(how))
		error = -errno;
	if (error)
		unlinkat(dump_names.at, dump_names.temporary, 0);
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
	const uint32_t own = profile->extra_count;

	if (!extras || !raw_sum_add(&dump->sum, pool) ||
	    !raw_sum_finish(profile, &dump->sum))
		return -ENOMEM;
	if (own)
		memcpy(extras, profile->extras, own * sizeof(*extras));
	profile->extras = extras;
	for (uint32_t i = 0; i < pool->extra_count; i++) {
		uint32_t same = 0;

		while (same < own &&
		       (extras[same].module != pool->extras[i].module ||
			extras[same].type != pool->extras[i].type))
			same++;
		if (same == own)
			extras[profile->extra_count++] = pool->extras[i];
	}
	header->roots |= pool->header.roots;
	header->profiles += pool->header.profiles;
	/* A store knows a pool by its start, so that stays. */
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
	int fd = openat(dump_names.at, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
	    error;
	struct raw_profile pool = { 0 };

	dump->profile.header.pool = true;
	if (fd < 0 && errno != ENOENT)
		return -errno;
	if (fd < 0) {
		error = rt_dump_encode(dump) ?: publish(dump, AS_NEW);
		return error == -EEXIST ? POOL_BUSY : error;
	}
	switch (raw_lock(fd, dump_names.at, name)) {
	case RAW_LOCKED:
		error = read_pool(dump, &pool, fd) ?: add_pool(dump, &pool);
		if (!error)
			error = rt_dump_encode(dump)
					?: publish(dump, OVER_POOL);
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
static int write_file(struct rt_dump *dump)
{
	struct id id;
	int error;

	memcpy(&id, dump->profile.header.id, sizeof(id));
	error = rt_names_choose(&dump_names, &id);
	if (error)
		return error;
	if (rt_names_is_device(&dump_names))
		return to_device(dump);
	if (dump_names.is_pool) {
		/* Recovery repeats a dump by its id, which a pool loses. */
		if (!rt_continuous_is_on() && !write_pool(dump))
			return 0;
	} else if (*rt_settings.pattern) {
		error = publish(dump, AS_NEW);
		if (error != -EEXIST)
			return error;
	}
	return publish(dump, AS_UNIQUE);
}

static int write_with_own_descriptors(void *dump)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	return write_file(dump);
}

static int to_file(struct rt_dump *dump, void *unused)
{
	const int error = rt_may(RT_FILES) ? write_file(dump) : -EPERM;

	(void)unused;
	return error == -EMFILE ? rt_run_apart(write_with_own_descriptors, dump)
				: error;
}

static int to_file_or_outbox(struct rt_dump *dump, void *unused)
{
	const int error = to_file(dump, unused);

	return error && rt_outbox_is_open()
		       ? rt_outbox_put(dump->bytes, dump->size)
		       : error;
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
	return write_asked(to_file_or_outbox, NULL);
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

static void report(int error)
{
	rt_report(error, "cannot write %.300s",
		  *dump_names.wanted ? dump_names.wanted : "the profile");
}

/* An outbox is read only at the end, so these would only fill it. */
void rt_output_periodic(void)
{
	static bool failing;
	int error;

	error = rt_dump_write(RT_PERIODIC, to_file, NULL);
	if (error && !failing && !rt_outbox_is_open())
		report(error);
	failing = error;
}

/* Tell the store. A disk that is full often has room for an empty file. */
static void leave_word_of_loss(void)
{
	struct id id;
	int fd;

	rt_new_id(&id);
	if (rt_names_choose(&dump_names, &id) ||
	    (fd = rt_names_create_temporary(&dump_names)) < 0)
		return;
	close(fd);
	*strrchr(dump_names.unique, '.') = '\0';
	strncat(dump_names.unique, RAW_LOST_SUFFIX,
		PATH_MAX - 1 - strlen(dump_names.unique));
	if (rename_temporary(AS_UNIQUE))
		unlinkat(dump_names.at, dump_names.temporary, 0);
}

static int write_last(void *occasion)
{
	return rt_dump_write(*(enum rt_occasion *)occasion, to_file_or_outbox,
			     NULL);
}

/* Handlers end the process from stacks that are too small for a dump. */
static bool is_on_signal_stack(void)
{
	stack_t stack;

	return rt_may(RT_FILES) && !sigaltstack(NULL, &stack) &&
	       stack.ss_flags & SS_ONSTACK;
}

void rt_output_last(enum rt_occasion occasion)
{
	static pid_t failed;
	const bool is_wanted = load_relaxed(&rt_settings.exit_dump);
	int error = 0;

	if (is_wanted)
		error = is_on_signal_stack()
				? rt_run_apart(write_last, &occasion)
				: write_last(&occasion);
	if (error && exchange(&failed, rt_process_id()) != rt_process_id()) {
		report(error);
		if (rt_may(RT_FILES) && !rt_continuous_is_on() &&
		    !rt_outbox_is_open())
			leave_word_of_loss();
	}
	if (error)
		return;

	/* What other threads count from here on is left to recovery. */
	if (occasion == RT_LAST ? !is_wanted || rt_thread_is_alone()
				: rt_may(RT_FILES) && rt_thread_is_alone())
		rt_continuous_remove();
	rt_outbox_await(false);
	if (occasion == RT_LAST)
		rt_outbox_close();
}
