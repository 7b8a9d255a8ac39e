/* A root calls into a shared library (plugin.c) that has a root of its own.
 *
 * ROOTS: handle_request plugin_request
 * EXPECT handle_request                              = 10
 * EXPECT handle_request/plugin_work                  = 10
 * EXPECT handle_request/plugin_work/plugin_helper    = 10
 * EXPECT flat:main->plugin_request = 5
 * EXPECT plugin_request                              = 5
 * EXPECT plugin_request/plugin_helper                = 5
 * EXPECT flat:plugin_work                            = 1
 * EXPECT flat:plugin_helper                          = 1
 */
#include "../scenario.h"

void plugin_work(void);
void plugin_request(void);

NOINLINE void handle_request(void)
{
	plugin_work();
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		handle_request();
	for (int i = 0; i < 5; i++)
		plugin_request();
	plugin_work();
	return 0;
}
