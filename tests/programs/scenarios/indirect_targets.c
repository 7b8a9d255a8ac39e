/* One indirect callsite with 1, 8 and 200 targets, called in rotation.
 * Each root makes 2,000,000 calls; the time per call is printed.
 *
 * ROOTS: dispatch_1 dispatch_8 dispatch_200
 * EXPECT dispatch_1                = 1
 * EXPECT dispatch_1/target_000     = 2000000
 * EXPECT dispatch_8                = 1
 * EXPECT dispatch_8/target_*       = 250000     (8 functions)
 * EXPECT dispatch_200              = 1
 * EXPECT dispatch_200/target_*     = 10000      (200 functions)
 */
#include "scenario.h"
#include <time.h>

enum {
	CALLS = 2000000
};

#define TEN(X, p) \
	X(p##0)   \
	X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define HUNDRED(X, p) \
	TEN(X, p##0)  \
	TEN(X, p##1)  \
	TEN(X, p##2)  \
	TEN(X, p##3)  \
	TEN(X, p##4)  \
	TEN(X, p##5) TEN(X, p##6) TEN(X, p##7) TEN(X, p##8) TEN(X, p##9)
#define ALL_TARGETS(X) HUNDRED(X, target_0) HUNDRED(X, target_1)

#define DEFINE_TARGET(name)      \
	NOINLINE void name(void) \
	{                        \
		WORK();          \
	}
#define LIST_TARGET(name) name,
ALL_TARGETS(DEFINE_TARGET)
void (*volatile targets[])(void) = { ALL_TARGETS(LIST_TARGET) };

#define DEFINE_DISPATCH(n)                      \
	NOINLINE void dispatch_##n(void)        \
	{                                       \
		for (int i = 0; i < CALLS; i++) \
			targets[i % (n)]();     \
	}
DEFINE_DISPATCH(1)
DEFINE_DISPATCH(8)
DEFINE_DISPATCH(200)

NOINLINE void time_dispatch(void (*dispatch)(void), int target_count)
{
	clock_t start = clock();
	dispatch();
	printf("%d targets: %.1f ns per call\n", target_count,
	       (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / CALLS);
}

int main(void)
{
	time_dispatch(dispatch_1, 1);
	time_dispatch(dispatch_8, 8);
	time_dispatch(dispatch_200, 200);
	return 0;
}
