/* One thread is cancelled inside the root and another calls pthread_exit()
 * there, while roots are being detected. Both must unwind, with libunwind
 * loaded.
 *
 * ROOTS: handle_request
 * ENV: CTXPROF_ROOTS=auto:1h
 * EXPECT handle_request = 2
 * EXPECT handle_request/wait_for_client = 2
 * EXPECT handle_request/unlock = 2
 * EXPECT flat:worker = 2
 */
#include "scenario.h"
#include <pthread.h>
#include <unistd.h>

extern "C" {

NOINLINE void unlock()
{
	WORK();
}

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		unlock();
	}
};

NOINLINE void wait_for_client(void *quit)
{
	if (quit)
		pthread_exit(nullptr);
	pause();
}

NOINLINE void handle_request(void *quit)
{
	guard held;

	wait_for_client(quit);
}

NOINLINE void *worker(void *quit)
{
	handle_request(quit);
	return nullptr;
}

} // extern "C"

int main()
{
	pthread_t cancelled, quitting;
	void *result;

	CHECK(pthread_create(&cancelled, nullptr, worker, nullptr) == 0);
	CHECK(pthread_cancel(cancelled) == 0);
	CHECK(pthread_create(&quitting, nullptr, worker, &quitting) == 0);
	CHECK(pthread_join(cancelled, &result) == 0 &&
	      result == PTHREAD_CANCELED);
	CHECK(pthread_join(quitting, &result) == 0);
}
