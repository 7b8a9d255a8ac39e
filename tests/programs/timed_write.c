/*
 * Writes the profile at exit, and the seconds that it took to standard error.
 */
#include <ctxprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((destructor)) static void finish(void)
{
	double start = now();

	if (ctxprof_write())
		_Exit(1);
	fprintf(stderr, "%.9f\n", now() - start);
}
