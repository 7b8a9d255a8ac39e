/* A harder event loop: it starts after a long set-up that uses the handlers'
 * helper, it reaches them through a musttail call, and one of them is a
 * compiled root.
 *
 * ROOTS: handle_admin
 * ENV: CTXPROF_ROOTS=auto:300ms
 * EXPECT handle_get = 100
 * EXPECT handle_get/helper = 100
 * EXPECT handle_admin = 100
 * EXPECT handle_admin/helper = 100
 * EXPECT flat:dispatch = 200
 */
#include <time.h>
#include <unistd.h>

#include "../scenarios/scenario.h"

NOINLINE int helper(int message)
{
	WORK();
	return message;
}

NOINLINE int handle_get(int message)
{
	return helper(message) + 1;
}
NOINLINE int handle_admin(int message)
{
	return helper(message) + 2;
}

int (*volatile handlers[])(int) = { handle_get, handle_admin };

NOINLINE int dispatch(int message)
{
	__attribute__((musttail)) return handlers[message % 2](message);
}

NOINLINE void event_loop(int messages, useconds_t pause)
{
	for (int message = 0; message < messages; message++) {
		dispatch(message);
		if (pause && message % 2)
			usleep(pause);
	}
}

int main(void)
{
	helper(0);
	usleep(50 * 1000);
	event_loop(200, 4000);
	RESTART();
	event_loop(200, 0);
	return 0;
}
