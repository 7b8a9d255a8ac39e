/* Two snapshots with no restart: the second covers all the work so far.
 *
 * ROOTS: handle_request
 * EXPECT first#handle_request       = 10
 * EXPECT first#flat:housekeeping    = 10
 * EXPECT handle_request             = 15
 * EXPECT flat:housekeeping          = 15
 */
#include "scenario.h"

NOINLINE void handle_request(void)
{
	WORK();
}
NOINLINE void housekeeping(void)
{
	WORK();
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
	SNAPSHOT("first");
	serve(5);
	return 0;
}
