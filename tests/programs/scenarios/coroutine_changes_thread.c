/* A coroutine enters the root on the main thread and finishes it on another.
 * main then serves 10 requests that do not yield.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                 = 11
 * EXPECT handle_request/before_yield    = 11
 * EXPECT handle_request/after_yield     = 11
 */
#include "scenario.h"
#include <pthread.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutine;
static char stack[256 * 1024];

NOINLINE void before_yield(void)
{
	WORK();
}
NOINLINE void after_yield(void)
{
	WORK();
}

NOINLINE void handle_request(int yield)
{
	before_yield();
	if (yield)
		swapcontext(&coroutine, &scheduler);
	after_yield();
}

NOINLINE void coroutine_main(void)
{
	handle_request(1);
}

NOINLINE void *resume(void *unused)
{
	swapcontext(&scheduler, &coroutine);
	return unused;
}

int main(void)
{
	pthread_t thread;
	getcontext(&coroutine);
	coroutine.uc_stack.ss_sp = stack;
	coroutine.uc_stack.ss_size = sizeof stack;
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, coroutine_main, 0);
	resume(NULL);
	CHECK(pthread_create(&thread, NULL, resume, NULL) == 0);
	pthread_join(thread, NULL);
	for (int i = 0; i < 10; i++)
		handle_request(0);
	return 0;
}
