#include "base/cli/ticker.h"

#include <time.h>

static void *tick(void *argument)
{
	struct cli_ticker *ticker = argument;
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	for (next.tv_sec++;
	     sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &next);
	     next.tv_sec++)
		cli_progress_add(&ticker->progress, 1);
	return NULL;
}

void cli_ticker_start(struct cli_ticker *ticker)
{
	cli_progress_begin(&ticker->progress, "seconds at work", 0);
	ticker->running = ticker->progress.visible &&
			  !sem_init(&ticker->stop, 0, 0) &&
			  !pthread_create(&ticker->thread, NULL, tick, ticker);
}

void cli_ticker_stop(struct cli_ticker *ticker)
{
	if (!ticker->running)
		return;
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	sem_destroy(&ticker->stop);
	cli_progress_end(&ticker->progress);
	ticker->running = false;
}
