/*
 * Reading the IR that clang prints right after it instruments a module, the
 * only moment at which hashes, callsites and value sites are all in view.
 */
#ifndef RUNTIME_CC_IR_H
#define RUNTIME_CC_IR_H

#include "runtime/cc/support.h"
#include "runtime/raw/table.h"

struct ir_function {
	struct ctxprof_raw_definition definition;
	size_t instructions;
	bool noinline;
};

/* Its strings point into the text that it was read from. */
struct ir_module {
	const char *source;
	const char *triple;
	const char *layout;
	bool split_lto, unified_lto;
	struct ir_function *functions;
	size_t count;
	struct words
		declared_roots; /* those that it uses but does not define */
};

/*
 * Read `text`, which is changed in place. `roots` ends with NULL, or is NULL.
 * Returns NULL, or what is wrong with the text; release `module` either way.
 */
const char *ir_read(struct ir_module *module, char *text,
		    const char *const *roots);
void ir_release(struct ir_module *module);

/* NULL if the module has no such function. */
struct ir_function *ir_find(const struct ir_module *module, const char *symbol);

/* Add a function with only its symbol set. */
struct ir_function *ir_add(struct ir_module *module, const char *symbol);

#endif
