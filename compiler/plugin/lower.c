#include "compiler/plugin/lower.h"

#include "compiler/plugin/entries.h"
#include "compiler/plugin/labels.h"

#include <inttypes.h>
#include <stdlib.h>

/* With this many, the slot would be passed on the stack if not as `nest`. */
#define REGISTER_PARAMETERS 6

/* Types for alias analysis, which tell it that no context is the program's. */
struct context_types {
	LLVMValueRef any, counter, link;
};

struct lowering {
	struct unit *unit;
	const struct ir *ir;
	const struct context_types *types;
	struct twin *twin;
	LLVMValueRef context;
};

/* The root of the program's own types, which ours must share to be told apart.
 */
static LLVMMetadataRef type_root(const struct ir *ir)
{
	const unsigned kind = ir_metadata_kind(ir, "tbaa");
	LLVMMetadataRef name =
		LLVMMDStringInContext2(ir->context, "ctxprof", 7);

	each_function(function, ir->module) {
		each_instruction(at, function) {
			LLVMValueRef tag = LLVMGetMetadata(at, kind);
			LLVMValueRef type = tag ? LLVMGetOperand(tag, 1) : NULL;

			if (!type || !LLVMIsAMDString(LLVMGetOperand(type, 0)))
				continue;
			while (LLVMGetMDNodeNumOperands(type) > 1)
				type = LLVMGetOperand(type, 1);
			return LLVMValueAsMetadata(type);
		}
	}
	return LLVMMDNodeInContext2(ir->context, &name, 1);
}

/* Returns the new type, and gives the tag for an access to it. */
static LLVMMetadataRef add_type(const struct ir *ir, const char *name,
				LLVMMetadataRef parent, LLVMValueRef *tag)
{
	LLVMMetadataRef parts[] = {
		LLVMMDStringInContext2(ir->context, name, strlen(name)), parent,
		LLVMValueAsMetadata(ir_int(ir->i64, 0))
	};
	LLVMMetadataRef type = LLVMMDNodeInContext2(ir->context, parts, 3);

	parts[0] = parts[1] = type;
	*tag = LLVMMetadataAsValue(ir->context,
				   LLVMMDNodeInContext2(ir->context, parts, 3));
	return type;
}

static LLVMValueRef tagged(const struct ir *ir, LLVMValueRef access,
			   LLVMValueRef tag)
{
	LLVMSetMetadata(access, ir_metadata_kind(ir, "tbaa"), tag);
	return runtime_unchecked(ir, access);
}

static LLVMValueRef follow(const struct lowering *lowering, LLVMValueRef base,
			   unsigned offset)
{
	const struct ir *ir = lowering->ir;

	return tagged(ir,
		      LLVMBuildLoad2(ir->builder, ir->pointer,
				     ir_offset(ir, base, offset), ""),
		      lowering->types->link);
}

static LLVMValueRef word(const struct ir *ir, LLVMValueRef edge, uint64_t index)
{
	return ir_offset(ir, edge, TWIN_COUNTERS + 8 * index);
}

/* A NULL `step` is 1. */
static void count_at(const struct lowering *lowering, LLVMValueRef address,
		     LLVMValueRef step)
{
	const struct ir *ir = lowering->ir;
	LLVMValueRef tag = lowering->types->counter;
	LLVMValueRef old = tagged(
		ir, LLVMBuildLoad2(ir->builder, ir->i64, address, ""), tag);
	LLVMValueRef new =
		LLVMBuildAdd(ir->builder, old, step ?: ir_int(ir->i64, 1), "");

	tagged(ir, LLVMBuildStore(ir->builder, new, address), tag);
}

static void count(const struct lowering *lowering, LLVMValueRef edge,
		  uint64_t counter, LLVMValueRef step)
{
	count_at(lowering, word(lowering->ir, edge, counter), step);
}

static LLVMValueRef slot_address(const struct lowering *lowering, uint64_t slot)
{
	const struct raw_definition *shape = &lowering->twin->definition;

	return word(lowering->ir, lowering->context,
		    shape->counters + shape->indirect_sites + slot);
}

