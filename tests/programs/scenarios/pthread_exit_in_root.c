/* A thread ends itself inside the root; main then serves 10 requests.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                = 11
 * EXPECT handle_request/maybe_quit     = 11
 * EXPECT handle_request/reply          = 10
 * EXPECT flat:worker                   = 1
 */
#include "scenario.h"
#include <pthread.h>

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE void maybe_quit(int quit)
{
	if (quit)
		pthread_exit(NULL);
}

NOINLINE void handle_request(int quit)
{
	maybe_quit(quit);
	reply();
}

NOINLINE void *worker(void *unused)
{
	handle_request(1);
	return unused;
}

int main(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	pthread_join(thread, NULL);
	for (int i = 0; i < 10; i++)
		handle_request(0);
	return 0;
}
