/* A threaded interpreter runs 1,000,000 instructions in constant stack.
 *
 * ROOTS: handle_request
 * EXPECT handle_request            = 1
 * EXPECT handle_request/op_step    = 1000000
 */
#include "scenario.h"

int op_step(int remaining);
int (*volatile next_op)(int) = op_step;

NOINLINE int op_step(int remaining)
{
	if (remaining == 1)
		return 0;
	__attribute__((musttail)) return next_op(remaining - 1);
}

NOINLINE int handle_request(void)
{
	return op_step(1000000) + 1;
}

int main(void)
{
	CHECK(handle_request() == 1);
	SNAPSHOT("first");
	RESTART();
	CHECK(handle_request() == 1);
	return 0;
}
