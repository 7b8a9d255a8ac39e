/* Progress for work that cannot count its steps: the seconds that it took. */
#ifndef BASE_CLI_TICKER_H
#define BASE_CLI_TICKER_H

#include "base/cli/print.h"

#include <pthread.h>
#include <semaphore.h>

/* A zeroed ticker is stopped. */
struct cli_ticker {
	struct cli_progress progress;
	pthread_t thread;
	sem_t stop;
	bool running;
};

/* Does nothing unless stderr is a terminal. */
void cli_ticker_start(struct cli_ticker *ticker);

/* Wipes its line. */
void cli_ticker_stop(struct cli_ticker *ticker);

#endif
