/* As linked.c, but the library named by argv[1] is loaded with dlopen and
 * unloaded before exit. Its counts should outlive it.
 *
 * ROOTS: handle_request plugin_request
 * EXPECT loaded#handle_request = 10
 * EXPECT loaded#plugin_request = 5
 * EXPECT loaded#total:plugin_work = 11
 * EXPECT loaded#total:plugin_helper = 16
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
#include <dlfcn.h>

static void (*plugin_work)(void);

NOINLINE void handle_request(void)
{
	plugin_work();
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	void *plugin = dlopen(argv[1], RTLD_NOW);
	CHECK(plugin);
	plugin_work = (void (*)(void))dlsym(plugin, "plugin_work");
	void (*plugin_request)(void) =
		(void (*)(void))dlsym(plugin, "plugin_request");
	CHECK(plugin_work && plugin_request);

	for (int i = 0; i < 10; i++)
		handle_request();
	for (int i = 0; i < 5; i++)
		plugin_request();
	plugin_work();
	SNAPSHOT("loaded");
	CHECK(dlclose(plugin) == 0);
	return 0;
}
