/* Making one source file's piece of the function table. */
#ifndef COMPILER_PIECE_H
#define COMPILER_PIECE_H

#include "compiler/ir.h"
#include "compiler/object.h"
#include "compiler/support.h"

/* The caller frees the bytes. */
struct piece piece_encode(const struct ir_module *module,
			  const struct words *roots, unsigned clang);

#endif
