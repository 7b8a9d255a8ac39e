/* Putting a piece of the function table into what clang wrote. */
#ifndef RUNTIME_CC_OBJECT_H
#define RUNTIME_CC_OBJECT_H

#include <stddef.h>
#include <stdint.h>

struct piece {
	uint8_t *bytes;
	size_t size;
};

/* Each changes the file in place. */
void object_extend_elf(const char *path, const struct piece *piece);
void object_extend_assembly(const char *path, const struct piece *piece);
void object_extend_ir(const char *path, const struct piece *piece);

#endif
