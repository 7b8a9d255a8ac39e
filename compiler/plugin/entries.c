#include "compiler/plugin/entries.h"

#include <stdlib.h>

/* An unwinder may find it on the stack, from a signal. */
static void add_unwind_table(const struct ir *ir, LLVMValueRef function)
{
	static const char name[] = "uwtable";
	enum {
		ASYNCHRONOUS = 2
	};

	LLVMAddAttributeAtIndex(
		function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
		LLVMCreateEnumAttribute(
			ir->context,
			LLVMGetEnumAttributeKindForName(name, strlen(name)),
			ASYNCHRONOUS));
}

/* The optimiser would drop a call of a pure function that seems to give
 * nothing. */
static LLVMValueRef hide(const struct ir *ir, LLVMValueRef function)
{
	static const char constraints[] = "=r,0";
	LLVMTypeRef pointer = ir->pointer;
	LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
	LLVMValueRef identity =
		LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints),
				 false, false, LLVMInlineAsmDialectATT, false);

	return LLVMBuildCall2(ir->builder, type, identity, &function, 1, "");
}

/*
 * NAME.stub publishes the slot and jumps to NAME. It passes on every register,
 * since files may disagree on the prototype. ctxprof-cc points NAME.call at it
 * when NAME is wrapped by the linker.
 */
static LLVMValueRef stub_of(const struct ir *ir, LLVMValueRef function)
{
	char *name = format("%s.stub", ir_name(function));
	LLVMValueRef stub = LLVMGetNamedFunction(ir->module, name), slot;
	LLVMTypeRef parameter = ir->pointer;

	free(name);
	if (stub)
		return stub;
	stub = ir_add_function(ir, function, ".stub",
			       LLVMFunctionType(ir->none, &parameter, 1, true));
	ir_set_linkage(ir, stub, LLVMLinkOnceODRLinkage);
	ir_set_nest(stub, 0);
	ir_add(stub, "thunk");
	ir_add(stub, "noinline");
	ir_add(stub, "disable_sanitizer_instrumentation");
	add_unwind_table(ir, stub);
	slot = LLVMGetParam(stub, 0);
	ir_continue(ir, ir_add_block(ir, stub));
	runtime_call(ir, RUNTIME_PUBLISH, (LLVMValueRef[]){ slot, function });
	ir_tail(ir, ir_forward(ir, hide(ir, function), 0, slot, NULL), true);
	return stub;
}

LLVMValueRef entries_import(const struct ir *ir, LLVMValueRef function)
{
	char *name = format("%s.call", ir_name(function));
	LLVMValueRef entry =
		LLVMGetNamedGlobalAlias(ir->module, name, strlen(name));

	free(name);
	if (entry)
		return entry;
	/* It goes with the last call, and takes its need for NAME along. */
	entry = ir_add_alias(ir, function, ".call", stub_of(ir, function));
	ir_set_linkage(ir, entry, LLVMLinkOnceAnyLinkage);
	return entry;
}

/* An entry that runs the twin only while the symbol leads to this file. */
static LLVMValueRef add_checking_entry(struct unit *unit,
				       const struct twin *twin)
{
	const struct ir *ir = &unit->ir;
	const unsigned count = LLVMCountParams(twin->plain);
	const bool exact =
		ir_is_variadic(twin->code) || ir_has_musttail(twin->code);
	LLVMValueRef entry = ir_add_function(
		ir, twin->plain, ".call", LLVMGlobalGetValueType(twin->code));
	LLVMValueRef slot = LLVMGetParam(entry, count);

	ir_copy_thunk_attributes(entry, twin->code);
	ir_set_linkage(ir, entry,
		       LLVMGetLinkage(twin->plain) == LLVMExternalLinkage
			       ? LLVMExternalLinkage
			       : LLVMWeakAnyLinkage);
	if (exact)
		unit_pin(unit, entry);
	ir_continue(ir, ir_add_block(ir, entry));
	if (ir_is_replaceable(twin->plain)) {
		LLVMBasicBlockRef first = LLVMGetInsertBlock(ir->builder);
		LLVMBasicBlockRef replaced = ir_add_block(ir, entry);
		LLVMValueRef stub = stub_of(ir, twin->plain);

		ir_continue(ir, replaced);
		ir_tail(ir, ir_forward(ir, stub, count, slot, NULL), exact);
		ir_continue(ir, first);
		ir_expect(ir,
			  LLVMBuildICmp(ir->builder, LLVMIntEQ, twin->plain,
					ir_own_definition(ir, twin->plain), ""),
			  replaced);
	}
	ir_tail(ir, ir_forward(ir, twin->code, count, slot, NULL), exact);
	return entry;
}

static void export_as(const struct ir *ir, LLVMValueRef symbol,
		      const struct twin *twin)
{
	ir_set_linkage(ir, ir_add_alias(ir, symbol, ".call", twin->code),
		       LLVMExternalLinkage);
}

static bool is_fixed(LLVMValueRef symbol)
{
	return LLVMGetLinkage(symbol) == LLVMExternalLinkage &&
	       !ir_is_replaceable(symbol);
}

static LLVMValueRef define(struct unit *unit, const struct twin *twin)
{
	const bool replaceable = ir_is_replaceable(twin->plain);

	/* A root draws lots in its own body. */
	if (unit->options->sample &&
	    twin->definition.flags & RAW_DEFINITION_ROOT)
		return NULL;
	if (!entries_can_serve(twin->plain))
		return replaceable ? NULL : twin->code;
	if (replaceable)
		return add_checking_entry(unit, twin);
	if (is_fixed(twin->plain))
		export_as(&unit->ir, twin->plain, twin);
	else if (LLVMGetLinkage(twin->plain) == LLVMWeakODRLinkage)
		add_checking_entry(unit, twin);
	return twin->code;
}

void entries_define(struct unit *unit)
{
	struct ir_values aliases = { 0 };

	/* Such as the two symbols of a C++ constructor. */
	for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(unit->ir.module);
	     alias; alias = LLVMGetNextGlobalAlias(alias))
		if (is_fixed(alias) && unit_find(unit, alias))
			ir_values_add(&aliases, alias);
	array_each(twin, &unit->twins)
		twin->entry = define(unit, twin);
	array_each(alias, &aliases) {
		const struct twin *twin = unit_find(unit, *alias);

		if (twin->entry == twin->code &&
		    entries_can_serve(twin->plain) &&
		    !strchr(ir_name(*alias), '@') && !ir_is_odr(twin->plain))
			export_as(&unit->ir, *alias, twin);
	}
	free(aliases.items);
}

/* Other conventions have no register for the slot; '@' names a version. */
bool entries_can_serve(LLVMValueRef function)
{
	return LLVMGetFunctionCallConv(function) == LLVMCCallConv &&
	       !strchr(ir_name(function), '@');
}
