#include "compiler/plugin/runtime.h"

#define FAR_TLS "ctxprof.far_tls"

/* A signature has a letter for the result and for each parameter. */
static const struct {
	const char *name;
	const char *signature;
	LLVMCallConv convention; /* on x86-64 */
} functions[] = {
	[RUNTIME_ENTER] = { "__ctxprof_enter", "ppp",
			    LLVMPreserveMostCallConv },
	[RUNTIME_PUBLISH] = { "__ctxprof_publish", "vpp",
			      LLVMPreserveAllCallConv },
	[RUNTIME_OPEN] = { "__ctxprof_open", "lp", LLVMPreserveMostCallConv },
	[RUNTIME_CLOSE] = { "__ctxprof_close", "v", LLVMCCallConv },
	[RUNTIME_SIZES] = { "__ctxprof_sizes", "ppi",
			    LLVMPreserveMostCallConv },
	[RUNTIME_COUNTING] = { "__ctxprof_counting", "l",
			       LLVMPreserveMostCallConv },
	[RUNTIME_DIVERTS] = { "__ctxprof_diverts", "l",
			      LLVMPreserveMostCallConv },
	[RUNTIME_DRAW] = { "__ctxprof_draw", "ipp", LLVMCCallConv },
	[RUNTIME_RESUME] = { "__ctxprof_resume", "vi", LLVMCCallConv },
	[RUNTIME_LANDED] = { "__ctxprof_landed", "v", LLVMCCallConv },
	[RUNTIME_BEFORE] = { "__ctxprof_before", "vllll", LLVMCCallConv },
	[RUNTIME_AFTER] = { "__ctxprof_after", "v", LLVMCCallConv },
};

static LLVMTypeRef type_of(const struct ir *ir, char letter)
{
	switch (letter) {
	case 'p':
		return ir->pointer;
	case 'i':
		return ir->i32;
	case 'l':
		return ir->i64;
	default:
		return ir->none;
	}
}

static LLVMValueRef declare(const struct ir *ir, enum runtime_function which)
{
	const char *signature = functions[which].signature;
	LLVMTypeRef parameters[4];
	LLVMValueRef function;
	unsigned count = 0;

	for (; signature[count + 1]; count++)
		parameters[count] = type_of(ir, signature[count + 1]);
	function = LLVMAddFunction(ir->module, functions[which].name,
				   LLVMFunctionType(type_of(ir, *signature),
						    parameters, count, false));
	LLVMSetVisibility(function, LLVMHiddenVisibility);
	if (starts_with(LLVMGetTarget(ir->module), "x86_64"))
		LLVMSetFunctionCallConv(function, functions[which].convention);
	ir_add(function, "nounwind");
	ir_add(function, "willreturn");
	return function;
}

LLVMValueRef runtime_call(const struct ir *ir, enum runtime_function which,
			  LLVMValueRef *arguments)
{
	LLVMValueRef function =
		LLVMGetNamedFunction(ir->module, functions[which].name)
			?: declare(ir, which);
	LLVMValueRef call = LLVMBuildCall2(
		ir->builder, LLVMGlobalGetValueType(function), function,
		arguments, LLVMCountParams(function), "");

	LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
	return call;
}

void runtime_mark_tls_far(const struct ir *ir)
{
	LLVMGetOrInsertNamedMetadata(ir->module, FAR_TLS, strlen(FAR_TLS));
}

bool runtime_is_tls_far(const struct ir *ir)
{
	return LLVMGetNamedMetadata(ir->module, FAR_TLS, strlen(FAR_TLS));
}

static LLVMValueRef variable(const struct ir *ir, const char *name,
			     LLVMTypeRef type)
{
	return LLVMGetNamedGlobal(ir->module, name)
		       ?: LLVMAddGlobal(ir->module, type, name);
}

LLVMValueRef runtime_local(const struct ir *ir, unsigned offset)
{
	LLVMValueRef local =
		variable(ir, "__ctxprof_local",
			 LLVMArrayType2(ir->i64, TWIN_COUNTING / 8 + 1));

	/* Not local-exec, since a -fPIE object may end up in a library. */
	LLVMSetThreadLocalMode(local, LLVMInitialExecTLSModel);
	return ir_offset(ir,
			 ir_intrinsic(ir, "llvm.threadlocal.address", &local),
			 offset);
}

LLVMValueRef runtime_variable(const struct ir *ir, const char *name,
			      LLVMTypeRef type)
{
	LLVMValueRef global = variable(ir, name, type);

	LLVMSetVisibility(global, LLVMHiddenVisibility);
	return global;
}

LLVMValueRef runtime_read(const struct ir *ir, const char *name,
			  LLVMTypeRef type)
{
	LLVMValueRef global = runtime_variable(ir, name, type);

	return runtime_unchecked(ir,
				 LLVMBuildLoad2(ir->builder, type, global, ""));
}

LLVMValueRef runtime_load(const struct ir *ir, LLVMTypeRef type,
			  LLVMValueRef address)
{
	LLVMValueRef load = LLVMBuildLoad2(ir->builder, type, address, "");

	LLVMSetVolatile(load, true);
	return runtime_unchecked(ir, load);
}

void runtime_store(const struct ir *ir, LLVMValueRef value,
		   LLVMValueRef address)
{
	LLVMSetVolatile(runtime_unchecked(ir, LLVMBuildStore(ir->builder, value,
							     address)),
			true);
}

LLVMValueRef runtime_unchecked(const struct ir *ir, LLVMValueRef access)
{
	LLVMSetMetadata(access, ir_metadata_kind(ir, "nosanitize"),
			LLVMMetadataAsValue(
				ir->context,
				LLVMMDNodeInContext2(ir->context, NULL, 0)));
	return access;
}
