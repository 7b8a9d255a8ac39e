/* The program's own malloc is instrumented, and holds a lock as it calls a
 * function. Neither the hooks nor a write may call it.
 *
 * ROOTS: handle_request
 * EXPECT handle_request = 40
 * EXPECT handle_request/malloc = 40
 * EXPECT handle_request/malloc/carve = 40
 * EXPECT handle_request/free = 40
 * FLAGS: -fno-builtin
 */
#include "scenario.h"
#include <ctxprof.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(16) char heap[1 << 20];
static size_t used;

NOINLINE void *carve(size_t size)
{
	char *block = heap + used;

	used += (size + 15) / 16 * 16;
	CHECK(used <= sizeof(heap));
	return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's */

NOINLINE void *malloc(size_t size)
{
	void *block;

	pthread_mutex_lock(&lock);
	block = carve(size);
	pthread_mutex_unlock(&lock);
	return block;
}

NOINLINE void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

NOINLINE void *realloc(void *old, size_t size)
{
	return old ? memmove(malloc(size), old, size) : malloc(size);
}

NOINLINE void free(void *block)
{
	__asm__ volatile("" ::"r"(block));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

NOINLINE void handle_request(void)
{
	free(malloc(100));
}

NOINLINE void *worker(void *unused)
{
	for (int i = 0; i < 10; i++)
		handle_request();
	pthread_mutex_lock(&lock);
	CHECK(ctxprof_write() == 0);
	pthread_mutex_unlock(&lock);
	return unused;
}

int main(void)
{
	for (int i = 0; i < 4; i++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
		pthread_join(thread, NULL);
	}
	return 0;
}
