/*
 * Does what daemons do, as its arguments say: see `steps`. NAME=TEXT gives a
 * step text. It knows nothing of ctxprof.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <profile/instr_prof_interface.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : _exit(90))
#define IS(word) (!strcmp(text, word))
#define NOBODY 65534

static volatile int sink;

NOINLINE void work(void)
{
	sink++;
}

NOINLINE void spread(long levels)
{
	if (levels) {
		spread(levels - 1);
		spread(levels - 1);
	}
	sink++;
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void do_work(const char *count)
{
	for (long i = number(count); i; i--)
		work();
}

static void grow(const char *levels)
{
	spread(number(levels));
}

static void *work_in_thread(void *count)
{
	do_work(count);
	return NULL;
}

static void thread(const char *count)
{
	pthread_t other;

	CHECK(!pthread_create(&other, NULL, work_in_thread, (void *)count));
	pthread_join(other, NULL);
}

static void say(const char *text)
{
	printf("%s\n", text);
}

/* Until a line comes, or standard input ends. */
static void wait_for_test(const char *text)
{
	char byte;

	(void)text;
	CHECK(write(1, "waiting\n", 8) == 8 && read(0, &byte, 1) >= 0);
}

/* The child takes the next steps. The parent waits, and skips `count` of them.
 */
static long skipped;

static void in_child(const char *count)
{
	const pid_t child = fork();
	int status;

	if (!child)
		return;
	CHECK(waitpid(child, &status, 0) == child && !status);
	skipped = number(count);
}

static void exit_in_handler(int signal_number)
{
	_exit(signal_number);
}

static void ignore(int signal_number)
{
	(void)signal_number;
}

