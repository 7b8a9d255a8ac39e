/*
 * A thread that moves the bytes of one daemon of libmicrohttpd.
 *
 * To suspend and resume a connection takes four system calls, and the rest of a
 * small upload only two. So an upload first lingers: it is left
 * unanswered, and the library asks about it again in each pass. The library's
 * own thread would spin meanwhile; this one sleeps until something happens.
 */
#ifndef INGEST_SERVER_LOOP_H
#define INGEST_SERVER_LOOP_H

#include "base/error.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

/* Set the first two members, and zero the rest. */
struct server_loop {
	struct MHD_Daemon *library; /* with epoll, and without a thread */
	void *context;

	/* For the library's callbacks to keep up. The first three are of a
	 * pass. */
	bool lingering;	     /* some request has been left so */
	bool advanced;	     /* some other has got further */
	bool unfinished;     /* the next pass must follow at once */
	unsigned responding; /* requests whose responses are on their way */

	int wake;
	atomic_bool woken, ending;
	pthread_t thread;
	bool running;
};

enum ctxprof_status server_loop_start(struct server_loop *loop,
				      struct ctxprof_error *err);

/* Have it make a pass. Any thread may call this. */
void server_loop_wake(struct server_loop *loop);

/* Stops its library too, which must have no suspended connection. */
void server_loop_stop(struct server_loop *loop);

#endif
