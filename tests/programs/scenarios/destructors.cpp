/* Work before main and after it: constructors, destructors of every kind, and
 * atexit handlers. All of it is flat, though a root was the last thing to run.
 *
 * ROOTS: handle_request
 * EXPECT handle_request = 1
 * EXPECT handle_request/work = 1
 * EXPECT flat:work = 8
 */
#include "scenario.h"
#include <pthread.h>

extern "C" {

NOINLINE void work()
{
	WORK();
}
NOINLINE void handle_request()
{
	work();
}

} // extern "C"

struct object {
	object() noexcept
	{
		work();
	}
	~object()
	{
		work();
	}
};

static object global;
static thread_local object local;

__attribute__((constructor(101))) static void first()
{
	work();
}
__attribute__((destructor(101))) static void last()
{
	work();
}
static void on_thread_exit(void *)
{
	work();
}

static void *worker(void *)
{
	pthread_key_t key;

	CHECK(pthread_key_create(&key, on_thread_exit) == 0);
	CHECK(pthread_setspecific(key, &local) == 0);
	return nullptr;
}

int main()
{
	pthread_t thread;

	CHECK(pthread_create(&thread, nullptr, worker, nullptr) == 0);
	pthread_join(thread, nullptr);
	CHECK(atexit(work) == 0);
	handle_request();
}
