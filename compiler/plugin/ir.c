#include "compiler/plugin/ir.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>

#define FUNCTION_INDEX ((LLVMAttributeIndex)LLVMAttributeFunctionIndex)

void ir_values_add(struct ir_values *values, LLVMValueRef value)
{
	if (!array_push(values, value))
		die("out of memory");
}

struct ir ir_open(LLVMModuleRef module)
{
	LLVMContextRef context = LLVMGetModuleContext(module);

	return (struct ir){ module,
			    context,
			    LLVMCreateBuilderInContext(context),
			    LLVMVoidTypeInContext(context),
			    LLVMInt8TypeInContext(context),
			    LLVMInt32TypeInContext(context),
			    LLVMInt64TypeInContext(context),
			    LLVMPointerTypeInContext(context, 0) };
}

void ir_close(struct ir *ir)
{
	LLVMDisposeBuilder(ir->builder);
}

const char *ir_name(LLVMValueRef value)
{
	size_t length;

	return LLVMGetValueName2(value, &length);
}

LLVMValueRef ir_first_instruction(LLVMValueRef function)
{
	LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function);

	return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef ir_next_instruction(LLVMValueRef instruction)
{
	LLVMValueRef next = LLVMGetNextInstruction(instruction);
	LLVMBasicBlockRef block;

	if (next)
		return next;
	block = LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction));
	return block ? LLVMGetFirstInstruction(block) : NULL;
}

LLVMValueRef ir_function_of(LLVMValueRef instruction)
{
	return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

bool ir_is_local(LLVMValueRef global)
{
	return LLVMGetLinkage(global) == LLVMInternalLinkage ||
	       LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

bool ir_is_odr(LLVMValueRef global)
{
	return LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage ||
	       LLVMGetLinkage(global) == LLVMWeakODRLinkage;
}

bool ir_is_replaceable(LLVMValueRef global)
{
	const LLVMLinkage linkage = LLVMGetLinkage(global);

	return linkage == LLVMWeakAnyLinkage ||
	       linkage == LLVMLinkOnceAnyLinkage ||
	       (linkage == LLVMExternalLinkage && !shim_is_dso_local(global));
}

bool ir_is_callsite(LLVMValueRef instruction)
{
	return (LLVMIsACallInst(instruction) ||
		LLVMIsAInvokeInst(instruction)) &&
	       !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) &&
	       !ir_calls(instruction, "llvm.");
}

bool ir_is_branch(LLVMValueRef instruction)
{
	const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

#if LLVM_VERSION_MAJOR >= 23
	return opcode == LLVMCondBr || opcode == LLVMUncondBr;
#else
	return opcode == LLVMBr;
#endif
}

bool ir_is_musttail(LLVMValueRef instruction)
{
	return LLVMIsACallInst(instruction) &&
	       LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail;
}

bool ir_has_musttail(LLVMValueRef function)
{
	each_instruction(instruction, function)
		if (ir_is_musttail(instruction))
			return true;
	return false;
}

bool ir_is_variadic(LLVMValueRef function)
{
	return LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
}

bool ir_calls(LLVMValueRef instruction, const char *prefix)
{
	LLVMValueRef callee =
		LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction)
			? LLVMIsAFunction(LLVMGetCalledValue(instruction))
			: NULL;

	return callee && starts_with(ir_name(callee), prefix);
}

uint64_t ir_argument(LLVMValueRef call, unsigned index)
{
	return LLVMConstIntGetZExtValue(LLVMGetOperand(call, index));
}

/* LLVM knows some attributes by number, and the rest by name. */
static unsigned attribute_kind(const char *name)
{
	return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static void attach(LLVMValueRef holder, LLVMAttributeIndex index,
		   LLVMAttributeRef attribute)
{
	(LLVMIsAFunction(holder)
		 ? LLVMAddAttributeAtIndex
		 : LLVMAddCallSiteAttribute)(holder, index, attribute);
}

static void add_at(LLVMValueRef holder, LLVMAttributeIndex index,
		   const char *name)
{
	LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(holder));
	const unsigned kind = attribute_kind(name);

	attach(holder, index,
	       kind ? LLVMCreateEnumAttribute(context, kind, 0)
		    : LLVMCreateStringAttribute(context, name,
						(unsigned)strlen(name), "", 0));
}

bool ir_has(LLVMValueRef holder, const char *attribute)
{
	const bool is_function = LLVMIsAFunction(holder);
	const unsigned kind = attribute_kind(attribute);

	if (kind)
		return (is_function ? LLVMGetEnumAttributeAtIndex
				    : LLVMGetCallSiteEnumAttribute)(
			holder, FUNCTION_INDEX, kind);
	return (is_function ? LLVMGetStringAttributeAtIndex
			    : LLVMGetCallSiteStringAttribute)(
		holder, FUNCTION_INDEX, attribute, (unsigned)strlen(attribute));
}

