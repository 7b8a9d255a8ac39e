/* A timeout jumps out of a signal handler, often from within the runtime as it
 * adds a node. Later requests must count as if nothing had happened.
 *
 * ROOTS: handle_request slow_request
 * ENV: CTXPROF_RECURSION=unlimited
 * EXPECT total:slow_request = any
 * EXPECT total:search = any
 * EXPECT total:on_timeout = any
 * EXPECT handle_request = 50
 * EXPECT handle_request/reply = 50
 */
#include "scenario.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf timed_out;

NOINLINE void on_timeout(int number)
{
	if (number == SIGALRM)
		siglongjmp(timed_out, 1);
}

NOINLINE void search(int levels)
{
	if (levels) {
		search(levels - 1);
		search(levels - 1);
	}
	WORK();
}

NOINLINE void slow_request(void)
{
	search(60);
}
NOINLINE void reply(void)
{
	WORK();
}
NOINLINE void handle_request(void)
{
	reply();
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_timeout };
	const struct itimerval once = { .it_value = { 0, 200 } };

	CHECK(sigaction(SIGALRM, &action, NULL) == 0);
	for (volatile int i = 0; i < 50; i++) {
		if (!sigsetjmp(timed_out, 1)) {
			CHECK(setitimer(ITIMER_REAL, &once, NULL) == 0);
			slow_request();
		}
		handle_request();
	}
	return 0;
}
