/*
 * The driver of the real workloads:
 *
 *	PROGRAM [THREADS [REQUESTS [SEED]]]
 *
 * Every thread serves the same requests, so two threads do exactly twice the
 * work of one. The program prints a digest of the replies.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 64

struct job {
	pthread_t thread;
	uint64_t requests;
	uint64_t seed;
	uint64_t digest;
};

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

static inline int run_jobs(int argc, char **argv, void *(*serve)(void *))
{
	static struct job jobs[MAX_THREADS];
	uint64_t threads = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;

	if (threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: %s [THREADS [REQUESTS [SEED]]]\n",
			argv[0]);
		return 2;
	}
	for (uint64_t i = 0; i < threads; i++) {
		jobs[i].requests = argc > 2 ? strtoull(argv[2], NULL, 10) : 20;
		jobs[i].seed = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
		if (pthread_create(&jobs[i].thread, NULL, serve, &jobs[i]))
			return 1;
	}
	for (uint64_t i = 0; i < threads; i++)
		if (pthread_join(jobs[i].thread, NULL) ||
		    jobs[i].digest != jobs[0].digest)
			return 1;
	printf("%016" PRIx64 "\n", jobs[0].digest);
	return 0;
}

#endif
