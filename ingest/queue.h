/* Threads that take work from one list, oldest first. */
#ifndef INGEST_QUEUE_H
#define INGEST_QUEUE_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A member of whatever waits in a queue. */
struct queue_item {
	struct queue_item *next;
};

#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

struct queue;

/* Each thread runs `work`, which takes from the queue until that ends. */
enum ctxprof_status queue_start(struct queue **out, unsigned threads,
				void (*work)(struct queue *queue,
					     void *context),
				void *context, struct ctxprof_error *err);

/* Lets the threads finish all that waits. Accepts NULL. */
void queue_stop(struct queue *queue);

void queue_put(struct queue *queue, struct queue_item *item);

size_t queue_length(struct queue *queue);

/*
 * Wait until `count` items are there, but no longer than `duration`. Only for a
 * queue with one thread.
 */
void queue_gather(struct queue *queue, size_t count, uint64_t duration);

/* Wait for an item, and take up to `most`. Gives 0 at the queue's end. */
size_t queue_take(struct queue *queue, struct queue_item **items, size_t most);

#endif
