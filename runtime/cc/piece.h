/* Making one source file's piece of the function table. */
#ifndef RUNTIME_CC_PIECE_H
#define RUNTIME_CC_PIECE_H

#include "runtime/cc/ir.h"
#include "runtime/cc/object.h"
#include "runtime/cc/support.h"

/* The caller frees the bytes. */
struct piece piece_encode(const struct ir_module *module,
			  const struct words *roots, unsigned clang);

#endif
