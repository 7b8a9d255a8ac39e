/* A thread per connection: 2000 threads, one after another.
 * Prints the CPU time per thread; memory should stay level.
 *
 * ROOTS: handle_request
 * EXPECT handle_request          = 2000
 * EXPECT handle_request/reply    = 2000
 * EXPECT flat:connection         = 2000
 */
#include "scenario.h"
#include <pthread.h>
#include <time.h>

enum {
	THREADS = 2000
};

NOINLINE void reply(void)
{
	WORK();
}
NOINLINE void handle_request(void)
{
	reply();
}

NOINLINE void *connection(void *unused)
{
	handle_request();
	return unused;
}

int main(void)
{
	clock_t start = clock();
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, connection, NULL) == 0);
		pthread_join(thread, NULL);
	}
	printf("%.1f us of CPU per thread\n",
	       (double)(clock() - start) / CLOCKS_PER_SEC * 1e6 / THREADS);
	return 0;
}
