#ifndef BASE_GUID_H
#define BASE_GUID_H

#include "base/span.h"

#include <stdint.h>

/*
 * LLVM's number for a function: the low 64 bits of the MD5 of its symbol or,
 * if it is static, of "source;symbol".
 */
uint64_t guid_of(struct span name);

#endif
