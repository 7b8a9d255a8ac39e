/*
 * Memory operations of every size up to 600, under recursion and from two
 * threads in turn. With an argument it ends by SIGKILL. It is C++ as well as C.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define LONGEST 600

static NOINLINE size_t shuffle(char *to, char *from, size_t size)
{
	size_t same = 0;

	memset(from, (int)size, size);
	memcpy(to, from, size / 2);
	memmove(from + 1, from, size % 9);
	for (size_t i = 0; i < size % 5; i++)
		same += !memcmp(to, from, size >> i);
	return same;
}

static NOINLINE size_t descend(char *to, char *from, size_t size)
{
	memcpy(to, from, size);
	return size < 2 ? 0
			: 2 * descend(from, to, size / 3) +
				  shuffle(to, from, size);
}

static void *work(void *total)
{
	char to[LONGEST + 1] = "", from[LONGEST + 1] = "";

	for (size_t size = 0; size <= LONGEST; size++)
		*(size_t *)total +=
			shuffle(to, from, size) + descend(to, from, size);
	return NULL;
}

int main(int argc, char **argv)
{
	size_t totals[2] = { 0, 0 };
	pthread_t thread;

	(void)argv;
	if (pthread_create(&thread, NULL, work, &totals[0]) ||
	    pthread_join(thread, NULL))
		return 1;
	work(&totals[1]);
	printf("%zu\n", totals[0] + totals[1]);
	return raise(argc * SIGKILL - SIGKILL);
}
