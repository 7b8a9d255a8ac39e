/*
 * Hooks that do nothing: the floor that clang's own instrumentation sets for
 * any runtime. Every function counts in the same memory, and nothing is read.
 */
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN __thread void *__llvm_ctx_profile_expected_callee[2];
HIDDEN __thread void *__llvm_ctx_profile_callsite[2];

static __thread uint64_t node[4096];

void *__llvm_ctx_profile_start_context(void)
{
	return node;
}

void *__llvm_ctx_profile_get_context(void)
{
	return node;
}

void __llvm_ctx_profile_release_context(void)
{
}
