/* One root calls another. The inner root has its own tree.
 *
 * ROOTS: handle_request run_query
 * EXPECT handle_request           = 10
 * EXPECT handle_request/before    = 10
 * EXPECT handle_request/after     = 10
 * EXPECT handle_request->run_query = 10
 * EXPECT run_query                = 15
 * EXPECT run_query/scan_table     = 15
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
NOINLINE void scan_table(void)
{
	WORK();
}
NOINLINE void run_query(void)
{
	scan_table();
}

NOINLINE void handle_request(void)
{
	before();
	run_query();
	after();
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		handle_request();
	for (int i = 0; i < 5; i++)
		run_query();
	return 0;
}
