#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct loop {
	void (*work)(void *context, unsigned thread, size_t index);
	void *context;
	size_t count;
	unsigned threads;
	atomic_size_t next_index;
	atomic_uint next_thread;
};

unsigned parallel_processors(void)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		return 1;
	return (unsigned)CPU_COUNT(&set);
}

/* Each thread starts the next one, so no list of threads is needed. */
static void *run(void *argument)
{
	struct loop *loop = argument;
	const unsigned thread = loop->next_thread++;
	pthread_t next;
	const int started = thread + 1 < loop->threads &&
			    thread + 1 < loop->count &&
			    !pthread_create(&next, NULL, run, loop);

	for (size_t index; (index = loop->next_index++) < loop->count;)
		loop->work(loop->context, thread, index);
	if (started)
		pthread_join(next, NULL);
	return NULL;
}

void parallel_run(unsigned threads, size_t count,
		  void (*work)(void *context, unsigned thread, size_t index),
		  void *context)
{
	struct loop loop = { work, context, count, threads, 0, 0 };

	run(&loop);
}
