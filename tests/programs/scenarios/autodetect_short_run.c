/* The process ends long before the hour of root detection is over.
 * Exit should not be delayed, and the counts should survive as flat ones.
 *
 * ROOTS: <autodetect>
 * ENV: CTXPROF_ROOTS=auto:1h
 * EXPECT flat:handle_get    = 100000
 * EXPECT flat:handle_put    = 100000
 * EXPECT flat:lookup        = 200000
 */
#include "scenario.h"

NOINLINE void lookup(void)
{
	WORK();
}
NOINLINE void handle_get(void)
{
	lookup();
}
NOINLINE void handle_put(void)
{
	lookup();
}

int main(void)
{
	for (int i = 0; i < 100000; i++) {
		handle_get();
		handle_put();
	}
	return 0;
}