/* Copies of a C++ function share a key only if they have the same shape. */
static LLVMValueRef add_key(const struct ir *ir, const struct twin *twin)
{
	const struct raw_definition *shape = &twin->definition;
	const uint32_t flags =
		(shape->flags & RAW_DEFINITION_ROOT ? TWIN_ROOT : 0) |
		(ir_has_musttail(twin->code) ? TWIN_TAIL_CALLS : 0);
	const uint32_t slots = shape->callsites + shape->size_sites;
	LLVMValueRef fields[] = {
		ir_int(ir->i64, shape->guid),
		ir_int(ir->i32, shape->counters + shape->indirect_sites),
		ir_int(ir->i32, shape->indirect_sites),
		ir_int(ir->i32, slots),
		ir_int(ir->i32, flags),
	};
	LLVMValueRef value = LLVMConstStructInContext(
		ir->context, fields, ARRAY_LENGTH(fields), false);
	char *name = format("__ctxprof_key.%016" PRIx64,
			    hash_mix(hash_mix(shape->guid, shape->hash),
				     hash_mix(slots, flags)));
	LLVMValueRef key = LLVMAddGlobal(ir->module, LLVMTypeOf(value), name);

	LLVMSetInitializer(key, value);
	LLVMSetGlobalConstant(key, true);
	ir_set_linkage(ir, key,
		       shape->flags & RAW_DEFINITION_WEAK
			       ? LLVMLinkOnceODRLinkage
			       : LLVMPrivateLinkage);
	free(name);
	return key;
}

/*
 * Find what `slot` leads to for `key`, and go on in the block `next`. If the
 * slot holds another edge, the runtime's function `miss` is asked.
 */
static LLVMValueRef look_up(const struct lowering *lowering, LLVMValueRef slot,
			    LLVMValueRef key, enum runtime_function miss,
			    LLVMValueRef argument, LLVMBasicBlockRef next)
{
	const struct ir *ir = lowering->ir;
	LLVMBasicBlockRef ways[] = { NULL,
				     ir_add_block(ir, lowering->twin->code) };
	LLVMValueRef found[] = { follow(lowering, slot, 0), NULL }, either;

	ir_expect(ir,
		  LLVMBuildICmp(ir->builder, LLVMIntEQ,
				follow(lowering, found[0], TWIN_KEY), key, ""),
		  ways[1]);
	ways[0] = LLVMGetInsertBlock(ir->builder);
	if (miss == RUNTIME_ENTER) {
		count(lowering, found[0], 0, NULL);
		found[0] = follow(lowering, found[0], TWIN_TARGET);
	}
	LLVMBuildBr(ir->builder, next);

	ir_continue(ir, ways[1]);
	found[1] = tagged(
		ir, runtime_call(ir, miss, (LLVMValueRef[]){ slot, argument }),
		lowering->types->any);
	LLVMBuildBr(ir->builder, next);

	LLVMPositionBuilderBeforeInstrAndDbgRecords(
		ir->builder, LLVMGetFirstInstruction(next));
	either = LLVMBuildPhi(ir->builder, ir->pointer, "");
	LLVMAddIncoming(either, found, ways, 2);
	return either;
}

/* This and the next are the sequences in runtime/twin.h. */
static void add_prologue(struct lowering *lowering)
{
	const struct twin *twin = lowering->twin;
	LLVMBasicBlockRef body = ir_prepend_entry(lowering->ir, twin->code);

	lowering->context = look_up(lowering, LLVMGetLastParam(twin->code),
				    twin->key, RUNTIME_ENTER, twin->key, body);
}

