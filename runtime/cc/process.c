#include "runtime/cc/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;
static const char *unfinished;
static volatile sig_atomic_t child, interruption;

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
	if (child)
		kill(child, number);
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

static pid_t spawn(const struct words *command, const char *output)
{
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);
	pid_t pid = 0;

	if (!error && output)
		error = posix_spawn_file_actions_addopen(
			&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT,
			0600);
	if (!error)
		error = posix_spawnp(&pid, command->items[0], &actions, NULL,
				     (char *const *)command->items, environ);
	if (error)
		die("cannot run %s: %s", command->items[0], strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

int process_run(const struct words *command, const char *output)
{
	int status;

	child = spawn(command, output);
	if (interruption)
		kill(child, interruption);
	if (waitpid(child, &status, 0) < 0)
		die("cannot wait for %s: %s", command->items[0],
		    strerror(errno));
	child = 0;
	if (WIFSIGNALED(status))
		interruption = WTERMSIG(status);
	if (interruption)
		exit(128 + interruption);
	return WEXITSTATUS(status);
}

char *process_scratch(const char *suffix)
{
	static unsigned serial;

	if (!scratch) {
		const char *chosen = getenv("TMPDIR");
		const char *parent = chosen && *chosen ? chosen : P_tmpdir;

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
