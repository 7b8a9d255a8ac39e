#include "runtime/process.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "runtime/continuous.h"
#include "runtime/detect.h"
#include "runtime/grow.h"
#include "runtime/interval.h"
#include "runtime/module.h"
#include "runtime/output.h"
#include "runtime/roots.h"
#include "runtime/settings.h"
#include "runtime/signals.h"

static struct rt_module *modules;
static uint64_t loadings;
static uint64_t detection_ns;
static bool configured;
static pid_t pid;

static __thread struct rt_signal_guard fork_shield;

struct rt_module *rt_modules(void)
{
	return load_acquire(&modules);
}

uintptr_t rt_process_function(uintptr_t address)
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

static struct rt_module *load_module(const struct rt_image *image,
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

/* The host's first hook may come before libc knows the environment. */
static void configure(struct rt_module *host)
{
	store_release(&rt_this_module, host);
	if (!environ && !pid) {
		pid = getpid();
		return;
	}
	configured = true;
	pid = getpid();
	rt_settings_read();
	detection_ns = rt_roots_configure(host);
	if (rt_settings.continuous) {
		rt_continuous_start();
		rt_local.tree = NULL; /* it is not in the file */
	}
	rt_dump_begin();
}

struct rt_module *rt_process_attach(const struct rt_image *image,
				    const void *table, size_t table_size)
{
	struct rt_signal_guard shield;
	struct rt_module *module;
	bool has_new_table = false;

	if (!rt_lock(&shield, 0))
		return NULL;
	module = load_module(image, table, table_size);
	if (module && !configured)
		configure(rt_this_module ?: module);
	if (module && configured && !module->roots_resolved) {
		rt_roots_resolve(module);
		module->roots_resolved = true;
		has_new_table = module != rt_this_module &&
				module->table_size && !module->table_written;
	}
	rt_unlock(&shield);
	if (has_new_table)
		rt_dump_note_header();
	return module;
}

void rt_process_detach(struct rt_module *module)
{
	struct rt_signal_guard shield;

	if (!rt_lock(&shield, 0))
		return;
	store_release(&module->loading, 0);
	if (module->table_size && !module->table_written &&
	    !module->table_copied) {
		void *copy = rt_allocate(module->table_size);

		module->table_copied = copy;
		if (copy)
			module->table =
				memcpy(copy, module->table, module->table_size);
		else
			module->table_size = 0;
	}
	rt_unlock(&shield);
}

/* No signal handler may count in the child before its counters are its own. */
static void before_fork(void)
{
	rt_signal_guard_begin(&fork_shield);
}

static void after_fork_in_parent(void)
{
	fork_shield.error = errno; /* fork()'s own, if it failed */
	rt_signal_guard_end(&fork_shield);
}

static void after_fork_in_child(void)
{
	struct rt_tree *tree = rt_thread_after_fork();

	pid = getpid();
	rt_lock_after_fork();
	rt_grow_after_fork(tree);
	rt_continuous_after_fork(tree);
	if (tree)
		rt_tree_restart(tree);
	rt_dump_begin();
	rt_interval_start();
	rt_signal_guard_end(&fork_shield);
}

void rt_process_start(void)
{
	static bool started;
	struct rt_signal_guard shield;
	int error;

	if (!configured)
		rt_module_attach();
	if (exchange(&started, true))
		return;
	rt_signal_guard_begin(&shield);
	error = pthread_atfork(before_fork, after_fork_in_parent,
			       after_fork_in_child);
	if (error)
		rt_report(-error, "children will not be counted");
	if (rt_settings.signals)
		rt_signals_start();
	if (detection_ns)
		rt_detect_start(detection_ns);
	rt_interval_start();
	rt_signal_guard_end(&shield);
}

void rt_process_end(void)
{
	if (load_relaxed(&rt_settings.exit_dump))
		rt_output_unasked(RT_LAST);
	else
		rt_continuous_remove();
}

bool rt_process_is_ours(void)
{
	return pid == getpid();
}

void rt_process_exit(void)
{
	struct rt_signal_guard shield;

	if (!rt_process_is_ours() || !rt_lock(&shield, 0))
		return;
	rt_process_end();
	rt_roots_check();
	rt_unlock(&shield);
}
