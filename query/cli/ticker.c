#include "query/cli/ticker.h"

#include <time.h>

static void *tick(void *argument)
{
	struct ctxprof_ticker *ticker = argument;
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	for (next.tv_sec++;
	     sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &next);
	     next.tv_sec++)
		ctxprof_progress_add(&ticker->progress, 1);
	return NULL;
}

void ctxprof_ticker_start(struct ctxprof_ticker *ticker)
{
	ctxprof_progress_begin(&ticker->progress, "seconds at work", 0);
	ticker->running = ticker->progress.visible &&
			  !sem_init(&ticker->stop, 0, 0) &&
			  !pthread_create(&ticker->thread, NULL, tick, ticker);
}

void ctxprof_ticker_stop(struct ctxprof_ticker *ticker)
{
	if (!ticker->running)
		return;
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	sem_destroy(&ticker->stop);
	ctxprof_progress_end(&ticker->progress);
	ticker->running = false;
}
