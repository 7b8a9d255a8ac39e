#include "runtime/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "runtime/activation.h"
#include "runtime/detect.h"
#include "runtime/dump.h"
#include "runtime/early.h"
#include "runtime/enter.h"
#include "runtime/output.h"
#include "runtime/process.h"
#include "runtime/sample.h"
#include "runtime/settings.h"
#include "runtime/signals.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
#define NOTE_TYPE TEXT(RT_CORE_VERSION)

/*
 * Modules find the host by a note that holds the distance to its table. Unlike
 * a symbol, that needs no link flags and reaches past RTLD_LOCAL.
 */
__asm__(".pushsection .note.ctxprof, \"a\", %note\n"
	".balign 4\n"
	".long 8, 4, " NOTE_TYPE "\n"
	".asciz \"ctxprof\"\n"
	".long rt_core - .\n"
	".popsection");

/* The linker defines these if ctxprof-cc compiled any part of the module. */
extern const char __start_ctxprof_table[]
	__attribute__((weak, visibility("hidden")));
extern const char __stop_ctxprof_table[]
	__attribute__((weak, visibility("hidden")));

/* Objects of a sampling build define this as their --ctxprof-sample. */
__attribute__((weak)) uint64_t __ctxprof_sample = RT_UNLIMITED;

/*
 * Thread-local storage costs a library a call. So its plain code first tests
 * the word at this distance from the thread pointer: the host's `counting` if
 * that has a fixed place, and otherwise one that is never zero.
 */
intptr_t __ctxprof_counting_offset;

static intptr_t counting_offset(void)
{
	if (*rt_this_module->image.path)
		return 0;
	return (intptr_t)&rt_local.counting -
	       (intptr_t)__builtin_thread_pointer();
}

static int set_labels(const char *labels)
{
	return rt_settings_set_labels(labels) ?: rt_process_checkpoint();
}

/* This module's own table, which is in use only if it is the host. */
const struct rt_core rt_core = {
	.attach_host = rt_module_ready,
	.attach = rt_process_attach,
	.detach = rt_process_detach,
	.start = rt_process_start,
	.before = rt_process_before,
	.stay = rt_process_stay,
	.enter = rt_enter,
	.leave = rt_activation_leave,
	.open = rt_open,
	.unwind = rt_activation_unwind,
	.draw = rt_draw,
	.resume = rt_activation_resume,
	.add_early = rt_add_early,
	.counting_offset = counting_offset,
	.write_file = rt_output_file,
	.write_fd = rt_output_fd,
	.write_buffer = rt_output_buffer,
	.buffer_size = rt_dump_size,
	.merge = rt_dump_merge,
	.snapshot = rt_dump_snapshot,
	.reset = rt_dump_reset,
	.set_pattern = rt_settings_set_pattern,
	.set_labels = set_labels,
	.detect = rt_detect_start,
	.sigaction = rt_signals_action,
	.settings = &rt_settings,
};

const struct rt_core *rt_host;
struct rt_module *rt_this_module;
bool rt_started;

const struct rt_core *rt_module_host(void)
{
	const struct rt_core *host = load_acquire(&rt_host);
	const int32_t *note;

	if (host)
		return host;
	note = rt_image_first_note("ctxprof", RT_CORE_VERSION);
	host = note ? (const struct rt_core *)((intptr_t)note + *note)
		    : &rt_core;
	store_release(&rt_host, host);
	return host;
}

struct rt_module *rt_module_attach(void)
{
	struct rt_module *module = NULL;
	const struct rt_core *host;
	struct rt_signal_guard guard;
	struct rt_image image;

	if (rt_local.busy)
		return NULL;
	rt_local.busy = true;
	rt_signal_guard_begin(&guard);
	host = rt_module_host();
	if (host == &rt_core || host->attach_host()) {
		rt_image_describe(&image, &rt_this_module);
		module = host->attach(&image, __start_ctxprof_table,
				      (uintptr_t)__stop_ctxprof_table -
					      (uintptr_t)__start_ctxprof_table);
	}
	if (module && __ctxprof_sample != RT_UNLIMITED)
		rt_sample_enable(host->settings, __ctxprof_sample);
	if (module)
		store_release(&rt_this_module, module);
	rt_local.busy = false;
	rt_signal_guard_end(&guard);
	return module;
}

static void on_load(void)
{
	const struct rt_module *module = rt_module_attach();
	int error = errno;

	if (!module)
		return;
	/* Handlers and threads will run the host's code, so it has to stay. */
	if (rt_host == &rt_core && *module->image.path)
		rt_dlopen(module->image.path,
			  RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	rt_host->start();
	__ctxprof_counting_offset = rt_host->counting_offset();
	store_release(&rt_started, true);
	rt_early_flush(module, rt_host->add_early);
	errno = error;
}

static void after_exit(int status, void *unused)
{
	(void)status, (void)unused;
	rt_process_exit();
}

static void on_unload(void)
{
	if (!rt_this_module)
		return;
	if (rt_host != &rt_core) {
		rt_host->detach(rt_this_module);
		return;
	}
	/* A handler that is added this late runs after every destructor. */
	if (on_exit(after_exit, NULL))
		rt_process_exit();
}

/* Before and after the priorities that programs may use. */
static void (*const constructor)(void)
	__attribute__((used, section(".init_array.00099"))) = on_load;
static void (*const destructor)(void)
	__attribute__((used, section(".fini_array.00099"))) = on_unload;
