/* Response files, which stand for their words as `@FILE`, in GNU's quoting. */
#ifndef COMPILER_RESPONSE_H
#define COMPILER_RESPONSE_H

#include "compiler/support.h"

/*
 * Add `arguments` to `words`, with each response file replaced by what it
 * holds. As in clang, `@FILE` stays as it is where there is no such file.
 */
void response_expand(struct words *words, const char *const *arguments);

void response_write(const char *path, const char *const *arguments);

#endif
