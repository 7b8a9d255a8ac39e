#include "runtime/process.h"
#include "runtime/announce.h"
#include "runtime/confine.h"
#include "runtime/fork.h"
#include "runtime/identity.h"
#include "runtime/io.h"
#include "runtime/outbox.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/continuous.h"
#include "runtime/detect.h"
#include "runtime/interval.h"
#include "runtime/output.h"
#include "runtime/roots.h"
#include "runtime/settings.h"
#include "runtime/signals.h"

static uint64_t detection_ns;
static bool configured;

/* The host's first hook may come before libc knows the environment. */
static void configure(void)
{
	static bool waited;

	rt_own_process();
	if (!environ && !exchange(&waited, true))
		return;
	configured = true;
	rt_report_start(*rt_registry_host()->image.path);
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
	const struct rt_module *newest;

	if (!rt_lock(&guard, 0))
		return NULL;
	newest = rt_modules();
	module = rt_registry_load(image, table, table_size);
	if (configured && rt_modules() != newest && table_size)
		rt_dump_checkpoint();
	if (module && !configured)
		configure();
	if (module && configured && !module->roots_resolved) {
		rt_roots_resolve(module);
		module->roots_resolved = true;
	}
	rt_unlock(&guard);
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

int rt_process_checkpoint(void)
{
	struct rt_signal_guard guard;

	if (!rt_lock(&guard, 0))
		return -EDEADLK;
	rt_dump_checkpoint();
	rt_unlock(&guard);
	return 0;
}

void rt_process_start(void)
{
	static bool started;
	const struct rt_module *host = rt_registry_host();
	struct rt_signal_guard guard;

	if (!configured)
		rt_process_attach(&host->image, host->table, host->table_size);
	if (exchange(&started, true))
		return;
	rt_signal_guard_begin(&guard);
	rt_fork_start();
	at_quick_exit(rt_process_exit);
	rt_signals_update(true);
	if (detection_ns)
		rt_detect_start(detection_ns);
	rt_interval_start();
	rt_signal_guard_end(&guard);
}

static void write_last(enum rt_occasion occasion, unsigned patience)
{
	struct rt_signal_guard guard;

	if (!rt_process_is_ours() || !rt_lock(&guard, patience))
		return;
	rt_output_last(occasion);
	rt_unlock(&guard);
}

void rt_process_exit(void)
{
	write_last(RT_LAST, 0);
	if (rt_process_is_ours())
		rt_roots_check();
}

void rt_process_before(long number, const long *arguments)
{
	const int error = errno;

	if (!configured)
		return;
	/* Without RT_SIGNAL this may be a child of vfork(), and we go on. */
	if (number == SYS_exit_group && rt_may(RT_SIGNAL))
		write_last(RT_LAST, RT_PATIENCE_SECONDS);
	else if (number == SYS_exit_group || is_departure(number))
		write_last(RT_LEAVING, RT_PATIENCE_SECONDS);
	else
		rt_confine(number, arguments);
	errno = error;
}

void rt_process_stay(void)
{
	struct rt_signal_guard guard;

	if (!rt_process_is_ours() || !rt_lock(&guard, RT_PATIENCE_SECONDS))
		return;
	if (rt_continuous_restore())
		rt_dump_checkpoint();
	rt_outbox_await(!rt_continuous_is_on());
	rt_unlock(&guard);
}
