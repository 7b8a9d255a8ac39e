#include "runtime/registry.h"

#include <string.h>

#include "runtime/thread.h"

static struct rt_module *modules, *host;
static uint64_t loadings;

struct rt_module *rt_modules(void)
{
	return load_acquire(&modules);
}

struct rt_module *rt_registry_host(void)
{
	return host;
}

uintptr_t rt_registry_function(uintptr_t address)
{
	for (const struct rt_module *module = rt_modules(); module;
	     module = module->next)
		if (load_acquire(&module->loading) &&
		    rt_range_has(module->image.all, address))
			return rt_image_function(&module->image, address);
	return 0;
}

static bool has_key_in(const struct rt_node *node, const void *range)
{
	return rt_range_has(*(const struct rt_range *)range,
			    rt_node_key(node) & RT_KEY_ADDRESS);
}

/*
 * The record for `image`, if there is one. Keys are addresses, so the edges of
 * an unloaded module are retired when its addresses come to mean something
 * else.
 */
static struct rt_module *find_module(const struct rt_image *image, uint64_t id)
{
	struct rt_module *found = NULL, *module;

	for (module = modules; module; module = module->next)
		if (module->id == id && module->image.all.end &&
		    module->image.all.start == image->all.start)
			return module;
	for (module = modules; module; module = module->next) {
		struct rt_range *old = &module->image.all;

		if (module->loading)
			continue;
		if (module->id == id && !found)
			found = module;
		else if (old->start >= image->all.end ||
			 old->end <= image->all.start)
			continue;
		rt_trees_retire(has_key_in, old);
		*old = (struct rt_range){ 0 };
	}
	return found;
}

struct rt_module *rt_registry_load(const struct rt_image *image,
				   const void *table, size_t table_size)
{
	uint64_t id = raw_module_id(image->build, image->build_size);
	struct rt_module *module = find_module(image, id);

	if (!module) {
		module = rt_allocate(sizeof(*module));
		if (!module)
			return NULL;
		module->id = id;
		module->next = modules;
		store_release(&modules, module);
		host = host ?: module;
	}
	if (!module->loading) {
		module->image = *image;
		module->roots_resolved = false;
		if (!module->table_copied) {
			module->table = table;
			module->table_size = table_size;
		}
		store_release(&module->loading, ++loadings);
	}
	return module;
}

void rt_registry_unload(struct rt_module *module)
{
	store_release(&module->loading, 0);
	if (module->table_size && !module->table_copied) {
		void *copy = rt_allocate(module->table_size);

		module->table_copied = copy;
		if (copy)
			module->table =
				memcpy(copy, module->table, module->table_size);
		else
			module->table_size = 0;
	}
}
