/* The unit's piece of the function table; see runtime/raw/table.h. */
#ifndef COMPILER_PLUGIN_TABLE_H
#define COMPILER_PLUGIN_TABLE_H

#include "compiler/plugin/unit.h"

/* `vanished` lists the roots that were inlined everywhere and deleted. */
void table_emit(const struct unit *unit, const struct words *vanished);

/* Whether the module has one, as the IR that ctxprof-cc writes does. */
bool table_exists(LLVMModuleRef module);

/* A new string: the path in static functions' names, which options may shorten.
 */
char *table_source(const struct unit *unit);

#endif
