/* The instrumented library for linked.c and loaded.c. Build with -fPIC -shared.
 *
 * ROOTS: handle_request plugin_request
 */
#include "../scenario.h"

NOINLINE void plugin_helper(void)
{
	WORK();
}
NOINLINE void plugin_work(void)
{
	plugin_helper();
}
NOINLINE void plugin_request(void)
{
	plugin_helper();
}
