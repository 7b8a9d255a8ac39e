#include "runtime/process.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "runtime/continuous.h"
#include "runtime/detect.h"
#include "runtime/grow.h"
#include "runtime/interval.h"
#include "runtime/output.h"
#include "runtime/roots.h"
#include "runtime/sample.h"
#include "runtime/settings.h"
#include "runtime/signals.h"

static uint64_t detection_ns;
static bool configured;

static __thread struct rt_signal_guard fork_guard;

/* The host's first hook may come before libc knows the environment. */
static void configure(void)
{
	static bool waited;

	rt_own_process();
	if (!environ && !exchange(&waited, true))
		return;
	configured = true;
	rt_settings_read();
	detection_ns = rt_roots_configure(rt_registry_host());
	if (rt_settings.continuous) {
		rt_continuous_start();
		rt_local.tree = NULL; /* it is not in the file */
	}
	rt_dump_begin();
}

struct rt_module *rt_process_attach(const struct rt_image *image,
				    const void *table, size_t table_size)
{
	struct rt_signal_guard guard;
	struct rt_module *module;
	bool has_new_table = false;

	if (!rt_lock(&guard, 0))
		return NULL;
	module = rt_registry_load(image, table, table_size);
	if (module && !configured)
		configure();
	if (module && configured && !module->roots_resolved) {
		rt_roots_resolve(module);
		module->roots_resolved = true;
		has_new_table = module != rt_registry_host() &&
				module->table_size && !module->table_written;
	}
	rt_unlock(&guard);
	if (has_new_table)
		rt_dump_note_header();
	return module;
}

void rt_process_detach(struct rt_module *module)
{
	struct rt_signal_guard guard;

	if (!rt_lock(&guard, 0))
		return;
	rt_registry_unload(module);
	rt_unlock(&guard);
}

/* No signal handler may count in the child before its counters are its own. */
static void before_fork(void)
{
	rt_signal_guard_begin(&fork_guard);
}

static void after_fork_in_parent(void)
{
	fork_guard.error = errno; /* fork()'s own, if it failed */
	rt_signal_guard_end(&fork_guard);
}

static void after_fork_in_child(void)
{
	struct rt_tree *tree = rt_thread_after_fork();

	rt_own_process();
	rt_lock_after_fork();
	rt_grow_after_fork(tree);
	rt_sample_reseed(&rt_settings);
	rt_continuous_after_fork(tree);
	if (tree)
		rt_tree_restart(tree);
	rt_dump_begin();
	rt_interval_start();
	rt_signal_guard_end(&fork_guard);
}

void rt_process_start(void)
{
	static bool started;
	const struct rt_module *host = rt_registry_host();
	struct rt_signal_guard guard;
	int error;

	if (!configured)
		rt_process_attach(&host->image, host->table, host->table_size);
	if (exchange(&started, true))
		return;
	rt_signal_guard_begin(&guard);
	error = pthread_atfork(before_fork, after_fork_in_parent,
			       after_fork_in_child);
	if (error)
		rt_report(-error, "children will not be counted");
	if (rt_settings.signals)
		rt_signals_start();
	if (detection_ns)
		rt_detect_start(detection_ns);
	rt_interval_start();
	rt_signal_guard_end(&guard);
}

void rt_process_exit(void)
{
	struct rt_signal_guard guard;

	if (!rt_process_is_ours() || !rt_lock(&guard, 0))
		return;
	rt_output_last();
	rt_roots_check();
	rt_unlock(&guard);
}
