/* An uninstrumented event loop calls a root, then a function that is no root.
 * The root was the last to publish a callsite, but it has returned. A callback
 * after an inner root has returned belongs to the outer one.
 *
 * ROOTS: handle_request run_query
 * EXPECT handle_request = 10
 * EXPECT handle_request/.../on_row = 10
 * EXPECT run_query = 10
 * EXPECT run_query/scan_table = 10
 * EXPECT flat:on_idle = 10
 */
#include "scenario.h"

NOINLINE void on_idle(void)
{
	WORK();
}
NOINLINE void on_row(void)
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
	run_query();
	harness_call(on_row);
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		harness_call(handle_request);
		harness_call(on_idle);
	}
	return 0;
}
