/* Threads with stacks of 64, 128, ... 2048 KiB. All six must start.
 *
 * ROOTS: handle_request
 * EXPECT handle_request    = 6
 * EXPECT flat:worker       = 6
 */
#include "scenario.h"
#include <pthread.h>
#include <string.h>

NOINLINE void handle_request(void)
{
	WORK();
}

NOINLINE void *worker(void *unused)
{
	handle_request();
	return unused;
}

int main(void)
{
	int failures = 0;
	for (size_t kib = 64; kib <= 2048; kib *= 2) {
		pthread_t thread;
		pthread_attr_t attr;
		pthread_attr_init(&attr);
		CHECK(pthread_attr_setstacksize(&attr, kib * 1024) == 0);
		int error = pthread_create(&thread, &attr, worker, NULL);
		if (error) {
			printf("%zu KiB stack: pthread_create: %s\n", kib,
			       strerror(error));
			failures++;
		} else {
			pthread_join(thread, NULL);
		}
		pthread_attr_destroy(&attr);
	}
	return failures != 0;
}
