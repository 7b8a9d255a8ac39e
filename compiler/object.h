/* Putting a piece of the function table into what clang wrote. */
#ifndef COMPILER_OBJECT_H
#define COMPILER_OBJECT_H

#include "compiler/ir.h"

struct piece {
	uint8_t *bytes;
	size_t size;
};

/* Each changes the file in place. */
void object_extend_elf(const char *path, const struct piece *piece);
void object_extend_assembly(const char *path, const struct piece *piece);
void object_extend_ir(const char *path, const struct piece *piece);
void object_extend_bitcode(const char *path, const struct piece *piece,
			   const struct ir_module *module);

#endif