static void exit_on_small_stack(void)
{
	static char memory[64 << 10];
	const size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
	const stack_t stack = { memory + sizeof(memory) - size, 0, size };

	CHECK(!sigaltstack(&stack, NULL));
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = exit_in_handler,
				       .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

static void end(const char *text)
{
	char *const arguments[] = { "true", NULL };
	void (*volatile pointer)(int) = _exit;

	if (IS("_exit"))
		_exit(0);
	if (IS("_Exit"))
		_Exit(0);
	if (IS("pointer"))
		pointer(0);
	if (IS("quick_exit"))
		quick_exit(0);
	if (IS("exit_group"))
		syscall(SYS_exit_group, 0);
	if (IS("exit"))
		syscall(SYS_exit, 0);
	if (IS("execl"))
		execl("/bin/true", "true", NULL);
	if (IS("execvp"))
		execvp("true", arguments);
	if (IS("fexecve"))
		fexecve(open("/bin/true", O_RDONLY), arguments, environ);
	if (IS("small-stack"))
		exit_on_small_stack();
	if (IS("handled-abort"))
		signal(SIGABRT, ignore);
	if (IS("abort") || IS("handled-abort"))
		abort();
	if (IS("fault"))
		*(volatile char *)"a constant" = 0;
	raise((int)number(text));
}

static void fail_to_exec(const char *text)
{
	CHECK(execl(text, text, NULL) < 0 && errno == ENOENT);
}

static void run(const char *path)
{
	if (!fork()) {
		execl(path, path, NULL);
		_exit(1);
	}
	wait(NULL);
}

/* NOLINTBEGIN(*vfork,*unsafe-functions): it is under test */
static void spawn(const char *text)
{
	if (!vfork()) {
		execl(text, text, NULL);
		_exit(0);
	}
	wait(NULL);
}
/* NOLINTEND(*vfork,*unsafe-functions) */

static void detach(const char *text)
{
	(void)text;
	CHECK(!daemon(0, 1));
}

static void close_all(const char *lowest)
{
	closefrom((int)number(lowest));
}

static void open_database(const char *path)
{
	int fd;

	do
		fd = open(path, O_RDWR | O_CREAT, 0644);
	while (fd == 0 || fd == 1);
	CHECK(fd == 2 && pwrite(fd, "header", 6, 0) == 6);
}

static void limit(const char *text)
{
	const rlim_t value = IS("leak") ? 16 : 0;

	CHECK(!setrlimit(IS("size") ? RLIMIT_FSIZE : RLIMIT_NOFILE,
			 &(struct rlimit){ value, value }));
	while (IS("leak") && dup(1) >= 0)
		;
}

static void change_user(const char *text)
{
	CHECK(!setgid(NOBODY));
	CHECK(!(IS("effective") ? seteuid(NOBODY)
		: IS("all")	? setresuid(NOBODY, NOBODY, NOBODY)
				: setuid(NOBODY)));
}

static void change_root(const char *path)
{
	CHECK(!chroot(path) && !chdir("/"));
}

static void set_umask(const char *text)
{
	umask((mode_t)number(text));
}

static void restart_bare(const char *step)
{
	CHECK(!clearenv());
	execl("/proc/self/exe", "daemon", step, NULL);
}

#define ALLOW(call)                                    \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
#define LOAD_NUMBER \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define KILL BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
#define BARE                                                                   \
	LOAD_NUMBER, ALLOW(read), ALLOW(write), ALLOW(exit_group), ALLOW(brk), \
		ALLOW(newfstatat), ALLOW(fstat), ALLOW(getrandom)
#define INSTALL(...)                                   \
	install((struct sock_filter[]){ __VA_ARGS__ }, \
		sizeof((struct sock_filter[]){ __VA_ARGS__ }))

static void install(struct sock_filter *steps, size_t size)
{
	const struct sock_fprog filter = {
		(unsigned short)(size / sizeof(*steps)), steps
	};

	CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		       SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

static void use_libseccomp(uint32_t usually, uint32_t otherwise, int call)
{
	scmp_filter_ctx context = seccomp_init(usually);

	CHECK(!seccomp_rule_add(context, otherwise, call, 0) &&
	      !seccomp_load(context));
}

static void use_landlock(void)
{
	const struct landlock_ruleset_attr rules = {
		.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_REG
	};
	const long fd =
		syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

	/* Not every kernel has it. */
	CHECK(fd < 0 || !syscall(SYS_landlock_restrict_self, fd, 0));
}

static void sandbox(const char *text)
{
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (IS("bare"))
		INSTALL(BARE, KILL);
	if (IS("errno"))
		INSTALL(BARE, BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM));
	if (IS("forks"))
		INSTALL(BARE, ALLOW(clone), ALLOW(wait4),
			ALLOW(set_robust_list), ALLOW(mmap), KILL);
	if (IS("threads"))
		INSTALL(BARE, ALLOW(clone), ALLOW(clone3),
			ALLOW(set_robust_list), ALLOW(rseq), ALLOW(mmap),
			ALLOW(mprotect), ALLOW(madvise), ALLOW(futex),
			ALLOW(exit), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
			KILL);
	if (IS("signals"))
		INSTALL(BARE, ALLOW(getpid), ALLOW(gettid), ALLOW(tgkill),
			ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
			ALLOW(rt_sigreturn), KILL);
	if (IS("strict"))
		CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	if (IS("allow-list"))
		use_libseccomp(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW,
			       SCMP_SYS(exit_group));
	if (IS("deny-list"))
		use_libseccomp(SCMP_ACT_ALLOW, SCMP_ACT_KILL_PROCESS,
			       SCMP_SYS(ptrace));
	if (IS("landlock"))
		use_landlock();
}

static void as_for_llvm(const char *text)
{
	if (IS("dump"))
		CHECK(!__llvm_profile_dump());
	if (IS("reset"))
		__llvm_profile_reset_counters();
	if (strchr(text, '.'))
		__llvm_profile_set_filename(text);
}

static const struct step {
	const char *name;
	void (*take)(const char *text);
} steps[] = {
	{ "work", do_work },
	{ "grow", grow },
	{ "thread", thread },
	{ "say", say },
	{ "wait", wait_for_test },
	{ "fork", in_child },
	{ "end", end },
	{ "no-exec", fail_to_exec },
	{ "spawn", spawn },
	{ "run", run },
	{ "daemon", detach },
	{ "close", close_all },
	{ "database", open_database },
	{ "limit", limit },
	{ "user", change_user },
	{ "root", change_root },
	{ "umask", set_umask },
	{ "restart", restart_bare },
	{ "sandbox", sandbox },
	{ "llvm", as_for_llvm },
};

int main(int argc, char **argv)
{
	for (long i = 1; i < argc; i += 1 + skipped) {
		const char *word = strsep(&argv[i], "=");
		size_t n = 0;

		while (strcmp(steps[n].name, word))
			CHECK(++n < sizeof(steps) / sizeof(steps[0]));
		skipped = 0;
		steps[n].take(argv[i] ?: "");
	}
	return 0;
}
