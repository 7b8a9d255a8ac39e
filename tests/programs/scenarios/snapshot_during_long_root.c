/* A snapshot is asked for while a request is running; it should not
 * wait for it. Before it a third thread makes the first call of another root,
 * which should not wait either. The request ends only after both.
 *
 * ROOTS: slow_request first_login
 * EXPECT during#slow_request               = 1
 * EXPECT during#slow_request/long_query    = 1
 * EXPECT during#slow_request/reply         = 0
 * EXPECT during#first_login = 1
 * EXPECT slow_request                      = 1
 * EXPECT slow_request/long_query           = 1
 * EXPECT slow_request/reply                = 1
 * EXPECT first_login                       = 1
 */
#include "scenario.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t started, may_finish;

NOINLINE void reply(void)
{
	WORK();
}
NOINLINE void first_login(void)
{
	WORK();
}

NOINLINE void long_query(void)
{
	sem_post(&started);
	sem_wait(&may_finish);
}

NOINLINE void slow_request(void)
{
	long_query();
	reply();
}

NOINLINE void *slow_client(void *unused)
{
	slow_request();
	return unused;
}

NOINLINE void *new_client(void *unused)
{
	first_login();
	return unused;
}

int main(void)
{
	pthread_t slow, fresh;
	sem_init(&started, 0, 0);
	sem_init(&may_finish, 0, 0);
	CHECK(pthread_create(&slow, NULL, slow_client, NULL) == 0);
	sem_wait(&started);
	CHECK(pthread_create(&fresh, NULL, new_client, NULL) == 0);
	pthread_join(fresh, NULL);
	SNAPSHOT("during");
	sem_post(&may_finish);
	pthread_join(slow, NULL);
	return 0;
}
