#include "compiler/plugin/door.h"

#include "compiler/plugin/labels.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>

LLVMValueRef door_match_prototype(const struct ir *ir, LLVMValueRef function,
				  LLVMValueRef twin)
{
	struct ir_values labels = { 0 };
	LLVMValueRef wide;
	char *name;

	if (!ir_is_variadic(function) && !ir_has_musttail(function))
		return function;
	wide = LLVMAddFunction(ir->module, "", LLVMGlobalGetValueType(twin));
	LLVMSetLinkage(wide, LLVMGetLinkage(function));
	shim_clone(wide, function);
	LLVMSetComdat(wide, LLVMGetComdat(function));
	ir_set_nest(wide, LLVMCountParams(function));
	labels_pair(&labels, function, wide);
	labels_replace(&labels);
	free(labels.items);

	for (LLVMValueRef at = ir_first_instruction(wide), next; at;
	     at = next) {
		next = ir_next_instruction(at);
		if (ir_is_musttail(at))
			ir_redirect(ir, at, LLVMGetCalledValue(at),
				    LLVMGetLastParam(wide));
	}

	name = format("%s", ir_name(function));
	shim_delete_blocks(function);
	LLVMReplaceAllUsesWith(function, wide);
	LLVMDeleteFunction(function);
	LLVMSetValueName2(wide, name, strlen(name));
	free(name);
	return wide;
}

/* Doors have no debug information, so a twin inlined there would lose its own.
 */
static LLVMValueRef call_twin(const struct ir *ir, LLVMValueRef twin,
			      LLVMValueRef slot)
{
	LLVMValueRef call =
		ir_forward(ir, twin, LLVMCountParams(twin) - 1, slot, NULL);

	ir_add(call, "noinline");
	ir_add(call,
	       "nomerge"); /* or the jumps among them would become calls */
	return call;
}

/* Goes to `otherwise` if the slot was published for another function. */
static LLVMValueRef claim(const struct ir *ir, LLVMValueRef address,
			  LLVMBasicBlockRef otherwise)
{
	LLVMValueRef slot, expected;

	ir_expect(ir,
		  LLVMBuildIsNotNull(
			  ir->builder,
			  runtime_read(ir, "__ctxprof_started", ir->i8), ""),
		  otherwise);
	slot = runtime_load(ir, ir->pointer, runtime_local(ir, TWIN_SLOT));
	expected = runtime_local(ir, TWIN_EXPECTED);
	ir_expect(ir,
		  LLVMBuildICmp(ir->builder, LLVMIntEQ,
				runtime_load(ir, ir->pointer, expected),
				address, ""),
		  otherwise);
	runtime_store(ir, LLVMConstNull(ir->pointer), expected);
	return slot;
}

static LLVMValueRef lacks(const struct ir *ir, LLVMValueRef bits, uint64_t bit)
{
	return LLVMBuildIsNull(
		ir->builder,
		LLVMBuildAnd(ir->builder, bits, ir_int(ir->i64, bit), ""), "");
}

void door_build(const struct ir *ir, LLVMValueRef function,
		const struct door *door)
{
	LLVMValueRef twin = door->twin, address = door->address, opening, slot;
	const unsigned count = LLVMCountParams(function);
	const bool exact = count == LLVMCountParams(twin);
	LLVMBasicBlockRef to_plain = NULL, outermost = NULL;

	ir_continue(ir, ir_add_block(ir, function));
	if (!door->plain && !runtime_is_tls_far(ir)) {
		LLVMBasicBlockRef unclaimed = ir_add_block(ir, function);

		ir_tail(ir, call_twin(ir, twin, claim(ir, address, unclaimed)),
			exact);
		ir_continue(ir, unclaimed);
	}

	opening = runtime_call(ir, RUNTIME_OPEN, &address);
	slot = LLVMBuildIntToPtr(
		ir->builder,
		LLVMBuildAnd(ir->builder, opening,
			     ir_int(ir->i64, ~(uint64_t)TWIN_OPENING_BITS), ""),
		ir->pointer, "");
	if (door->plain) {
		to_plain = ir_add_block(ir, function);
		ir_expect(ir, lacks(ir, opening, TWIN_PLAIN), to_plain);
	}
	if (door->closes && !ir_is_variadic(function)) {
		outermost = ir_add_block(ir, function);
		ir_expect(ir, lacks(ir, opening, TWIN_OUTERMOST), outermost);
	}
	ir_tail(ir, call_twin(ir, twin, slot), exact);

	if (to_plain) {
		ir_continue(ir, to_plain);
		ir_tail(ir, ir_forward(ir, door->plain, count, NULL, NULL),
			true);
	}
	if (outermost) {
		LLVMValueRef result, close;

		ir_continue(ir, outermost);
		result = call_twin(ir, twin, slot);
		/* The runtime knows it by its frame, so this is no jump. */
		close = runtime_call(ir, RUNTIME_CLOSE, NULL);
		LLVMSetTailCallKind(close, LLVMTailCallKindNoTail);
		ir_return(ir, result);
	}
}

void door_replace_body(const struct ir *ir, LLVMValueRef function,
		       LLVMValueRef twin)
{
	function = door_match_prototype(ir, function, twin);
	shim_delete_blocks(function);
	LLVMGlobalEraseMetadata(function, ir_metadata_kind(ir, "dbg"));
	LLVMSetPersonalityFn(function, NULL);
	ir_copy_thunk_attributes(function, function);
	ir_add(function, "noinline");
	door_build(ir, function, &(struct door){ function, twin, NULL, true });
}