void ir_add(LLVMValueRef holder, const char *attribute)
{
	add_at(holder, FUNCTION_INDEX, attribute);
}

void ir_remove(LLVMValueRef holder, const char *attribute)
{
	const bool is_function = LLVMIsAFunction(holder);
	const unsigned kind = attribute_kind(attribute);

	if (kind)
		(is_function ? LLVMRemoveEnumAttributeAtIndex
			     : LLVMRemoveCallSiteEnumAttribute)(
			holder, FUNCTION_INDEX, kind);
	else
		(is_function ? LLVMRemoveStringAttributeAtIndex
			     : LLVMRemoveCallSiteStringAttribute)(
			holder, FUNCTION_INDEX, attribute,
			(unsigned)strlen(attribute));
}

void ir_set_nest(LLVMValueRef holder, unsigned parameter)
{
	add_at(holder, parameter + 1, "nest");
}

static void copy_at(LLVMValueRef to, LLVMAttributeIndex to_index,
		    LLVMValueRef from, LLVMAttributeIndex index)
{
	const bool is_function = LLVMIsAFunction(from);
	const unsigned count =
		(is_function ? LLVMGetAttributeCountAtIndex
			     : LLVMGetCallSiteAttributeCount)(from, index);
	LLVMAttributeRef *attributes;

	if (!count)
		return;
	attributes = must(calloc(count, sizeof(LLVMAttributeRef)));
	(is_function ? LLVMGetAttributesAtIndex
		     : LLVMGetCallSiteAttributes)(from, index, attributes);
	for (unsigned i = 0; i < count; i++)
		attach(to, to_index, attributes[i]);
	free(attributes);
}

void ir_copy_attributes(LLVMValueRef to, LLVMValueRef from, unsigned count,
			unsigned gap)
{
	/* A function's own attributes mean something else on a call. */
	if (LLVMIsAFunction(to) || !LLVMIsAFunction(from))
		copy_at(to, FUNCTION_INDEX, from, FUNCTION_INDEX);
	for (unsigned index = 0; index <= count; index++)
		copy_at(to, index + (index > gap), from, index);
}

void ir_copy_thunk_attributes(LLVMValueRef to, LLVMValueRef from)
{
	static const char *const of_the_body[] = {
		"memory",
		"speculatable",
		"norecurse",
		"presplitcoroutine",
		"optnone",
		"noinline",
		"alwaysinline",
		"ssp",
		"sspreq",
		"sspstrong",
		"fentry-call",
		"instrument-function-entry-inlined",
		"instrument-function-exit-inlined",
	};
	const unsigned count = LLVMCountParams(from);

	LLVMSetFunctionCallConv(to, LLVMGetFunctionCallConv(from));
	if (to != from)
		ir_copy_attributes(to, from, count, count);
	for (size_t i = 0; i < ARRAY_LENGTH(of_the_body); i++)
		ir_remove(to, of_the_body[i]);
}

unsigned ir_metadata_kind(const struct ir *ir, const char *name)
{
	return LLVMGetMDKindIDInContext(ir->context, name,
					(unsigned)strlen(name));
}

LLVMValueRef ir_metadata(const struct ir *ir, LLVMValueRef function,
			 const char *name)
{
	const unsigned kind = ir_metadata_kind(ir, name);
	size_t count;
	LLVMValueMetadataEntry *all =
		LLVMGlobalCopyAllMetadata(function, &count);
	LLVMValueRef node = NULL;

	for (unsigned i = 0; i < count; i++)
		if (LLVMValueMetadataEntriesGetKind(all, i) == kind)
			node = LLVMMetadataAsValue(
				ir->context,
				LLVMValueMetadataEntriesGetMetadata(all, i));
	LLVMDisposeValueMetadataEntries(all);
	return node;
}

LLVMTypeRef ir_widen(const struct ir *ir, LLVMTypeRef type)
{
	const unsigned count = LLVMCountParamTypes(type);
	LLVMTypeRef *parameters = must(calloc(count + 1, sizeof(LLVMTypeRef)));

	LLVMGetParamTypes(type, parameters);
	parameters[count] = ir->pointer;
	type = LLVMFunctionType(LLVMGetReturnType(type), parameters, count + 1,
				LLVMIsFunctionVarArg(type));
	free(parameters);
	return type;
}

