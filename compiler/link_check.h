/* A look at a linked executable for mistakes that span files. */
#ifndef COMPILER_LINK_CHECK_H
#define COMPILER_LINK_CHECK_H

#include "compiler/util.h"

/* Warn of each root, given here or to a compile, that no object made one. */
void link_check(const char *path, const struct words *roots);

#endif
