/*
 * Reading the IR that clang prints right after it instruments a module, the
 * only moment at which hashes, callsites and value sites are all in view.
 */
#ifndef COMPILER_IR_H
#define COMPILER_IR_H

#include "compiler/support.h"
#include "runtime/raw/table.h"

/* Part of the text, by its offsets. */
struct ir_span {
	size_t start, end;
};

/* An operand that matters to counting sizes: see sizes.h. */
struct ir_operand {
	enum {
		IR_CALLSITE_TOTAL,
		IR_SIZE
	} kind;
	struct ir_span span; /* a size's includes its type */
	size_t function;
	uint32_t size_site;
};

struct ir_function {
	struct raw_definition definition;
	struct ir_span identity; /* the first two operands of its intrinsics */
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
	struct ir_operand *operands; /* in the order of the text */
	size_t operand_count;
	struct words declared_roots; /* used here, and defined elsewhere */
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
