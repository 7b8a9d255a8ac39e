/* Making one source file's piece of the function table. */
#ifndef RUNTIME_CC_PIECE_H
#define RUNTIME_CC_PIECE_H

#include "runtime/cc/ir.h"
#include "runtime/cc/object.h"
#include "runtime/cc/support.h"

/*
 * Warn of each root that clang inlined before it instrumented, going by its
 * optimisation record in the file `remarks`. A root that left no trace in
 * `module` is added to it as vanished.
 */
void piece_check_roots(struct ir_module *module, const struct words *roots,
		       const char *remarks);

/* The caller frees the bytes. */
struct piece piece_encode(const struct ir_module *module,
			  const struct words *roots, unsigned clang);

#endif
