/* Function names for a binary that has no function table. */
#ifndef STORE_FORMAT_ELF_SYMTAB_H
#define STORE_FORMAT_ELF_SYMTAB_H

#include "store/format/elf/binary.h"

/*
 * Add the names of the binary's function symbols. A static function is named
 * after its source path as it was typed, of which a symbol table keeps only the
 * last part. The rest is sought in debug information, and believed if the GUID
 * that it gives occurs in the code. Messages do not name the file.
 */
enum ctxprof_status symtab_read(struct names *names, struct binary *binary,
				struct ctxprof_error *err);

#endif
