/* Mistakes on which clang is silent. */
#ifndef COMPILER_PLUGIN_WARNINGS_H
#define COMPILER_PLUGIN_WARNINGS_H

#include "compiler/plugin/ir.h"

/* Before any inlining, remember how often each root is called. */
void warnings_note_roots(LLVMModuleRef module, const struct words *roots);

/* Warn of the roots that have lost calls since, and list those that are gone.
 */
void warnings_check_roots(LLVMModuleRef module, const struct words *roots,
			  struct words *vanished);

/* After a profile was applied: does it know this file by another path? */
void warnings_check_paths(const struct ir *ir, const char *profile);

#endif
