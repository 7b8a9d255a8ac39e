/* Response files, which stand for their words as `@FILE`, in GNU's quoting. */
#ifndef COMPILER_RESPONSE_H
#define COMPILER_RESPONSE_H

#include "compiler/util.h"

/*
 * Add `arguments` to `words`, with each response file replaced by what it
 * holds. As in clang, `@FILE` stays as it is where there is no such file.
 */
void response_expand(struct words *words, const char *const *arguments);

/* The word that stands for `arguments` in a program that we start. */
char *response_write(const char *const *arguments);

#endif
