#include "runtime/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "runtime/process.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
#define NOTE_TYPE TEXT(CTXPROF_CORE_VERSION)

/*
 * Modules find the host by a note that holds the distance to its table. Unlike
 * a symbol, that needs no link flags and reaches past RTLD_LOCAL.
 */
__asm__(".pushsection .note.ctxprof, \"a\", %note\n"
	".balign 4\n"
	".long 8, 4, " NOTE_TYPE "\n"
	".asciz \"ctxprof\"\n"
	".long ctxprof_core - .\n"
	".popsection");

/* The linker defines these if ctxprof-cc compiled any part of the module. */
extern const char __start_ctxprof_table[]
	__attribute__((weak, visibility("hidden")));
extern const char __stop_ctxprof_table[]
	__attribute__((weak, visibility("hidden")));

const struct ctxprof_core *ctxprof_host;
struct ctxprof_module *ctxprof_this_module;

const struct ctxprof_core *ctxprof_module_host(void)
{
	const struct ctxprof_core *host = load_acquire(&ctxprof_host);
	const int32_t *note;

	if (host)
		return host;
	note = ctxprof_image_first_note("ctxprof", CTXPROF_CORE_VERSION);
	host = note ? (const struct ctxprof_core *)((intptr_t)note + *note)
		    : &ctxprof_core;
	store_release(&ctxprof_host, host);
	return host;
}

struct ctxprof_module *ctxprof_module_attach(void)
{
	struct ctxprof_module *module = NULL;
	const struct ctxprof_core *host;
	struct ctxprof_shield shield;
	struct ctxprof_image image;

	if (ctxprof_local.busy)
		return NULL;
	ctxprof_local.busy = true;
	ctxprof_shield_raise(&shield);
	host = ctxprof_module_host();
	if (host == &ctxprof_core || host->attach_host()) {
		ctxprof_image_describe(&image, &ctxprof_this_module);
		module = host->attach(&image, __start_ctxprof_table,
				      (uintptr_t)__stop_ctxprof_table -
					      (uintptr_t)__start_ctxprof_table);
	}
	if (module)
		store_release(&ctxprof_this_module, module);
	ctxprof_local.busy = false;
	ctxprof_shield_lower(&shield);
	return module;
}

/* Looked up, because naming dlopen() makes a static link print a warning. */
void *ctxprof_dlopen(const char *path, int flags)
{
	void *(*open_library)(const char *, int) =
		dlsym(RTLD_DEFAULT, "dlopen");
	void *library = open_library ? open_library(path, flags) : NULL;

	if (!library)
		dlerror(); /* or the program's next call would get our error */
	return library;
}

static void on_load(void)
{
	const struct ctxprof_module *module = ctxprof_module_attach();
	int error = errno;

	if (!module)
		return;
	/* Handlers and threads will run the host's code, so it has to stay. */
	if (ctxprof_host == &ctxprof_core && *module->image.path)
		ctxprof_dlopen(module->image.path,
			       RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	ctxprof_host->start();
	errno = error;
}

static void after_exit(int status, void *unused)
{
	(void)status, (void)unused;
	ctxprof_process_exit();
}

static void on_unload(void)
{
	if (!ctxprof_this_module)
		return;
	if (ctxprof_host != &ctxprof_core) {
		ctxprof_host->detach(ctxprof_this_module);
		return;
	}
	/* A handler that is added this late runs after every destructor. */
	if (on_exit(after_exit, NULL))
		ctxprof_process_exit();
}

/* Before and after the priorities that programs may use. */
static void (*const constructor)(void)
	__attribute__((used, section(".init_array.00099"))) = on_load;
static void (*const destructor)(void)
	__attribute__((used, section(".fini_array.00099"))) = on_unload;
