#include "compiler/plugin/announcing.h"

#include "compiler/plugin/runtime.h"
#include "runtime/announce.h"

#include <stdlib.h>

#define WORDS (1 + ANNOUNCE_ARGUMENTS)

static bool is_slot(LLVMValueRef call, unsigned argument)
{
	return LLVMGetCallSiteEnumAttribute(
		call, argument + 1,
		LLVMGetEnumAttributeKindForName("nest", strlen("nest")));
}

static LLVMValueRef as_word(const struct ir *ir, LLVMValueRef value)
{
	switch (LLVMGetTypeKind(LLVMTypeOf(value))) {
	case LLVMPointerTypeKind:
		return LLVMBuildPtrToInt(ir->builder, value, ir->i64, "");
	case LLVMIntegerTypeKind:
		return LLVMBuildIntCast2(ir->builder, value, ir->i64, true, "");
	default:
		return ir_int(ir->i64, 0);
	}
}

/* Without a `number`, the call's first argument is that. */
static void announce(const struct ir *ir, LLVMValueRef call,
		     LLVMValueRef number)
{
	LLVMValueRef words[WORDS] = { number };
	size_t count = number ? 1 : 0;
	bool may_depart = true;

	LLVMPositionBuilderBefore(ir->builder, call);
	for (unsigned i = 0; count < WORDS; i++) {
		if (i >= LLVMGetNumArgOperands(call))
			words[count++] = ir_int(ir->i64, 0);
		else if (!is_slot(call, i))
			words[count++] = as_word(ir, LLVMGetOperand(call, i));
	}
	if (LLVMIsAConstantInt(words[0])) {
		const long known = LLVMConstIntGetSExtValue(words[0]);

		if (!is_announced(known))
			return;
		may_depart = is_departure(known);
	}
	runtime_call(ir, RUNTIME_BEFORE, words);
	if (may_depart && LLVMIsACallInst(call) && !ir_is_musttail(call)) {
		LLVMPositionBuilderBefore(ir->builder,
					  LLVMGetNextInstruction(call));
		runtime_call(ir, RUNTIME_AFTER, NULL);
	}
}

static void announce_calls_of(const struct ir *ir, LLVMValueRef callee,
			      LLVMValueRef number)
{
	each_use(use, callee) {
		LLVMValueRef user = LLVMGetUser(use);

		if ((LLVMIsACallInst(user) || LLVMIsAInvokeInst(user)) &&
		    LLVMGetCalledValue(user) == callee)
			announce(ir, user, number);
	}
}

/* Twins call it by way of NAME.call; see entries.h. */
static void announce_function(const struct ir *ir, const char *name,
			      LLVMValueRef number)
{
	LLVMValueRef function = LLVMGetNamedFunction(ir->module, name), entry;
	char *entry_name;

	if (!function || !LLVMIsDeclaration(function))
		return;
	announce_calls_of(ir, function, number);
	entry_name = format("%s.call", name);
	entry = LLVMGetNamedGlobalAlias(ir->module, entry_name,
					strlen(entry_name));
	if (entry)
		announce_calls_of(ir, entry, number);
	free(entry_name);
}

void announcing_add(const struct ir *ir)
{
#define X(function, number) \
	announce_function(ir, #function, ir_int(ir->i64, (uint64_t)(number)));
	ANNOUNCED_FUNCTIONS(X)
#undef X
	announce_function(ir, "syscall", NULL);
}
