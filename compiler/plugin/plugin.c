/*
 * When the plug-in acts. It makes twins just where LLVM's own PGO instruments
 * or applies a profile, so their hashes and counters are LLVM's by
 * construction.
 */
#include "compiler/plugin/announcing.h"
#include "compiler/plugin/door.h"
#include "compiler/plugin/entries.h"
#include "compiler/plugin/labels.h"
#include "compiler/plugin/lower.h"
#include "compiler/plugin/sampling.h"
#include "compiler/plugin/source_map.h"
#include "compiler/plugin/table.h"
#include "compiler/plugin/warnings.h"

#include <stdlib.h>

/* A compiler has one module. A linker has many, and no options: it stays IDLE.
 */
static enum {
	IDLE,
	SIMPLIFYING,
	APPLYING_PROFILE,
	OPTIMISING,
	FINISHED,
} phase;

static struct plugin_options options;

static const char *value_of(const char *option, const char *name)
{
	return starts_with(option, name) ? option + strlen(name) : NULL;
}

static void read_options(void)
{
	const char *option;

	for (size_t i = 0; (option = shim_option(i)); i++) {
		if (value_of(option, "root="))
			words_add(&options.roots, value_of(option, "root="));
		options.sample = value_of(option, "sample=") ?: options.sample;
		options.profile =
			value_of(option, "profile=") ?: options.profile;
		options.count |= !strcmp(option, "count");
		options.lto |= !strcmp(option, "lto");
		options.emulated_tls |= !strcmp(option, "emulated-tls");
	}
}

static bool has_flag(LLVMModuleRef module, const char *name)
{
	return LLVMGetModuleFlag(module, name, strlen(name));
}

/* A body that is available externally is only a copy of another file's. */
static void leave_only_doors(const struct unit *unit)
{
	array_each(twin, &unit->twins) {
		labels_replace(&twin->labels);
		if (LLVMGetLinkage(twin->plain) !=
		    LLVMAvailableExternallyLinkage)
			door_replace_body(&unit->ir, twin->plain, twin->code);
	}
}

static void instrument(LLVMModuleRef module)
{
	struct unit unit = { .ir = ir_open(module), .options = &options };
	struct words vanished = { 0 };

	if (options.emulated_tls ||
	    (has_flag(module, "PIC Level") && !has_flag(module, "PIE Level")))
		runtime_mark_tls_far(&unit.ir);
	warnings_check_roots(module, &options.roots, &vanished);
	unit_make_twins(&unit);
	table_emit(&unit, &vanished);
	source_map_emit(&unit);
	entries_define(&unit);
	lower_twins(&unit);
	if (options.sample)
		sampling_prepare(&unit);
	shim_keep(unit.pinned.items, unit.pinned.count, false);
	if (!options.sample)
		leave_only_doors(&unit);
	free(vanished.items);
	unit_release(&unit);
}

static void after_profile(LLVMModuleRef module)
{
	struct ir ir = ir_open(module);

	if (options.profile)
		warnings_check_paths(&ir, options.profile);
	if (options.count)
		announcing_add(&ir);
	if (options.count && options.sample)
		sampling_follow_profile(&ir, options.profile);
	ir_close(&ir);
	shim_invalidate(module);
	phase = OPTIMISING;
}

/* They follow clang's contextual instrumentation, which ctxprof-cc may ask for.
 */
static bool is_replaced(const char *pass)
{
	static const char *const passes[] = { "PGOInstrumentationGen",
					      "PGOCtxProfLoweringPass",
					      "NoinlineNonPrevailing", NULL };

	return options.count && is_listed(pass, passes);
}

static bool should_run(const char *pass, LLVMModuleRef module)
{
	const bool applies = !strcmp(pass, "PGOInstrumentationUse");

	if (phase == IDLE && shim_option(0)) {
		read_options();
		warnings_note_roots(module, &options.roots);
		phase = table_exists(module) ? FINISHED : SIMPLIFYING;
		if (options.count)
			source_map_prepare(module);
	}
	if (phase == APPLYING_PROFILE)
		after_profile(module);
	if (phase == SIMPLIFYING && (applies || is_replaced(pass))) {
		if (options.count)
			instrument(module);
		if (applies)
			phase = APPLYING_PROFILE;
		else
			after_profile(module);
		shim_invalidate(module);
	}
	return !is_replaced(pass);
}

static void after_optimising(LLVMModuleRef module)
{
	struct ir ir;

	if (phase == APPLYING_PROFILE)
		after_profile(module);
	/* The inlining is not over. A fat object comes here a second time. */
	if (phase == OPTIMISING && options.lto) {
		phase = FINISHED;
		return;
	}
	ir = ir_open(module);
	sampling_add_tests(&ir);
	ir_close(&ir);
}

const struct shim_callbacks shim_callbacks = { should_run, after_optimising };
