/* The root forks while an unrelated thread is alive; both processes return
 * from it. The child never entered the root, but calls child_work below it.
 *
 * ROOTS: handle_request
 * EXPECT child#handle_request               = 0
 * EXPECT child#handle_request/prepare       = 0
 * EXPECT child#handle_request/child_work    = 1
 * EXPECT handle_request                     = 1
 * EXPECT handle_request/prepare             = 1
 * EXPECT handle_request/child_work          = 1
 * EXPECT handle_request/parent_work         = 1
 */
#include "scenario.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t may_finish;

NOINLINE void prepare(void)
{
	WORK();
}
NOINLINE void child_work(void)
{
	WORK();
}
NOINLINE void parent_work(void)
{
	WORK();
}

NOINLINE pid_t handle_request(void)
{
	prepare();
	pid_t child = fork();
	if (child == 0)
		child_work();
	else
		parent_work();
	return child;
}

NOINLINE void *bystander(void *unused)
{
	sem_wait(&may_finish);
	return unused;
}

int main(void)
{
	pthread_t thread;
	int status;
	sem_init(&may_finish, 0, 0);
	CHECK(pthread_create(&thread, NULL, bystander, NULL) == 0);
	pid_t child = handle_request();
	CHECK(child >= 0);
	if (child == 0) {
		SNAPSHOT("child");
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	sem_post(&may_finish);
	pthread_join(thread, NULL);
	return 0;
}
