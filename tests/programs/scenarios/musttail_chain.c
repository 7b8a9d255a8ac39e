/* Guaranteed tail calls below a root, and the same chain outside any root.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                           = 10
 * EXPECT handle_request/op_load                   = 10
 * EXPECT handle_request/op_load/op_add            = 10
 * EXPECT handle_request/op_load/op_add/op_halt    = 10
 * EXPECT flat:op_load                             = 3
 * EXPECT flat:op_add                              = 3
 * EXPECT flat:op_halt                             = 3
 */
#include "scenario.h"

NOINLINE int op_halt(int value)
{
	WORK();
	return value;
}

NOINLINE int op_add(int value)
{
	__attribute__((musttail)) return op_halt(value + 1);
}
NOINLINE int op_load(int value)
{
	__attribute__((musttail)) return op_add(value * 2);
}
NOINLINE int handle_request(int value)
{
	return op_load(value) + 1;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		CHECK(handle_request(i) == 2 * i + 2);
	for (int i = 0; i < 3; i++)
		CHECK(op_load(i) == 2 * i + 1);
	return 0;
}
