/* Every call of a naive fib has its own call path: 2 * fib(N + 1) - 1 of them,
 * 29,860,703 with -DN=35. With CTXPROF_RECURSION=unlimited that fills the
 * memory budget, and the function's total must still be exact.
 *
 * ROOTS: handle_request
 * EXPECT handle_request        = 1
 * EXPECT handle_request/fib    = 2692537
 * EXPECT handle_request/fib->fib = 2692536
 */
#include "scenario.h"

#ifndef N
#define N 30
#endif

NOINLINE long fib(int n)
{
	WORK();
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

NOINLINE long handle_request(void)
{
	return fib(N);
}

int main(void)
{
	printf("fib(%d) = %ld\n", N, handle_request());
	return 0;
}
