/* The root calls itself, two levels down; the inner entries fold into the root.
 *
 * ROOTS: evaluate
 * EXPECT evaluate           = 30
 * EXPECT evaluate/before    = 30
 * EXPECT evaluate/after     = 30
 * EXPECT evaluate->evaluate = 20
 * EXPECT flat:housekeeping  = 10
 */
#include "scenario.h"

NOINLINE void before(void)
{
	WORK();
}
NOINLINE void after(void)
{
	WORK();
}
NOINLINE void housekeeping(void)
{
	WORK();
}

NOINLINE void evaluate(int depth)
{
	before();
	if (depth > 0)
		evaluate(depth - 1);
	after();
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		evaluate(2);
		housekeeping();
	}
	return 0;
}
