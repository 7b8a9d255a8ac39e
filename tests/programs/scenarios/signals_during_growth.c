/* A fast timer interrupts a tree that grows with every call, and its handler
 * enters a root and recurses too.
 *
 * ROOTS: handle_request on_tick
 * ENV: CTXPROF_RECURSION=unlimited
 * EXPECT handle_request = 1
 * EXPECT total:grow = 131071
 * EXPECT on_tick = printed
 * EXPECT total:on_timer = printed
 * EXPECT total:note_tick = printed
 */
#include "scenario.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

NOINLINE void note_tick(void)
{
	ticks = ticks + 1;
}
NOINLINE void on_tick(void)
{
	note_tick();
}

NOINLINE void on_timer(int number)
{
	(void)number;
	on_tick();
}

NOINLINE void grow(int levels)
{
	if (levels) {
		grow(levels - 1);
		grow(levels - 1);
	}
	WORK();
}

NOINLINE void handle_request(void)
{
	grow(16);
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_timer };
	const struct itimerval on = { { 0, 50 }, { 0, 50 } }, off = { 0 };

	CHECK(sigaction(SIGALRM, &action, NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &on, NULL) == 0);
	handle_request();
	CHECK(setitimer(ITIMER_REAL, &off, NULL) == 0);
	printf("%d signals\n", (int)ticks);
	return 0;
}
