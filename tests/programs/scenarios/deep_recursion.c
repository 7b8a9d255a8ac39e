/* Recursion 100,000 deep below a root, then a snapshot and a restart on a
 * thread with a 2 MiB stack, then the same recursion again. With
 * CTXPROF_RECURSION=unlimited it is a chain of 100,000 contexts instead.
 *
 * ROOTS: handle_request
 * EXPECT first#handle_request            = 1
 * EXPECT first#handle_request/descend    = 100000
 * EXPECT handle_request                  = 1
 * EXPECT handle_request/descend          = 100000
 */
#include "scenario.h"
#include <pthread.h>

enum {
	DEPTH = 100000
};

NOINLINE void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	WORK();
}

NOINLINE void handle_request(void)
{
	descend(DEPTH);
}

NOINLINE void *collector(void *unused)
{
	SNAPSHOT("first");
	RESTART();
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_attr_t attr;
	handle_request();
	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, 2048 * 1024) == 0);
	CHECK(pthread_create(&thread, &attr, collector, NULL) == 0);
	pthread_join(thread, NULL);
	handle_request();
	return 0;
}
