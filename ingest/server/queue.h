/* Threads that take work from one list, oldest first. */
#ifndef INGEST_SERVER_QUEUE_H
#define INGEST_SERVER_QUEUE_H

#include "store/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A member of whatever waits in a queue. */
struct ctxprof_queued {
	struct ctxprof_queued *next;
};

#define ctxprof_container(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

struct ctxprof_queue;

/* Each thread runs `work`, which takes from the queue until that ends. */
enum ctxprof_status
ctxprof_queue_start(struct ctxprof_queue **out, unsigned threads,
		    void (*work)(struct ctxprof_queue *queue, unsigned thread,
				 void *context),
		    void *context, struct ctxprof_error *err);

/* Lets the threads finish all that waits. Accepts NULL. */
void ctxprof_queue_stop(struct ctxprof_queue *queue);

void ctxprof_queue_put(struct ctxprof_queue *queue,
		       struct ctxprof_queued *item);

/* How much company is enough for the first item, and how long it may wait. */
struct ctxprof_linger {
	size_t enough;
	uint64_t duration;
};

/* By whether another of the queue's threads is at work. */
struct ctxprof_lingering {
	struct ctxprof_linger alone, beside;
};

/*
 * Wait for an item, linger unless that is NULL, and take up to `most`. Gives 0
 * at the queue's end.
 */
size_t ctxprof_queue_take(struct ctxprof_queue *queue,
			  struct ctxprof_queued **items, size_t most,
			  const struct ctxprof_lingering *lingering);

#endif
