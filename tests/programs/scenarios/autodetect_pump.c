/* A message pump with two handlers and no named roots. It serves for
 * 400 ms while the runtime has 300 ms to find the roots; then collection
 * restarts and it serves 1000 more messages, which are the ones counted.
 *
 * -DSTATIC_HANDLERS hides the
 * handlers from the dynamic symbol table; -DONLY_GET sends only get messages
 * (handle_get = 1000, no handle_put); -DRARE_PUT makes 1 message in 1000 a put.
 *
 * ROOTS: <autodetect>
 * ENV: CTXPROF_ROOTS=auto:300ms
 * EXPECT handle_get            = 500
 * EXPECT handle_get/lookup     = 500
 * EXPECT handle_get/encode     = 500
 * EXPECT handle_put            = 500
 * EXPECT handle_put/lookup     = 500
 * EXPECT handle_put/store      = 500
 */
#include "scenario.h"
#include <time.h>
#include <unistd.h>

#ifdef STATIC_HANDLERS
#define HANDLER static NOINLINE
#else
#define HANDLER NOINLINE
#endif

#if defined ONLY_GET
#define IS_PUT(message) ((message) < 0)
#elif defined RARE_PUT
#define IS_PUT(message) ((message) % 1000 == 0)
#else
#define IS_PUT(message) ((message) % 2)
#endif

NOINLINE void lookup(void)
{
	WORK();
}
NOINLINE void encode(void)
{
	WORK();
}
NOINLINE void store(void)
{
	WORK();
}

HANDLER void handle_get(void)
{
	lookup();
	encode();
}

HANDLER void handle_put(void)
{
	lookup();
	store();
}

NOINLINE void pump(void)
{
	struct timespec start, now;
	long last = -1;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long message = 0; message != last; message++) {
		if (last < 0 && message % 1000 == 0) {
			usleep(1000);
			clock_gettime(CLOCK_MONOTONIC, &now);
			if ((now.tv_sec - start.tv_sec) * 1000 +
				    (now.tv_nsec - start.tv_nsec) / 1000000 >=
			    400) {
				RESTART();
				last = message + 1000;
			}
		}
		if (IS_PUT(message))
			handle_put();
		else
			handle_get();
	}
}

int main(void)
{
	pump();
	return 0;
}
