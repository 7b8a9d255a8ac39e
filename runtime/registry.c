#include "runtime/registry.h"

#include <string.h>

#include "runtime/raw/source.h"
#include "runtime/rights.h"
#include "runtime/thread.h"

/*
 * Addresses at which a module is or was. Keys are addresses, so its edges sleep
 * while those mean something else, and wake if it comes back to them. The
 * placements of one module never overlap.
 */
struct rt_placement {
	struct rt_placement *next;
	uint64_t id;
	struct rt_range range;
	bool is_asleep;
};

static struct rt_placement *placements;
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

static bool is_placed(const struct rt_node *node, const void *opaque)
{
	const struct rt_placement *placement = opaque;

	return node->live.module == placement->id &&
	       rt_range_has(placement->range,
			    rt_node_key(node) & RT_KEY_ADDRESS);
}

static void set_asleep(struct rt_placement *placement, bool is_asleep)
{
	if (placement->is_asleep != is_asleep)
		rt_trees_change_keys(is_asleep ? RT_SLEEP : RT_WAKE, is_placed,
				     placement);
	placement->is_asleep = is_asleep;
}

static bool place(uint64_t id, struct rt_range range)
{
	struct rt_placement *same = NULL, **link = &placements, *old;

	while ((old = *link)) {
		const bool overlaps = old->range.start < range.end &&
				      range.start < old->range.end;

		if (old->id == id && old->range.start == range.start) {
			same = old;
		} else if (overlaps && old->id == id) {
			rt_trees_change_keys(RT_RETIRE, is_placed, old);
			*link = old->next;
			continue;
		} else if (overlaps) {
			set_asleep(old, true);
		}
		link = &old->next;
	}
	if (same)
		set_asleep(same, false);
	else if ((same = *link = rt_allocate(sizeof(*same))))
		*same = (struct rt_placement){ .id = id, .range = range };
	return same;
}

/* Its record if it is loaded, or else one that an earlier load has left. */
static struct rt_module *find_module(const struct rt_image *image, uint64_t id)
{
	struct rt_module *unloaded = NULL;

	for (struct rt_module *module = modules; module;
	     module = module->next) {
		if (module->id != id)
			continue;
		if (!module->loading)
			unloaded = module;
		else if (module->image.all.start == image->all.start)
			return module;
	}
	return unloaded;
}

struct rt_module *rt_registry_load(const struct rt_image *image,
				   const void *table, size_t table_size)
{
	uint64_t id = raw_module_id(image->build, image->build_size);
	struct rt_module *module = find_module(image, id);

	if (!place(id, image->all))
		return NULL;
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

bool rt_registry_read_map(struct rt_module *module)
{
	if (module->table_size && module->loading && !module->map_tried &&
	    rt_may(RT_FILES)) {
		module->map_tried = true;
		module->map = rt_image_section(
			&module->image, RAW_SOURCE_SECTION, &module->map_size);
	}
	return module->map;
}

uint64_t rt_registry_digest(void)
{
	uint64_t sum = 0;

	for (const struct rt_module *module = rt_modules(); module;
	     module = module->next)
		sum += module->id;
	return sum;
}

void rt_registry_unload(struct rt_module *module)
{
	rt_registry_read_map(module);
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
