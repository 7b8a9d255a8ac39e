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

/* How long the first item may wait for company, and how much is enough. */
struct ctxprof_linger {
	uint64_t duration;
	size_t enough;
};

/* Wait for an item, linger, and take up to `most`. Gives 0 at the end. */
size_t ctxprof_queue_take(struct ctxprof_queue *queue,
			  struct ctxprof_queued **items, size_t most,
			  struct ctxprof_linger linger);

#endif
