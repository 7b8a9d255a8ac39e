/* One function has 140,001 counters, more than fit in 1 MiB. It runs below the
 * root, outside it, and (both ways) while another thread holds the root.
 * Its counters must not spill past whatever buffer the runtime hands out.
 * Each of the 140,000 if statements gets its own counter.
 * optnone keeps the compile time down. The else branches matter: without them
 * clang 22 leaves the function uninstrumented.
 *
 * ROOTS: handle_request
 * FLAGS: -g0
 * EXPECT handle_request                  = 3
 * EXPECT handle_request/wait_for_peer    = 1
 * EXPECT handle_request/huge             = 3
 * EXPECT flat:huge                       = 1
 * EXPECT flat:worker                     = 1
 */
#include "scenario.h"
#include <pthread.h>
#include <semaphore.h>

#define X10(s) s s s s s s s s s s
#define X14(s) X10(s) s s s s

static sem_t waiting, may_finish;
volatile int input, output;

NOINLINE __attribute__((optnone)) void huge(void)
{
	X14(X10(X10(X10(X10(if (input) output = 1; else output = 2;)))))
}

NOINLINE void wait_for_peer(void)
{
	sem_post(&waiting);
	sem_wait(&may_finish);
}

NOINLINE void handle_request(int stall)
{
	if (stall)
		wait_for_peer();
	huge();
}

NOINLINE void *worker(void *unused)
{
	handle_request(1);
	return unused;
}

int main(void)
{
	pthread_t thread;
	sem_init(&waiting, 0, 0);
	sem_init(&may_finish, 0, 0);
	huge();
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	sem_wait(&waiting);
	for (int value = 0; value <= 1; value++) {
		input = value;
		handle_request(0);
	}
	sem_post(&may_finish);
	pthread_join(thread, NULL);
	return 0;
}
