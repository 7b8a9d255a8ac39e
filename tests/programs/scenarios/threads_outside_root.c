/* Four threads call the same function outside any root.
 *
 * ROOTS: handle_request
 * EXPECT handle_request     = 1
 * EXPECT flat:worker        = 4
 * EXPECT flat:poll_queue    = 20000000
 */
#include "scenario.h"
#include <pthread.h>

enum {
	THREADS = 4,
	POLLS = 5000000
};

NOINLINE void handle_request(void)
{
	WORK();
}
NOINLINE void poll_queue(void)
{
	WORK();
}

NOINLINE void *worker(void *unused)
{
	for (int i = 0; i < POLLS; i++)
		poll_queue();
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];
	handle_request();
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
