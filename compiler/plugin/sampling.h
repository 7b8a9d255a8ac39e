/*
 * A sampling build keeps each plain body beside its twin. Plain code that can
 * be reached from outside tests whether its thread is counting, and a root
 * draws lots. Both are added after all inlining, so that no other code pays for
 * them.
 */
#ifndef COMPILER_PLUGIN_SAMPLING_H
#define COMPILER_PLUGIN_SAMPLING_H

#include "compiler/plugin/unit.h"

/* Mark the functions that may need a test, and keep their twins until then. */
void sampling_prepare(struct unit *unit);

/*
 * Call once any profile has been applied. The twins of functions that it shows
 * to be rare are made small. Inline functions that have no test here are
 * renamed, so that the linker takes none for a copy that has one.
 */
void sampling_follow_profile(const struct ir *ir, bool has_profile);

/* Add the tests, once the module has been optimised; with LTO, in the linker.
 */
void sampling_add_tests(const struct ir *ir);

#endif
