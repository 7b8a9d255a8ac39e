/* Does what its arguments say, in order: see `steps`. NAME=TEXT gives a step
 * text.
 *
 * ROOTS: handle_request
 */
#include <ctxprof.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenarios/scenario.h"

static char buffer[1 << 20];

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE void spread(long levels)
{
	if (levels) {
		spread(levels - 1);
		spread(levels - 1);
	}
	WORK();
}

NOINLINE void handle_request(long levels)
{
	if (levels)
		spread(levels - 1);
	reply();
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void say(const char *word)
{
	CHECK(write(1, word, strlen(word)) >= 0 && write(1, "\n", 1) == 1);
}

static void result(int error)
{
	CHECK(errno == EDOM);
	say(error ? strerrorname_np(-error) : "ok");
}

static void serve(const char *count)
{
	for (long i = number(count); i; i--)
		handle_request(0);
	CHECK(errno == EDOM);
}

static void grow(const char *levels)
{
	handle_request(number(levels));
	CHECK(errno == EDOM);
}

static void *client(void *count)
{
	errno = EDOM;
	for (int i = 0; i < 10; i++) {
		serve(count);
		CHECK(ctxprof_write() == 0);
	}
	return NULL;
}

/* Four threads serve ten batches each, and write after each batch. */
static void threads(const char *count)
{
	pthread_t clients[4];

	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&clients[i], NULL, client,
				      (void *)count));
	for (int i = 0; i < 4; i++)
		pthread_join(clients[i], NULL);
}

static void write_now(const char *unused)
{
	(void)unused, result(ctxprof_write());
}
static void reset(const char *unused)
{
	(void)unused, result(ctxprof_reset());
}
static void name(const char *text)
{
	result(ctxprof_set_filename(text));
}
static void get_name(const char *unused)
{
	(void)unused, say(ctxprof_get_filename());
}
static void labels(const char *text)
{
	result(ctxprof_set_labels(text));
}
static void exit_dump(const char *on)
{
	ctxprof_set_exit_dump((int)number(on));
}
static void snapshot(const char *label)
{
	SNAPSHOT(label);
}

/* With no path, to a pipe that nobody reads. */
static void to_fd(const char *path)
{
	int fds[2];

	CHECK(!pipe(fds) && !close(fds[0]));
	if (*path)
		fds[1] = creat(path, 0666);
	errno = EDOM;
	result(ctxprof_write_fd(fds[1]));
}

/* With no path, to a buffer that is too small. */
static void to_buffer(const char *path)
{
	size_t size = *path ? ctxprof_buffer_size() : 10, length;

	CHECK(size <= sizeof(buffer));
	result(ctxprof_write_buffer(buffer, size, &length));
	if (*path)
		CHECK(write(creat(path, 0666), buffer, length) ==
		      (ssize_t)length);
}

static void merge(const char *path)
{
	int fd = open(path, O_RDONLY);
	ssize_t size = fd < 0 ? 0 : read(fd, buffer, sizeof(buffer));

	errno = EDOM;
	result(ctxprof_check_buffer(buffer, (size_t)size));
	result(ctxprof_merge_buffer(buffer, (size_t)size));
}

static void on_signal(int number)
{
	say(sigabbrev_np(number));
}

/* Says how SIGTERM was handled, and handles it as asked. */
static void handle(const char *how)
{
	struct sigaction old, action = { .sa_handler = on_signal };

	if (!strcmp(how, "once"))
		action.sa_flags = SA_RESETHAND;
	if (!strcmp(how, "default"))
		old.sa_handler = signal(SIGTERM, SIG_DFL);
	else if (!strcmp(how, "iso"))
		old.sa_handler = __sysv_signal(SIGTERM, on_signal);
	else
		CHECK(!sigaction(SIGTERM, *how ? &action : NULL, &old));
	say(old.sa_handler == SIG_DFL	  ? "default"
	    : old.sa_handler == SIG_IGN	  ? "ignored"
	    : old.sa_handler == on_signal ? "mine"
					  : "foreign");
}

static void send(const char *which)
{
	raise((int)number(which));
}

static void *send_from_thread(void *which)
{
	send(which);
	return NULL;
}

static void send_on_small_stack(const char *which)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	CHECK(!pthread_attr_setstacksize(
		&attr, (size_t)sysconf(_SC_THREAD_STACK_MIN)));
	CHECK(!pthread_create(&thread, &attr, send_from_thread, (void *)which));
	pthread_join(thread, NULL);
}

/* Until standard input ends. */
static void wait_for_test(const char *unused)
{
	(void)unused;
	say("waiting");
	CHECK(read(0, buffer, 1) == 0);
}

/*
 * The child goes on with the next step, and the parent after the child's end.
 */
static void in_child(const char *unused)
{
	pid_t child = fork();

	(void)unused;
	CHECK(child >= 0 && (!child || waitpid(child, NULL, 0) == child));
}

/* It stands for a disk that fills up, so the runtime must not see it coming. */
static void limit_files(const char *bytes)
{
	struct rlimit limit = { (rlim_t)number(bytes), RLIM_INFINITY };
	__typeof__(setrlimit) *volatile unannounced = setrlimit;

	CHECK(!unannounced(RLIMIT_FSIZE, &limit));
}

/* As a daemon does: it moves, closes all it has, and opens files of its own. */
static void daemonize(const char *own_file)
{
	int fd;

	closefrom(3);
	fd = open(own_file, O_RDWR | O_CREAT, 0666);
	CHECK(fd >= 0);
	for (int other = 500; other < 520; other++)
		CHECK(dup2(fd, other) == other);
	CHECK(!chdir("/"));
}

static void leave_thread(const char *unused)
{
	if (unused)
		pthread_exit(NULL);
}

static const struct step {
	const char *name;
	void (*take)(const char *text);
} steps[] = {
	{ "serve", serve },
	{ "grow", grow },
	{ "threads", threads },
	{ "write", write_now },
	{ "reset", reset },
	{ "name", name },
	{ "get-name", get_name },
	{ "labels", labels },
	{ "exit-dump", exit_dump },
	{ "snapshot", snapshot },
	{ "fd", to_fd },
	{ "buffer", to_buffer },
	{ "merge", merge },
	{ "handle", handle },
	{ "raise", send },
	{ "small-stack", send_on_small_stack },
	{ "wait", wait_for_test },
	{ "fork", in_child },
	{ "limit", limit_files },
	{ "daemon", daemonize },
	{ "pthread-exit", leave_thread },
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const char *word = strsep(&argv[i], "=");
		size_t n = 0;

		while (strcmp(steps[n].name, word))
			CHECK(++n < sizeof(steps) / sizeof(steps[0]));
		errno = EDOM;
		steps[n].take(argv[i] ?: "");
	}
	return 0;
}
