/* 20 children are forked while another thread grows its tree and writes
 * profiles. None may hang or repeat that thread's counts, and each starts a
 * thread itself.
 *
 * ROOTS: handle_request child_request
 * ENV: CTXPROF_RECURSION=unlimited
 * EXPECT total:branch = printed
 * EXPECT total:handle_request = 2000
 * EXPECT child_request = 40
 */
#include "scenario.h"
#include <ctxprof.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	REQUESTS = 2000,
	CHILDREN = 20,
	DEPTH = 16
};

NOINLINE void branch(unsigned path, int depth)
{
	if (depth > 1 && path % 2) {
		branch(path / 2, depth - 1);
		__asm__ volatile("# odd");
	} else if (depth > 1) {
		branch(path / 2 + (1U << DEPTH), depth - 1);
		__asm__ volatile("# even");
	}
}

NOINLINE void handle_request(unsigned request)
{
	branch(request, DEPTH);
}
NOINLINE void child_request(void)
{
	WORK();
}

NOINLINE void *busy(void *unused)
{
	for (unsigned i = 0; i < REQUESTS; i++) {
		handle_request(i);
		if (i % 100 == 0)
			CHECK(ctxprof_write() == 0);
	}
	return unused;
}

NOINLINE void *child_thread(void *unused)
{
	child_request();
	return unused;
}

int main(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, busy, NULL) == 0);
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			child_request();
			CHECK(pthread_create(&thread, NULL, child_thread,
					     NULL) == 0);
			pthread_join(thread, NULL);
			exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	pthread_join(thread, NULL);
	printf("%d\n", REQUESTS * DEPTH);
	return 0;
}