LLVMValueRef ir_add_function(const struct ir *ir, LLVMValueRef beside,
			     const char *suffix, LLVMTypeRef type)
{
	char *name = format("%s%s", ir_name(beside), suffix);
	LLVMValueRef function = LLVMAddFunction(ir->module, name, type);

	free(name);
	return function;
}

LLVMValueRef ir_add_alias(const struct ir *ir, LLVMValueRef beside,
			  const char *suffix, LLVMValueRef target)
{
	char *name = format("%s%s", ir_name(beside), suffix);
	LLVMValueRef alias = LLVMAddAlias2(
		ir->module, LLVMGlobalGetValueType(target), 0, target, name);

	free(name);
	return alias;
}

void ir_set_linkage(const struct ir *ir, LLVMValueRef global,
		    LLVMLinkage linkage)
{
	LLVMSetLinkage(global, linkage);
	if (!ir_is_local(global))
		LLVMSetVisibility(global, LLVMHiddenVisibility);
	if (ir_is_odr(global))
		LLVMSetComdat(global, LLVMGetOrInsertComdat(ir->module,
							    ir_name(global)));
}

LLVMValueRef ir_own_definition(const struct ir *ir, LLVMValueRef function)
{
	LLVMValueRef alias;

	if (!ir_is_replaceable(function))
		return function;
	alias = ir_add_alias(ir, function, ".own", function);
	ir_set_linkage(ir, alias, LLVMPrivateLinkage);
	return alias;
}

void ir_add_piece(const struct ir *ir, const char *name, const char *section,
		  const void *bytes, size_t size)
{
	LLVMValueRef value =
		LLVMConstStringInContext2(ir->context, bytes, size, true);
	LLVMValueRef piece = LLVMAddGlobal(ir->module, LLVMTypeOf(value), name);

	LLVMSetInitializer(piece, value);
	LLVMSetGlobalConstant(piece, true);
	LLVMSetLinkage(piece, LLVMPrivateLinkage);
	LLVMSetSection(piece, section);
	LLVMSetAlignment(piece, 1);
	shim_keep(&piece, 1, true);
}

void ir_continue(const struct ir *ir, LLVMBasicBlockRef block)
{
	LLVMPositionBuilderAtEnd(ir->builder, block);
	LLVMSetCurrentDebugLocation2(ir->builder, NULL);
}

LLVMBasicBlockRef ir_add_block(const struct ir *ir, LLVMValueRef function)
{
	return LLVMAppendBasicBlockInContext(ir->context, function, "");
}

static LLVMValueRef current_function(const struct ir *ir)
{
	return LLVMGetBasicBlockParent(LLVMGetInsertBlock(ir->builder));
}

LLVMBasicBlockRef ir_prepend_entry(const struct ir *ir, LLVMValueRef function)
{
	LLVMBasicBlockRef old = LLVMGetEntryBasicBlock(function);
	LLVMValueRef next;

	ir_continue(ir, LLVMInsertBasicBlockInContext(ir->context, old, ""));
	for (LLVMValueRef at = LLVMGetFirstInstruction(old); at; at = next) {
		next = LLVMGetNextInstruction(at);
		if (LLVMIsAAllocaInst(at) &&
		    LLVMIsAConstantInt(LLVMGetOperand(at, 0))) {
			LLVMInstructionRemoveFromParent(at);
			LLVMInsertIntoBuilder(ir->builder, at);
		}
	}
	return old;
}

void ir_branch(const struct ir *ir, LLVMValueRef condition,
	       LLVMBasicBlockRef likely, LLVMBasicBlockRef unlikely)
{
	static const char tag[] = "branch_weights";
	LLVMMetadataRef weights[] = {
		LLVMMDStringInContext2(ir->context, tag, strlen(tag)),
		LLVMValueAsMetadata(ir_int(ir->i32, 1 << 20)),
		LLVMValueAsMetadata(ir_int(ir->i32, 1)),
	};

	LLVMSetMetadata(
		LLVMBuildCondBr(ir->builder, condition, likely, unlikely),
		ir_metadata_kind(ir, "prof"),
		LLVMMetadataAsValue(
			ir->context,
			LLVMMDNodeInContext2(ir->context, weights,
					     ARRAY_LENGTH(weights))));
}

void ir_expect(const struct ir *ir, LLVMValueRef condition,
	       LLVMBasicBlockRef unlikely)
{
	LLVMBasicBlockRef likely = ir_add_block(ir, current_function(ir));

	LLVMMoveBasicBlockAfter(likely, LLVMGetInsertBlock(ir->builder));
	ir_branch(ir, condition, likely, unlikely);
	ir_continue(ir, likely);
}

LLVMValueRef ir_int(LLVMTypeRef type, uint64_t value)
{
	return LLVMConstInt(type, value, false);
}

