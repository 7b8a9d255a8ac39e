/* Ten thousand live threads, with a budget that holds contexts for few of them.
 * Prints the resident memory, in KiB, that each thread adds.
 *
 * ROOTS: handle_request
 * ENV: CTXPROF_MEMORY=256K
 * EXPECT handle_request = 10000
 * EXPECT total:parse = 20000
 * EXPECT total:next_token = 60000
 * EXPECT flat:connection = 10000
 */
#include "scenario.h"
#include <pthread.h>
#include <sys/resource.h>

enum {
	THREADS = 10000
};

static pthread_barrier_t all_served;

NOINLINE void next_token(void)
{
	WORK();
}

NOINLINE void parse(int tokens)
{
	for (int i = 0; i < tokens; i++)
		next_token();
}

NOINLINE void handle_request(void)
{
	parse(2);
	parse(4);
}

NOINLINE void *connection(void *unused)
{
	handle_request();
	pthread_barrier_wait(&all_served);
	return unused;
}

int main(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t attr;
	struct rusage usage;

	pthread_barrier_init(&all_served, NULL, THREADS);
	pthread_attr_init(&attr);
	CHECK(pthread_attr_setstacksize(&attr, 32 * 1024) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], &attr, connection, NULL) ==
		      0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
	printf("%ld KiB per thread\n", usage.ru_maxrss / THREADS);
	return 0;
}
