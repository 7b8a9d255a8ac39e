/*
 * An export holds counts that a store has already, so a search for new profiles
 * has to know one. Every export that is a file gets an extended attribute. An
 * indexed profile, which is copied and downloaded the most, also has a mark in
 * the third word of its header, which LLVM has not used since version 4.
 */
#ifndef STORE_FORMAT_EXPORT_MARK_H
#define STORE_FORMAT_EXPORT_MARK_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define EXPORT_MARK UINT64_C(0x00666f7270787463) /* "ctxprof" */

/* Call it after the last write. It does nothing where it cannot. */
void export_mark(FILE *file);

bool export_is_marked(const char *path);

#endif
