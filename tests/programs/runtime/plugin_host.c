/* Loads each library in turn, calls its plugin_request() and unloads it.
 *
 * ROOTS: none
 */
#include <dlfcn.h>

#include "../scenarios/scenario.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
		void (*request)(void) =
			plugin ? dlsym(plugin, "plugin_request") : NULL;

		CHECK(request);
		request();
		printf("%p\n", (void *)request);
		CHECK(dlclose(plugin) == 0);
	}
	return 0;
}
