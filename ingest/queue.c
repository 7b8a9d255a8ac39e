#include "ingest/queue.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t filled;	/* for the thread that lingers */
	pthread_cond_t changed; /* for the others */
	struct queue_item *head, **tail;
	size_t length;
	size_t enough;	 /* 0 unless a thread lingers */
	unsigned taking; /* threads that are not at work */
	bool ending;

	void (*work)(struct queue *, unsigned, void *);
	void *context;
	_Atomic unsigned numbered;
	unsigned thread_count;
	pthread_t threads[];
};

static void *run(void *argument)
{
	struct queue *queue = argument;

	queue->work(queue, queue->numbered++, queue->context);
	return NULL;
}

enum ctxprof_status queue_start(struct queue **out, unsigned threads,
				void (*work)(struct queue *queue,
					     unsigned thread, void *context),
				void *context, struct ctxprof_error *err)
{
	struct queue *queue =
		malloc(sizeof(*queue) + threads * sizeof(*queue->threads));

	if (!queue)
		return fail_nomem(err);
	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .filled = PTHREAD_COND_INITIALIZER,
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
	size_t length, enough;

	item->next = NULL;
	pthread_mutex_lock(&queue->lock);
	*queue->tail = item;
	queue->tail = &item->next;
	length = ++queue->length;
	enough = queue->enough;
	pthread_mutex_unlock(&queue->lock);
	if (!enough)
		pthread_cond_signal(&queue->changed);
	else if (length == enough)
		pthread_cond_signal(&queue->filled);
}

static void await_company(struct queue *queue,
			  const struct queue_wait_policy *lingering)
{
	const uint64_t start = clock_uptime();

	for (;;) {
		const struct queue_wait *linger =
			queue->taking < queue->numbered ? &lingering->beside
							: &lingering->alone;
		const uint64_t end = start + linger->duration;

		if (queue->length >= linger->enough || clock_uptime() >= end)
			break;
		queue->enough = linger->enough;
		pthread_cond_clockwait(
			&queue->filled, &queue->lock, CLOCK_MONOTONIC,
			&(struct timespec){ (time_t)(end / SECOND),
					    (long)(end % SECOND) });
	}
	queue->enough = 0;
}

size_t queue_take(struct queue *queue, struct queue_item **items, size_t most,
		  const struct queue_wait_policy *lingering)
{
	size_t count = 0;

	pthread_mutex_lock(&queue->lock);
	queue->taking++;
	pthread_cond_signal(&queue->filled);
	while ((!queue->head || queue->enough) && !queue->ending)
		pthread_cond_wait(&queue->changed, &queue->lock);
	if (lingering && !queue->ending)
		await_company(queue, lingering);
	for (; queue->head && count < most; queue->head = queue->head->next)
		items[count++] = queue->head;
	queue->length -= count;
	queue->taking--;
	if (queue->head)
		pthread_cond_signal(&queue->changed);
	else
		queue->tail = &queue->head;
	pthread_mutex_unlock(&queue->lock);
	return count;
}
