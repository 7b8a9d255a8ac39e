/* What the plug-in needs of LLVM that llvm-c lacks, and how LLVM calls it. */
#ifndef COMPILER_PLUGIN_SHIM_H
#define COMPILER_PLUGIN_SHIM_H

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The shim calls the plug-in before each pass over a module, and at the end. */
struct shim_callbacks {
	bool (*should_run)(const char *pass, LLVMModuleRef module);
	void (*after_optimising)(LLVMModuleRef module);
};

extern const struct shim_callbacks shim_callbacks;

/* The value of each `-mllvm -ctxprof=VALUE` in turn, and then NULL. */
const char *shim_option(size_t index);

/* Discard all that the pass manager knows of the module. */
void shim_invalidate(LLVMModuleRef module);

/* Run LLVM's PGO instrumentation, with counter 0 on each function's entry. */
void shim_instrument(LLVMModuleRef module);

/* The function's name in a profile, for the caller to free. */
char *shim_profile_name(LLVMValueRef function);

/* Visit the name of each record of an indexed profile. */
void shim_each_record(const char *path, void (*visit)(const char *, void *),
		      void *context);

/* Copy a body and its attributes. `to` is empty, and may have more parameters.
 */
void shim_clone(LLVMValueRef to, LLVMValueRef from);

/* Move an instruction and those after it to a new block, which is returned. */
LLVMBasicBlockRef shim_split_block(LLVMValueRef instruction);

/* Leave a function with no blocks, and all else as it was. */
void shim_delete_blocks(LLVMValueRef function);

/* Add globals to llvm.used, or else to llvm.compiler.used. */
void shim_keep(LLVMValueRef *globals, size_t count, bool in_linker);

/* Take those for which `release` is true off both lists; false if none. */
bool shim_release(LLVMModuleRef module, bool (*release)(LLVMValueRef global));

bool shim_emits_debug_info(LLVMModuleRef module);
bool shim_is_address_taken(LLVMValueRef function);
bool shim_is_dso_local(LLVMValueRef global);
bool shim_is_library_function(LLVMValueRef function);
void shim_set_section_prefix(LLVMValueRef function, const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