static void count_size(const struct lowering *lowering, LLVMValueRef intrinsic)
{
	const struct ir *ir = lowering->ir;
	LLVMValueRef size = LLVMGetOperand(intrinsic, 2);
	LLVMValueRef large = ir_int(ir->i64, TWIN_LARGE_SIZE);
	LLVMValueRef classes =
		runtime_variable(ir, "__ctxprof_size_classes",
				 LLVMArrayType2(ir->i8, TWIN_LARGE_SIZE + 1));
	LLVMValueRef slot =
		slot_address(lowering, lowering->twin->definition.callsites +
					       ir_argument(intrinsic, 4));
	LLVMBasicBlockRef before = LLVMGetInstructionParent(intrinsic);
	LLVMBasicBlockRef after = shim_split_block(intrinsic);
	LLVMValueRef sizes, index;

	LLVMSetGlobalConstant(classes, true);
	LLVMInstructionEraseFromParent(LLVMGetLastInstruction(before));
	ir_continue(ir, before);
	sizes = look_up(
		lowering, slot,
		LLVMConstIntToPtr(ir_int(ir->i64, TWIN_SIZES_KEY), ir->pointer),
		RUNTIME_SIZES, LLVMGetOperand(intrinsic, 4), after);

	LLVMPositionBuilderBefore(ir->builder, intrinsic);
	index = LLVMBuildSelect(
		ir->builder,
		LLVMBuildICmp(ir->builder, LLVMIntULT, size, large, ""), size,
		large, "");
	index = runtime_unchecked(
		ir, LLVMBuildLoad2(ir->builder, ir->i8,
				   LLVMBuildGEP2(ir->builder, ir->i8, classes,
						 &index, 1, ""),
				   ""));
	index = LLVMBuildZExt(ir->builder, index, ir->i64, "");
	count_at(lowering,
		 LLVMBuildGEP2(ir->builder, ir->i64, word(ir, sizes, 0), &index,
			       1, ""),
		 NULL);
}

static void lower_intrinsic(const struct lowering *lowering, LLVMValueRef call)
{
	const struct raw_definition *shape = &lowering->twin->definition;
	LLVMValueRef name = LLVMGetOperand(call, 0);

	if (ir_calls(call, "llvm.instrprof.increment")) {
		const uint64_t counter = ir_argument(call, 3);

		/* The entry was counted on its edge. */
		if (counter)
			count(lowering, lowering->context, counter,
			      ir_calls(call, "llvm.instrprof.increment.step")
				      ? LLVMGetOperand(call, 4)
				      : NULL);
	} else if (ir_calls(call, "llvm.instrprof.value.profile")) {
		const uint64_t kind = ir_argument(call, 3);
		const uint64_t site = ir_argument(call, 4);

		if (kind == VALUE_INDIRECT_CALL)
			count(lowering, lowering->context,
			      shape->counters + site, NULL);
		else if (kind == VALUE_SIZE)
			count_size(lowering, call);
	}
	LLVMInstructionEraseFromParent(call);
	if (LLVMIsAGlobalVariable(name) && !LLVMGetFirstUse(name))
		LLVMDeleteGlobal(name);
}

static bool has_nest_argument(LLVMValueRef call)
{
	const unsigned nest = LLVMGetEnumAttributeKindForName("nest", 4);

	for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
		if (LLVMGetCallSiteEnumAttribute(call, i + 1, nest))
			return true;
	return false;
}

/* The compiler must go on seeing the calls of these for what they are. */
static bool is_special(LLVMValueRef function)
{
	return shim_is_library_function(function) ||
	       ir_has(function, "returns_twice") ||
	       ir_has(function, "dontcall-error") ||
	       ir_has(function, "dontcall-warn");
}

/* What takes the call's slot as an argument, or NULL if nothing does. */
static LLVMValueRef entry_for(const struct lowering *lowering,
			      LLVMValueRef call)
{
	LLVMValueRef callee = LLVMGetCalledValue(call);
	const struct twin *twin = unit_find(lowering->unit, callee);

	if (has_nest_argument(call))
		return NULL;
	if (twin)
		return LLVMGetCalledFunctionType(call) ==
				       LLVMGlobalGetValueType(twin->plain)
			       ? twin->entry
			       : NULL;
	if (LLVMIsAFunction(callee) && LLVMIsDeclaration(callee) &&
	    entries_can_serve(callee) && !is_special(callee))
		return entries_import(lowering->ir, callee);
	return NULL;
}

/* Such as strlen(). Programs do bring their own allocators, though. */
static bool leads_nowhere(LLVMValueRef callee)
{
	return LLVMIsAFunction(callee) && LLVMIsDeclaration(callee) &&
	       ir_has(callee, "memory") && !ir_has(callee, "alloc-family") &&
	       shim_is_library_function(callee);
}

static void publish(const struct lowering *lowering, LLVMValueRef slot,
		    LLVMValueRef callee)
{
	const struct ir *ir = lowering->ir;

	/* Its address is no function's, and taking it would crash ThinLTO. */
	if (LLVMIsAGlobalIFunc(LLVMIsAGlobalAlias(callee)
				       ? LLVMAliasGetAliasee(callee)
				       : callee))
		callee = LLVMConstNull(ir->pointer);
	if (runtime_is_tls_far(ir) || lowering->twin->runs_early) {
		runtime_call(ir, RUNTIME_PUBLISH,
			     (LLVMValueRef[]){ slot, callee });
		return;
	}
	runtime_store(ir, callee, runtime_local(ir, TWIN_EXPECTED));
	runtime_store(ir, slot, runtime_local(ir, TWIN_SLOT));
}

