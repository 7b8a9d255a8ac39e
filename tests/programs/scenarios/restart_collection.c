/* 10 requests, a restart, then 5 more: every count should cover the last 5.
 * The two callbacks come from libc, so they have no known callsite.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                     = 5
 * EXPECT handle_request/reply               = 5
 * EXPECT handle_request/.../compare_ids     = 5
 * EXPECT handle_request/.../compare_ages    = 5
 * EXPECT flat:housekeeping                  = 5
 */
#include "scenario.h"

NOINLINE void reply(void)
{
	WORK();
}
NOINLINE void housekeeping(void)
{
	WORK();
}
NOINLINE int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}
NOINLINE int compare_ages(const void *a, const void *b)
{
	return *(const int *)b - *(const int *)a;
}

NOINLINE void handle_request(void)
{
	int pair[2] = { 2, 1 };
	qsort(pair, 2, sizeof pair[0], compare_ids);
	qsort(pair, 2, sizeof pair[0], compare_ages);
	reply();
}

NOINLINE void serve(int requests)
{
	for (int i = 0; i < requests; i++) {
		handle_request();
		housekeeping();
	}
}

int main(void)
{
	serve(10);
	RESTART();
	serve(5);
	return 0;
}
