/* Making a binary's symbol file; see store/format/instrprof/symfile.h. */
#ifndef STORE_FORMAT_ELF_EXTRACT_H
#define STORE_FORMAT_ELF_EXTRACT_H

#include "store/format/elf/binary.h"
#include "store/format/instrprof/symfile.h"

/*
 * Fill the empty `symfile`, or leave it so if no profile needs this binary.
 * Messages do not name the file.
 */
enum ctxprof_status symfile_extract(struct buffer *symfile,
				    struct binary *binary,
				    struct ctxprof_error *err);

/* The same by name, and a binary that no profile needs is a failure. */
enum ctxprof_status symfile_load(struct buffer *symfile,
				 char build[MAX_BUILD + 1], const char *path,
				 struct ctxprof_error *err);

/* Load the binary at `path` into a set. */
enum ctxprof_status symfile_set_load(struct symfile_set *set, const char *path,
				     struct ctxprof_error *err);

#endif
