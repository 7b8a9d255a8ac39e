/* A thread is still inside its root when the process exits.
 *
 * ROOTS: serve
 * EXPECT serve = 1
 * EXPECT serve/next_request = 101
 * EXPECT serve/reply = 100
 */
#include "scenario.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t idle;

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE int next_request(void)
{
	static int served;

	if (served++ < 100)
		return 1;
	sem_post(&idle);
	return pause();
}

NOINLINE void *serve(void *unused)
{
	while (next_request())
		reply();
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&idle, 0, 0);
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
	sem_wait(&idle);
	return 0;
}
