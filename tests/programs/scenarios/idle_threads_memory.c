/* 200 threads each serve one request, in turn, and then stay alive and idle.
 * Prints the resident memory that each added.
 *
 * ROOTS: handle_request
 * EXPECT handle_request     = 200
 * EXPECT flat:connection    = 200
 */
#include "scenario.h"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

enum {
	THREADS = 200
};

static sem_t served, may_exit;

NOINLINE void handle_request(void)
{
	WORK();
}

NOINLINE void *connection(void *unused)
{
	handle_request();
	sem_post(&served);
	sem_wait(&may_exit);
	return unused;
}

NOINLINE long resident_kib(void)
{
	char text[128];
	FILE *statm = fopen("/proc/self/statm", "r");
	CHECK(statm && fgets(text, sizeof(text), statm));
	fclose(statm);
	return strtol(text + strcspn(text, " "), NULL, 10) *
	       (sysconf(_SC_PAGESIZE) / 1024);
}

int main(void)
{
	pthread_t threads[THREADS];
	sem_init(&served, 0, 0);
	sem_init(&may_exit, 0, 0);
	long before = resident_kib();
	for (int i = 0; i < THREADS; i++) {
		CHECK(pthread_create(&threads[i], NULL, connection, NULL) == 0);
		sem_wait(&served);
	}
	printf("%ld KiB resident per thread\n",
	       (resident_kib() - before) / THREADS);
	for (int i = 0; i < THREADS; i++)
		sem_post(&may_exit);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
