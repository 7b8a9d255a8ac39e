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

static struct ctxprof_module *modules;
static uint64_t loadings;
static uint64_t detection_ns;
static bool configured;
static pid_t pid;

static __thread struct ctxprof_shield fork_shield;

struct ctxprof_module *ctxprof_modules(void)
{
	return load_acquire(&modules);
}

uintptr_t ctxprof_process_function(uintptr_t address)
{
	for (const struct ctxprof_module *module = ctxprof_modules(); module;
	     module = module->next)
		if (load_acquire(&module->loading) &&
		    ctxprof_range_has(module->image.all, address))
			return ctxprof_image_function(&module->image, address);
	return 0;
}

static bool has_key_in(const struct ctxprof_node *node, const void *range)
{
	return ctxprof_range_has(*(const struct ctxprof_range *)range,
				 ctxprof_node_key(node) & CTXPROF_KEY_ADDRESS);
}

/*
 * The record for `image`, if there is one. Keys are addresses, so the edges of
 * an unloaded module are retired when its addresses come to mean something
 * else.
 */
static struct ctxprof_module *find_module(const struct ctxprof_image *image,
					  uint64_t id)
{
	struct ctxprof_module *found = NULL, *module;

	for (module = modules; module; module = module->next)
		if (module->id == id && module->image.all.end &&
		    module->image.all.start == image->all.start)
			return module;
	for (module = modules; module; module = module->next) {
		struct ctxprof_range *old = &module->image.all;

		if (module->loading)
			continue;
		if (module->id == id && !found)
			found = module;
		else if (old->start >= image->all.end ||
			 old->end <= image->all.start)
			continue;
		ctxprof_trees_retire(has_key_in, old);
		*old = (struct ctxprof_range){ 0 };
	}
	return found;
}

static struct ctxprof_module *load_module(const struct ctxprof_image *image,
					  const void *table, size_t table_size)
{
	uint64_t id = ctxprof_raw_module_id(image->build, image->build_size);
	struct ctxprof_module *module = find_module(image, id);

	if (!module) {
		module = ctxprof_allocate(sizeof(*module));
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
static void configure(struct ctxprof_module *host)
{
	store_release(&ctxprof_this_module, host);
	if (!environ && !pid) {
		pid = getpid();
		return;
	}
	configured = true;
	pid = getpid();
	ctxprof_settings_read();
	detection_ns = ctxprof_roots_configure(host);
	if (ctxprof_settings.continuous) {
		ctxprof_continuous_start();
		ctxprof_local.tree = NULL; /* it is not in the file */
	}
	ctxprof_dump_begin();
}

struct ctxprof_module *ctxprof_process_attach(const struct ctxprof_image *image,
					      const void *table,
					      size_t table_size)
{
	struct ctxprof_shield shield;
	struct ctxprof_module *module;
	bool has_new_table = false;

	if (!ctxprof_lock(&shield, 0))
		return NULL;
	module = load_module(image, table, table_size);
	if (module && !configured)
		configure(ctxprof_this_module ?: module);
	if (module && configured && !module->roots_resolved) {
		ctxprof_roots_resolve(module);
		module->roots_resolved = true;
		has_new_table = module != ctxprof_this_module &&
				module->table_size && !module->table_written;
	}
	ctxprof_unlock(&shield);
	if (has_new_table)
		ctxprof_dump_note_header();
	return module;
}

void ctxprof_process_detach(struct ctxprof_module *module)
{
	struct ctxprof_shield shield;

	if (!ctxprof_lock(&shield, 0))
		return;
	store_release(&module->loading, 0);
	if (module->table_size && !module->table_written &&
	    !module->table_copied) {
		void *copy = ctxprof_allocate(module->table_size);

		module->table_copied = copy;
		if (copy)
			module->table =
				memcpy(copy, module->table, module->table_size);
		else
			module->table_size = 0;
	}
	ctxprof_unlock(&shield);
}

/* No signal handler may count in the child before its counters are its own. */
static void before_fork(void)
{
	ctxprof_shield_raise(&fork_shield);
}

static void after_fork_in_parent(void)
{
	fork_shield.error = errno; /* fork()'s own, if it failed */
	ctxprof_shield_lower(&fork_shield);
}

static void after_fork_in_child(void)
{
	struct ctxprof_tree *tree = ctxprof_thread_after_fork();

	pid = getpid();
	ctxprof_lock_after_fork();
	ctxprof_grow_after_fork(tree);
	ctxprof_continuous_after_fork(tree);
	if (tree)
		ctxprof_tree_restart(tree);
	ctxprof_dump_begin();
	ctxprof_interval_start();
	ctxprof_shield_lower(&fork_shield);
}

void ctxprof_process_start(void)
{
	static bool started;
	struct ctxprof_shield shield;
	int error;

	if (!configured)
		ctxprof_module_attach();
	if (exchange(&started, true))
		return;
	ctxprof_shield_raise(&shield);
	error = pthread_atfork(before_fork, after_fork_in_parent,
			       after_fork_in_child);
	if (error)
		ctxprof_report(-error, "children will not be counted");
	if (ctxprof_settings.signals)
		ctxprof_signals_start();
	if (detection_ns)
		ctxprof_detect_start(detection_ns);
	ctxprof_interval_start();
	ctxprof_shield_lower(&shield);
}

void ctxprof_process_end(void)
{
	if (load_relaxed(&ctxprof_settings.exit_dump))
		ctxprof_output_unasked(CTXPROF_LAST);
	else
		ctxprof_continuous_remove();
}

bool ctxprof_process_is_ours(void)
{
	return pid == getpid();
}

void ctxprof_process_exit(void)
{
	struct ctxprof_shield shield;

	if (!ctxprof_process_is_ours() || !ctxprof_lock(&shield, 0))
		return;
	ctxprof_process_end();
	ctxprof_roots_check();
	ctxprof_unlock(&shield);
}