LLVMValueRef ir_offset(const struct ir *ir, LLVMValueRef base, uint64_t bytes)
{
	LLVMValueRef index = ir_int(ir->i64, bytes);

	return LLVMBuildGEP2(ir->builder, ir->i8, base, &index, 1, "");
}

LLVMValueRef ir_intrinsic(const struct ir *ir, const char *name,
			  LLVMValueRef *arguments)
{
	const unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
	LLVMTypeRef overload = ir->pointer;
	LLVMValueRef function = LLVMGetIntrinsicDeclaration(
		ir->module, id, &overload,
		LLVMIntrinsicIsOverloaded(id) ? 1 : 0);

	return LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(function),
			      function, arguments, LLVMCountParams(function),
			      "");
}

LLVMValueRef ir_forward(const struct ir *ir, LLVMValueRef callee,
			unsigned count, LLVMValueRef slot,
			LLVMBasicBlockRef unwind)
{
	LLVMValueRef self = current_function(ir), call;
	LLVMTypeRef type = LLVMGlobalGetValueType(self);
	LLVMValueRef *arguments =
		must(calloc(LLVMCountParams(self) + 1, sizeof(LLVMValueRef)));
	const unsigned passed = count + (slot != NULL);

	LLVMGetParams(self, arguments);
	arguments[count] = slot;
	if (passed > LLVMCountParams(self))
		type = ir_widen(ir, type);
	if (unwind) {
		LLVMBasicBlockRef next = ir_add_block(ir, self);

		call = LLVMBuildInvoke2(ir->builder, type, callee, arguments,
					passed, next, unwind, "");
		ir_continue(ir, next);
	} else {
		call = LLVMBuildCall2(ir->builder, type, callee, arguments,
				      passed, "");
	}
	LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(self));
	ir_copy_attributes(call, self, count, count);
	if (slot)
		ir_set_nest(call, count);
	free(arguments);
	return call;
}

void ir_redirect(const struct ir *ir, LLVMValueRef call, LLVMValueRef callee,
		 LLVMValueRef slot)
{
	LLVMTypeRef type = LLVMGetCalledFunctionType(call);
	const unsigned fixed = LLVMCountParamTypes(type);
	const unsigned count = LLVMGetNumArgOperands(call);
	const unsigned bundle_count = LLVMGetNumOperandBundles(call);
	LLVMValueRef *arguments = must(calloc(count + 1, sizeof(LLVMValueRef))),
		     new;
	LLVMOperandBundleRef *bundles =
		must(calloc(bundle_count + 1, sizeof(LLVMOperandBundleRef)));

	LLVMPositionBuilderBefore(ir->builder, call);
	for (unsigned i = 0; i < count; i++)
		arguments[i + (i >= fixed)] = LLVMGetOperand(call, i);
	arguments[fixed] = slot;
	for (unsigned i = 0; i < bundle_count; i++)
		bundles[i] = LLVMGetOperandBundleAtIndex(call, i);
	if (LLVMIsAInvokeInst(call)) {
		new = LLVMBuildInvokeWithOperandBundles(
			ir->builder, ir_widen(ir, type), callee, arguments,
			count + 1, LLVMGetNormalDest(call),
			LLVMGetUnwindDest(call), bundles, bundle_count, "");
	} else {
		new = LLVMBuildCallWithOperandBundles(
			ir->builder, ir_widen(ir, type), callee, arguments,
			count + 1, bundles, bundle_count, "");
		LLVMSetTailCallKind(new, LLVMGetTailCallKind(call));
	}
	LLVMSetInstructionCallConv(new, LLVMGetInstructionCallConv(call));
	LLVMInstructionSetDebugLoc(new, LLVMInstructionGetDebugLoc(call));
	ir_copy_attributes(new, call, count, fixed);
	ir_remove(new, "memory");
	ir_remove(new, "builtin");
	ir_set_nest(new, fixed);
	LLVMReplaceAllUsesWith(call, new);
	LLVMInstructionEraseFromParent(call);

	for (unsigned i = 0; i < bundle_count; i++)
		LLVMDisposeOperandBundle(bundles[i]);
	free(bundles);
	free(arguments);
}

void ir_return(const struct ir *ir, LLVMValueRef result)
{
	if (LLVMTypeOf(result) == ir->none)
		LLVMBuildRetVoid(ir->builder);
	else
		LLVMBuildRet(ir->builder, result);
}

void ir_tail(const struct ir *ir, LLVMValueRef call, bool exact)
{
	LLVMSetTailCallKind(call, exact ? LLVMTailCallKindMustTail
					: LLVMTailCallKindTail);
	ir_return(ir, call);
}
