/*
 * Leaves its functions as its argument says. Each line with MARK prints its own
 * number, so the output tells which of them ran.
 */
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE extern "C" __attribute__((noinline))
#define MARK dprintf(1, "%d\n", __LINE__)

static std::string way;
static jmp_buf landing;
static volatile bool yes = true;

NOINLINE void leave()
{
	if (way == "exit")
		exit(0);
	if (way == "longjmp")
		longjmp(landing, 1);
	if (way == "throw")
		throw 1;
	if (way == "signal")
		raise(SIGUSR1);
	if (way == "fork" && fork() > 0) {
		wait(nullptr);
		exit(0);
	}
	MARK;
}

NOINLINE void descend(int depth)
{
	MARK;
	if (depth)
		descend(depth - 1);
	else
		leave();
	MARK;
	if (yes)
		MARK;
	if (!yes) {
		MARK;
		sync();
	} else {
		MARK;
	}
}

NOINLINE void middle()
{
	MARK;
	descend(20);
	for (int i = 0; i < 2 && yes; i++)
		MARK;
	MARK;
}

int main(int, char **argv)
{
	way = argv[1];
	signal(SIGUSR1, [](int) { exit(0); });
	if (setjmp(landing)) {
		MARK;
		return 0;
	}
	try {
		middle();
		MARK;
	} catch (int) {
		MARK;
	}
	MARK;
}
