/* Progress for work that cannot count its steps: the seconds that it took. */
#ifndef QUERY_CLI_TICKER_H
#define QUERY_CLI_TICKER_H

#include "query/cli/print.h"

#include <pthread.h>
#include <semaphore.h>

/* A zeroed ticker is stopped. */
struct ctxprof_ticker {
	struct ctxprof_progress progress;
	pthread_t thread;
	sem_t stop;
	bool running;
};

/* Does nothing unless stderr is a terminal. */
void ctxprof_ticker_start(struct ctxprof_ticker *ticker);

/* Wipes its line. */
void ctxprof_ticker_stop(struct ctxprof_ticker *ticker);

#endif
