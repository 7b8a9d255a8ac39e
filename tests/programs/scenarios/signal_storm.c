/* A timer interrupts a busy root with an instrumented handler that makes a
 * call of its own. -DINTERVAL_US sets the period; -DLEAF_HANDLER drops the
 * call. The number of signals varies, so it is printed: on_timer and note_tick
 * are each entered that often, under the root or flat. A call that a signal
 * cuts off from its caller may count under handle_request/.../ instead; the
 * total of each function is exact.
 *
 * ROOTS: handle_request
 * EXPECT handle_request              = 20000
 * EXPECT total:step         = 20000000
 * EXPECT total:leaf    = 20000000
 * EXPECT total:on_timer = printed
 * EXPECT total:note_tick = printed
 */
#include "scenario.h"
#include <signal.h>
#include <sys/time.h>

#ifndef INTERVAL_US
#define INTERVAL_US 100
#endif

static volatile sig_atomic_t ticks;

NOINLINE void note_tick(void)
{
	WORK();
}

NOINLINE void on_timer(int signal_number)
{
	(void)signal_number;
	ticks = ticks + 1;
#ifndef LEAF_HANDLER
	note_tick();
#endif
}

NOINLINE void leaf(void)
{
	WORK();
}
NOINLINE void step(void)
{
	leaf();
}

NOINLINE void handle_request(void)
{
	for (int i = 0; i < 1000; i++)
		step();
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_timer,
				    .sa_flags = SA_RESTART };
	struct itimerval on = { { 0, INTERVAL_US }, { 0, INTERVAL_US } };
	struct itimerval off = { { 0, 0 }, { 0, 0 } };
	CHECK(sigaction(SIGALRM, &action, NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &on, NULL) == 0);
	for (int i = 0; i < 20000; i++)
		handle_request();
	CHECK(setitimer(ITIMER_REAL, &off, NULL) == 0);
	printf("%d signals\n", (int)ticks);
	return 0;
}
