#include "ingest/queue.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct queue_item *head, **tail;
	size_t length;
	size_t wanted; /* fewer items are no reason to wake a thread */
	bool ending;

	void (*work)(struct queue *, void *);
	void *context;
	unsigned thread_count;
	pthread_t threads[];
};

static void *run(void *argument)
{
	struct queue *queue = argument;

	queue->work(queue, queue->context);
	return NULL;
}

enum ctxprof_status queue_start(struct queue **out, unsigned threads,
				void (*work)(struct queue *queue,
					     void *context),
				void *context, struct ctxprof_error *err)
{
	struct queue *queue =
		malloc(sizeof(*queue) + threads * sizeof(*queue->threads));

	if (!queue)
		return fail_nomem(err);
	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER,
				 .tail = &queue->head,
				 .work = work,
				 .context = context };
	for (; queue->thread_count < threads; queue->thread_count++) {
		errno = pthread_create(&queue->threads[queue->thread_count],
				       NULL, run, queue);
		if (errno) {
			error_set_errno(err, "cannot start a thread");
			queue_stop(queue);
			return error_status(err);
		}
	}
	*out = queue;
	return CTXPROF_OK;
}

void queue_stop(struct queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->ending = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	for (unsigned i = 0; i < queue->thread_count; i++)
		pthread_join(queue->threads[i], NULL);
	free(queue);
}

void queue_put(struct queue *queue, struct queue_item *item)
{
	bool enough;

	item->next = NULL;
	pthread_mutex_lock(&queue->lock);
	*queue->tail = item;
	queue->tail = &item->next;
	enough = ++queue->length >= queue->wanted;
	pthread_mutex_unlock(&queue->lock);
	if (enough)
		pthread_cond_signal(&queue->changed);
}

size_t queue_length(struct queue *queue)
{
	size_t length;

	pthread_mutex_lock(&queue->lock);
	length = queue->length;
	pthread_mutex_unlock(&queue->lock);
	return length;
}

void queue_gather(struct queue *queue, size_t count, uint64_t duration)
{
	const uint64_t end = clock_uptime() + duration;
	const struct timespec deadline = { (time_t)(end / SECOND),
					   (long)(end % SECOND) };

	pthread_mutex_lock(&queue->lock);
	queue->wanted = count;
	while (queue->length < count && !queue->ending &&
	       !pthread_cond_clockwait(&queue->changed, &queue->lock,
				       CLOCK_MONOTONIC, &deadline))
		continue;
	queue->wanted = 0;
	pthread_mutex_unlock(&queue->lock);
}

size_t queue_take(struct queue *queue, struct queue_item **items, size_t most)
{
	size_t count = 0;

	pthread_mutex_lock(&queue->lock);
	while (!queue->head && !queue->ending)
		pthread_cond_wait(&queue->changed, &queue->lock);
	for (; queue->head && count < most; queue->head = queue->head->next)
		items[count++] = queue->head;
	queue->length -= count;
	if (!queue->head)
		queue->tail = &queue->head;
	pthread_mutex_unlock(&queue->lock);
	return count;
}
