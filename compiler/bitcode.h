/*
 * Adding to a bitcode file without running LLVM again. A module cannot grow,
 * as it is full of offsets, but a file may hold several, and linkers take all.
 */
#ifndef COMPILER_BITCODE_H
#define COMPILER_BITCODE_H

#include "compiler/ir.h"

/* Append a module that holds only `assembly`, and links with `sibling`. */
void bitcode_append(const char *path, const struct ir_module *sibling,
		    const char *assembly);

#endif