static void lower_call(const struct lowering *lowering, LLVMValueRef call,
		       uint32_t callsite)
{
	const struct ir *ir = lowering->ir;
	LLVMValueRef callee = LLVMGetCalledValue(call);
	LLVMValueRef entry = entry_for(lowering, call), slot;

	if (!entry && leads_nowhere(callee) && !ir_is_musttail(call))
		return;
	LLVMPositionBuilderBefore(ir->builder, call);
	slot = slot_address(lowering, callsite);
	if (!entry)
		publish(lowering, slot, callee);
	/* A plain body would not be counted here, if the callee becomes known.
	 */
	if (!entry && lowering->unit->options->sample &&
	    !(LLVMIsAFunction(callee) && ir_has(callee, "alwaysinline")))
		ir_add(call, "noinline");

	/* Both sides of a musttail call must have the twin's prototype. */
	if (ir_is_musttail(call) && entry && LLVMIsAFunction(entry))
		unit_pin(lowering->unit, entry);
	if (entry || ir_is_musttail(call))
		ir_redirect(ir, call, entry ?: callee, slot);
}

static LLVMValueRef skip_bookkeeping(LLVMValueRef at)
{
	while (LLVMIsAPHINode(at) || ir_calls(at, "llvm."))
		at = ir_next_instruction(at);
	return at;
}

static bool may_become_jump(LLVMValueRef call)
{
	LLVMValueRef next;

	if (!LLVMIsACallInst(call))
		return false;
	next = skip_bookkeeping(LLVMGetNextInstruction(call));
	if (LLVMIsATerminatorInst(next) && LLVMGetNumSuccessors(next) == 1)
		next = skip_bookkeeping(
			LLVMGetFirstInstruction(LLVMGetSuccessor(next, 0)));
	return LLVMIsAReturnInst(next);
}

static void lower_twin(struct lowering *lowering)
{
	struct twin *twin = lowering->twin;
	struct ir_values calls = { 0 }, intrinsics = { 0 };
	bool jumps = false;

	each_instruction(at, twin->code) {
		if (ir_is_callsite(at)) {
			ir_values_add(&calls, at);
			jumps |= may_become_jump(at);
		} else if (ir_calls(at, "llvm.instrprof.")) {
			ir_values_add(&intrinsics, at);
		} else if (labels_in_assembly(at)) {
			/* Or it might be copied into both ways of the prologue.
			 */
			ir_add(at, "noduplicate");
			ir_add(at, "convergent");
		} else if (ir_calls(at, "llvm.coro.id") &&
			   LLVMGetOperand(at, 2) == twin->plain) {
			LLVMSetOperand(at, 2, twin->code);
		}
	}
	/* The optimiser makes an ordinary parameter of a static one's `nest`.
	 */
	if (ir_is_variadic(twin->code) || ir_has_musttail(twin->code) ||
	    (jumps && LLVMCountParams(twin->plain) >= REGISTER_PARAMETERS))
		unit_pin(lowering->unit, twin->code);

	twin->key = add_key(lowering->ir, twin);
	add_prologue(lowering);
	array_each(intrinsic, &intrinsics) {
		LLVMPositionBuilderBefore(lowering->ir->builder, *intrinsic);
		lower_intrinsic(lowering, *intrinsic);
	}
	for (uint32_t callsite = 0; callsite < calls.count; callsite++)
		lower_call(lowering, calls.items[callsite], callsite);
	free(calls.items);
	free(intrinsics.items);
}

void lower_twins(struct unit *unit)
{
	const struct ir *ir = &unit->ir;
	struct context_types types;
	LLVMMetadataRef any =
		add_type(ir, "ctxprof context", type_root(ir), &types.any);

	add_type(ir, "ctxprof counter", any, &types.counter);
	add_type(ir, "ctxprof link", any, &types.link);
	array_each(twin, &unit->twins)
		lower_twin(&(struct lowering){ unit, ir, &types, twin, NULL });
}
