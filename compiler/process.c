#include "compiler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;
static const char *unfinished;
static pid_t child;
static volatile sig_atomic_t recipient; /* the child, or its group */
static volatile sig_atomic_t interruption;

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	if (remove(path))
		warning("cannot remove %s: %s", path, strerror(errno));
	return 0;
}

static void clean_up(void)
{
	if (unfinished && unlink(unfinished) && errno != ENOENT)
		warning("cannot remove %s: %s", unfinished, strerror(errno));
	if (scratch)
		nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	if (interruption) {
		signal(interruption, SIG_DFL);
		raise(interruption);
	}
}

static void pass_on(int number)
{
	const int saved = errno;

	interruption = number;
	if (recipient)
		kill(recipient, number);
	errno = saved;
}

void process_init(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT,
				       SIGTERM };
	const struct sigaction action = { .sa_handler = pass_on,
					  .sa_flags = SA_RESTART };
	struct sigaction old;

	if (atexit(clean_up))
		die("out of memory");
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < sizeof(endings) / sizeof(*endings); i++)
		if (!sigaction(endings[i], NULL, &old) &&
		    old.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
}

/* A group of its own lets process_stop() reach the command's children. */
static int set_apart(posix_spawnattr_t *attributes)
{
	const short flags = POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF;
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	return posix_spawnattr_setsigdefault(attributes, &ending)
		       ?: posix_spawnattr_setflags(attributes, flags);
}

/* A command that is stopped leaves its temporary files, so make them ours. */
static char *const *environment_apart(void)
{
	struct words variables = { 0 };

	words_add(&variables, format("TMPDIR=%s", scratch));
	for (char *const *variable = environ; *variable; variable++)
		if (!starts_with(*variable, "TMPDIR="))
			words_add(&variables, *variable);
	return (char *const *)variables.items;
}

/* The descriptor `fd` leads to the file `path`, unless that is NULL. */
static void spawn(const struct words *command, int fd, const char *path,
		  bool apart)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error = posix_spawn_file_actions_init(&actions);

	if (!error)
		error = posix_spawnattr_init(&attributes);
	if (!error && path)
		error = posix_spawn_file_actions_addopen(
			&actions, fd, path, O_WRONLY | O_CREAT, 0600);
	if (!error && apart)
		error = set_apart(&attributes);
	if (!error)
		error = posix_spawnp(&child, command->items[0], &actions,
				     &attributes, (char *const *)command->items,
				     apart ? environment_apart() : environ);
	if (error)
		die("cannot run %s: %s", command->items[0], strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	recipient = apart ? -child : child;
	if (interruption)
		kill(recipient, interruption);
}

static siginfo_t await_end(int options)
{
	siginfo_t end;

	if (waitid(P_PID, (id_t)child, &end, WEXITED | options))
		die("cannot wait for clang: %s", strerror(errno));
	return end;
}

int process_finish(void)
{
	const siginfo_t end = await_end(0);

	recipient = 0;
	if (end.si_code != CLD_EXITED)
		interruption = end.si_status;
	if (interruption)
		exit(128 + interruption);
	return end.si_status;
}

void process_stop(void)
{
	kill(recipient, SIGTERM);
	await_end(0);
	recipient = 0;
}

int process_run(const struct words *command)
{
	return process_capture(command, STDERR_FILENO, NULL);
}

int process_capture(const struct words *command, int fd, const char *path)
{
	spawn(command, fd, path, false);
	return process_finish();
}

void process_run_until(const struct words *command, const char *folder,
		       const char *messages)
{
	/* To close it right after its event would take 4 ms. */
	static int written = -1;
	int watch, ended;

	if (written >= 0)
		close(written);
	written = inotify_init1(IN_CLOEXEC);
	if (mkdir(folder, 0700))
		die("cannot make %s: %s", folder, strerror(errno));
	watch = inotify_add_watch(written, folder, IN_CLOSE_WRITE | IN_ONESHOT);
	spawn(command, STDERR_FILENO, messages, true);
	ended = pidfd_open(child, 0);
	/* A user has only so many watches. Without one it just takes longer. */
	if (watch < 0 || ended < 0 ||
	    poll((struct pollfd[]){ { written, POLLIN, 0 },
				    { ended, POLLIN, 0 } },
		 2, -1) < 0)
		await_end(WNOWAIT);
	close(ended);
}

const char *process_temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : P_tmpdir;
}

char *process_scratch(const char *suffix)
{
	static unsigned serial;

	if (!scratch) {
		const char *parent = process_temporary_folder();

		scratch = mkdtemp(format("%s/ctxprof-cc-XXXXXX", parent));
		if (!scratch)
			die("cannot make a folder in %s: %s", parent,
			    strerror(errno));
	}
	return format("%s/%u-%s", scratch, ++serial, suffix);
}

void process_discard_on_exit(const char *path)
{
	unfinished = path;
}
