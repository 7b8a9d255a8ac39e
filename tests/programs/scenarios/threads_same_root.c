/* Four free-running workers enter the same root 250,000 times each.
 *
 * ROOTS: handle_request
 * EXPECT handle_request         = 1000000
 * EXPECT handle_request/step    = 10000000
 * EXPECT flat:worker            = 4
 */
#include "scenario.h"
#include <pthread.h>

enum {
	THREADS = 4,
	REQUESTS = 250000,
	STEPS = 10
};

NOINLINE void step(void)
{
	WORK();
}

NOINLINE void handle_request(void)
{
	for (int i = 0; i < STEPS; i++)
		step();
}

NOINLINE void *worker(void *unused)
{
	for (int i = 0; i < REQUESTS; i++)
		handle_request();
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
