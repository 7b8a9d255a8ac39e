/* Code that touches the runtime's memory or calls it; see runtime/twin.h. */
#ifndef COMPILER_PLUGIN_RUNTIME_H
#define COMPILER_PLUGIN_RUNTIME_H

#include "compiler/plugin/ir.h"
#include "runtime/twin.h"

/* The functions of runtime/twin_calls.c. */
enum runtime_function {
	RUNTIME_ENTER,
	RUNTIME_PUBLISH,
	RUNTIME_OPEN,
	RUNTIME_CLOSE,
	RUNTIME_SIZES,
	RUNTIME_COUNTING,
	RUNTIME_DIVERTS,
	RUNTIME_DRAW,
	RUNTIME_RESUME,
	RUNTIME_LANDED,

	/* See runtime/announce.h. */
	RUNTIME_BEFORE,
	RUNTIME_AFTER,
};

LLVMValueRef runtime_call(const struct ir *ir, enum runtime_function which,
			  LLVMValueRef *arguments);

/*
 * Thread-local storage is far if it would cost a call anyway, as in a shared
 * library. The module then leaves it to the runtime. The mark survives LTO.
 */
void runtime_mark_tls_far(const struct ir *ir);
bool runtime_is_tls_far(const struct ir *ir);

/* The address of a member of __ctxprof_local, where that is not far. */
LLVMValueRef runtime_local(const struct ir *ir, unsigned offset);

/* The address of one of the runtime's variables, and its value. */
LLVMValueRef runtime_variable(const struct ir *ir, const char *name,
			      LLVMTypeRef type);
LLVMValueRef runtime_read(const struct ir *ir, const char *name,
			  LLVMTypeRef type);

/* Accesses that a signal handler or the runtime sees in the order written. */
LLVMValueRef runtime_load(const struct ir *ir, LLVMTypeRef type,
			  LLVMValueRef address);
void runtime_store(const struct ir *ir, LLVMValueRef value,
		   LLVMValueRef address);

/* Keep sanitizers off an access to the runtime's memory. */
LLVMValueRef runtime_unchecked(const struct ir *ir, LLVMValueRef access);

#endif
