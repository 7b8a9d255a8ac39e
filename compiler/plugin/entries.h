/*
 * Calls between files go from twin to twin, through the hidden symbol
 * NAME.call. The file that defines NAME gives it its twin. Each file that calls
 * NAME adds a weak NAME.call too, the stub, which serves if NAME has no twin in
 * the same executable or library.
 */
#ifndef COMPILER_PLUGIN_ENTRIES_H
#define COMPILER_PLUGIN_ENTRIES_H

#include "compiler/plugin/unit.h"

/* Set each twin's `entry`, and export those that other files may call. */
void entries_define(struct unit *unit);

/* Whether a function can have such an entry. */
bool entries_can_serve(LLVMValueRef function);

/* What a twin calls, with a slot, for a function of another file. */
LLVMValueRef entries_import(const struct ir *ir, LLVMValueRef function);

#endif
