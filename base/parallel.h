#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

/* The number of processors that this process may use. */
unsigned parallel_processors(void);

/*
 * Call `work` once for each index below `count`, on up to `threads` threads,
 * the caller's among them, and wait for all. `thread` is below `threads`.
 * Where no thread can be started, the caller's does all the work.
 */
void parallel_run(unsigned threads, size_t count,
		  void (*work)(void *context, unsigned thread, size_t index),
		  void *context);

#endif
