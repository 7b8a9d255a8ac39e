/* A threaded server on loopback. It prints its port; each byte that a client
 * sends is a request, answered with one byte, and 'q' makes it exit.
 *
 * ROOTS: <autodetect>
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <unistd.h>

#include "../scenarios/scenario.h"

enum {
	WORKERS = 4
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned char table[256];
static int listener;

NOINLINE unsigned char *lookup(unsigned key)
{
	return &table[key * 2654435761U >> 24];
}

static NOINLINE unsigned char handle_get(unsigned key)
{
	unsigned char value;

	pthread_mutex_lock(&lock);
	value = *lookup(key);
	pthread_mutex_unlock(&lock);
	return value;
}

static NOINLINE unsigned char handle_put(unsigned key)
{
	unsigned char value;

	pthread_mutex_lock(&lock);
	value = ++*lookup(key);
	pthread_mutex_unlock(&lock);
	return value;
}

static NOINLINE void *worker(void *unused)
{
	unsigned char byte;
	unsigned key = 0;

	for (int client; (client = accept(listener, NULL, NULL)) >= 0;
	     close(client)) {
		while (read(client, &byte, 1) == 1) {
			if (byte == 'q')
				exit(0);
			byte = byte == 'g' ? handle_get(key++)
					   : handle_put(key++);
			CHECK(write(client, &byte, 1) == 1);
		}
	}
	return unused;
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr =
					       htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	pthread_t thread;

	listener = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(listener >= 0 &&
	      !bind(listener, (struct sockaddr *)&address, size));
	CHECK(!listen(listener, WORKERS));
	CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	for (int i = 0; i < WORKERS; i++)
		CHECK(!pthread_create(&thread, NULL, worker, NULL));
	return pthread_join(thread, NULL);
}
