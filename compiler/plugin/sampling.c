#include "compiler/plugin/sampling.h"

#include "compiler/plugin/door.h"
#include "compiler/plugin/labels.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>

/* On a plain function: its twin and, if it is a root, its key. */
#define TWIN_MARK "ctxprof.twin"

#define DEMAND "__ctxprof_demand"

/* Attributes. The first is on a twin that is kept only for its door. */
#define KEPT "ctxprof-kept"
#define UNTESTED "ctxprof-untested"
#define ROOTLESS "ctxprof-rootless"
#define RESOLVER "ctxprof-resolver"

/* It runs seldom and from cold caches, so size counts for more than speed. */
static void set_apart(LLVMValueRef function)
{
	shim_set_section_prefix(function, "unlikely");
	if (!ir_has(function, "optnone"))
		ir_add(function, "optsize");
}

/* A longjmp() or a change of stack may come from a root that drew otherwise. */
static void mark_landings(const struct ir *ir, LLVMValueRef function)
{
	each_instruction(at, function) {
		if (LLVMIsACallInst(at) && ir_has(at, "returns_twice")) {
			LLVMPositionBuilderBefore(ir->builder,
						  LLVMGetNextInstruction(at));
			LLVMSetTailCallKind(
				runtime_call(ir, RUNTIME_LANDED, NULL),
				LLVMTailCallKindNoTail);
		}
	}
}

static bool draws(const struct twin *twin)
{
	if (!(twin->definition.flags & RAW_DEFINITION_ROOT))
		return false;
	if (!ir_is_variadic(twin->plain))
		return true;
	warning("root %s has variable arguments, so it is sampled only with "
		"its caller",
		twin->definition.symbol);
	return false;
}

static void mark(struct unit *unit, const struct twin *twin, bool is_root)
{
	const struct ir *ir = &unit->ir;
	LLVMMetadataRef parts[] = { LLVMValueAsMetadata(twin->code),
				    LLVMValueAsMetadata(twin->key) };

	LLVMGlobalSetMetadata(
		twin->plain, ir_metadata_kind(ir, TWIN_MARK),
		LLVMMDNodeInContext2(ir->context, parts, 1 + is_root));
	ir_add(twin->code, KEPT);
	unit_pin(unit, twin->code);
	if (!unit->options->roots.count)
		ir_add(twin->plain, ROOTLESS);
	if (twin->is_resolver)
		ir_add(twin->plain, RESOLVER);
	if (is_root) {
		ir_remove(twin->plain, "alwaysinline");
		ir_add(twin->plain, "noinline");
		unit_pin(unit, twin->plain);
		unit_pin(unit, twin->key);
	}
}

/* It takes the place of the runtime's weak definition. */
static void define_rate(struct unit *unit)
{
	const struct ir *ir = &unit->ir;
	LLVMValueRef rate =
		LLVMAddGlobal(ir->module, ir->i64, "__ctxprof_sample");

	LLVMSetInitializer(
		rate, LLVMConstIntOfString(ir->i64, unit->options->sample, 10));
	LLVMSetVisibility(rate, LLVMHiddenVisibility);
	LLVMSetComdat(rate, LLVMGetOrInsertComdat(ir->module, ir_name(rate)));
	unit_pin(unit, rate);
}

/* A linker that does not add the tests must fail, and not leave them out. */
static void demand_plugin(const struct ir *ir)
{
	LLVMValueRef demand = LLVMAddGlobal(ir->module, ir->pointer, DEMAND);

	LLVMSetInitializer(
		demand,
		LLVMAddGlobal(ir->module, ir->i8,
			      "__ctxprof_link_with_ctxprof_sample_and_lld"));
	LLVMSetLinkage(demand, LLVMPrivateLinkage);
	shim_keep(&demand, 1, true);
}

void sampling_prepare(struct unit *unit)
{
	const struct ir *ir = &unit->ir;

	define_rate(unit);
	if (unit->options->lto)
		demand_plugin(ir);
	array_each(twin, &unit->twins) {
		const LLVMLinkage linkage = LLVMGetLinkage(twin->plain);
		const bool is_inline = linkage == LLVMLinkOnceODRLinkage;
		const bool is_root = draws(twin);

		labels_copy_tables(ir, &twin->labels, twin->code);
		mark_landings(ir, twin->plain);
		mark_landings(ir, twin->code);
		set_apart(twin->code);
		if (linkage == LLVMAvailableExternallyLinkage)
			continue;
		if (is_root || shim_is_address_taken(twin->plain) ||
		    !(is_inline || ir_is_local(twin->plain)))
			mark(unit, twin, is_root);
		else if (is_inline)
			ir_add(twin->plain, UNTESTED);
	}
}

static void rename_untested(const struct ir *ir, LLVMValueRef function)
{
	char *name = format("%s.plain", ir_name(function));

	LLVMSetValueName2(function, name, strlen(name));
	ir_set_linkage(ir, function, LLVMLinkOnceODRLinkage);
	ir_remove(function, UNTESTED);
	free(name);
}

static bool has_run(const struct ir *ir, LLVMValueRef function)
{
	LLVMValueRef entries = ir_metadata(ir, function, "prof");

	return entries && !ir_has(function, "cold");
}

static void shrink_twin(const struct ir *ir, LLVMValueRef function)
{
	char *name = format("%s.twin", ir_name(function));
	LLVMValueRef twin = LLVMGetNamedFunction(ir->module, name);

	if (twin && ir_has(twin, "optsize"))
		ir_add(twin, "minsize");
	free(name);
}

void sampling_follow_profile(const struct ir *ir, bool has_profile)
{
	each_function(function, ir->module) {
		if (has_profile && !has_run(ir, function))
			shrink_twin(ir, function);
		if (ir_has(function, UNTESTED))
			rename_untested(ir, function);
	}
}

/* An empty function that `function` can jump to with its own arguments. */
static LLVMValueRef add_thunk(const struct ir *ir, LLVMValueRef function,
			      const char *suffix)
{
	LLVMValueRef thunk = ir_add_function(ir, function, suffix,
					     LLVMGlobalGetValueType(function));

	ir_copy_thunk_attributes(thunk, function);
	ir_remove(thunk, "hot");
	ir_set_linkage(ir, thunk, LLVMInternalLinkage);
	LLVMSetComdat(thunk, LLVMGetComdat(function));
	set_apart(thunk);
	return thunk;
}

/* C's personality runs cleanups for the exceptions of every language. */
static LLVMBasicBlockRef add_cleanup(const struct ir *ir, LLVMValueRef gate,
				     LLVMValueRef weight)
{
	static const char name[] = "__gcc_personality_v0";
	LLVMBasicBlockRef here = LLVMGetInsertBlock(ir->builder);
	LLVMBasicBlockRef cleanup = ir_add_block(ir, gate);
	LLVMTypeRef fields[] = { ir->pointer, ir->i32 };
	LLVMValueRef personality =
		LLVMGetNamedFunction(ir->module, name)
			?: LLVMAddFunction(
				   ir->module, name,
				   LLVMFunctionType(ir->i32, NULL, 0, true));
	LLVMValueRef exception;

	ir_continue(ir, cleanup);
	exception = LLVMBuildLandingPad(
		ir->builder,
		LLVMStructTypeInContext(ir->context, fields, 2, false),
		personality, 0, "");
	LLVMSetCleanup(exception, true);
	runtime_call(ir, RUNTIME_RESUME, &weight);
	LLVMBuildResume(ir->builder, exception);
	ir_continue(ir, here);
	return cleanup;
}

/* Calls the root again with the weight that it draws, and then restores it. */
static LLVMValueRef add_gate(const struct ir *ir, LLVMValueRef root,
			     LLVMValueRef key)
{
	LLVMValueRef gate = add_thunk(ir, root, ".gate"), weight, result;

	ir_continue(ir, ir_add_block(ir, gate));
	weight = runtime_call(ir, RUNTIME_DRAW, (LLVMValueRef[]){ root, key });
	result = ir_forward(
		ir, ir_own_definition(ir, root), LLVMCountParams(root), NULL,
		ir_has(root, "nounwind") ? NULL
					 : add_cleanup(ir, gate, weight));
	runtime_call(ir, RUNTIME_RESUME, &weight);
	ir_return(ir, result);
	return gate;
}

static LLVMValueRef is_zero(const struct ir *ir, LLVMValueRef value)
{
	return LLVMBuildIsNull(ir->builder, value, "");
}

/* A block that leaves the function for `thunk`. */
static LLVMBasicBlockRef add_exit(const struct ir *ir, LLVMValueRef function,
				  LLVMValueRef thunk)
{
	LLVMBasicBlockRef here = LLVMGetInsertBlock(ir->builder);
	LLVMBasicBlockRef exit = ir_add_block(ir, function);

	ir_continue(ir, exit);
	ir_tail(ir,
		ir_forward(ir, thunk, LLVMCountParams(function), NULL, NULL),
		ir_is_variadic(function) || ir_has_musttail(function));
	ir_continue(ir, here);
	return exit;
}

/* Zero only if the thread is not counting; see __ctxprof_counting_offset. */
static LLVMValueRef load_hint(const struct ir *ir)
{
	LLVMValueRef offset =
		runtime_read(ir, "__ctxprof_counting_offset", ir->i64);
	LLVMValueRef thread = ir_intrinsic(ir, "llvm.thread.pointer", NULL);

	return runtime_load(
		ir, ir->i64,
		LLVMBuildGEP2(ir->builder, ir->i8, thread, &offset, 1, ""));
}

static void add_test(const struct ir *ir, LLVMValueRef function,
		     LLVMValueRef twin, LLVMValueRef key)
{
	LLVMValueRef door, gate, counting;
	LLVMBasicBlockRef body;

	function = door_match_prototype(ir, function, twin);
	door = add_thunk(ir, function, ".door");
	door_build(ir, door,
		   &(struct door){ .address = function,
				   .twin = twin,
				   .plain = ir_own_definition(ir, function),
				   .closes = ir_has(function, ROOTLESS) });
	gate = key ? add_gate(ir, function, key) : NULL;

	body = ir_prepend_entry(ir, function);
	if (gate)
		ir_expect(ir,
			  is_zero(ir, runtime_call(ir, RUNTIME_DIVERTS, NULL)),
			  add_exit(ir, function, gate));
	if (runtime_is_tls_far(ir)) {
		LLVMBasicBlockRef unsure = ir_add_block(ir, function);

		ir_branch(ir, is_zero(ir, load_hint(ir)), body, unsure);
		ir_continue(ir, unsure);
		counting = runtime_call(ir, RUNTIME_COUNTING, NULL);
	} else {
		counting = runtime_load(ir, ir->i64,
					runtime_local(ir, TWIN_COUNTING));
	}
	ir_branch(ir, is_zero(ir, counting), body,
		  add_exit(ir, function, door));
	ir_remove(function, "memory");
}

static bool is_kept(LLVMValueRef global)
{
	return LLVMIsAFunction(global) ? ir_has(global, KEPT)
				       : starts_with(ir_name(global), DEMAND);
}

void sampling_add_tests(const struct ir *ir)
{
	struct ir_values marked = { 0 };

	each_function(function, ir->module)
		if (!LLVMIsDeclaration(function) &&
		    LLVMGetLinkage(function) !=
			    LLVMAvailableExternallyLinkage &&
		    ir_metadata(ir, function, TWIN_MARK))
			ir_values_add(&marked, function);
	array_each(function, &marked) {
		LLVMValueRef node = ir_metadata(ir, *function, TWIN_MARK);
		LLVMValueRef twin = LLVMGetOperand(node, 0);
		LLVMValueRef key = LLVMGetMDNodeNumOperands(node) > 1
					   ? LLVMGetOperand(node, 1)
					   : NULL;

		LLVMGlobalEraseMetadata(*function,
					ir_metadata_kind(ir, TWIN_MARK));
		/* A resolver may run before there is a thread-local to test. */
		if (ir_has(*function, RESOLVER))
			door_replace_body(ir, *function, twin);
		else if (!ir_is_local(*function) ||
			 shim_is_address_taken(*function))
			add_test(ir, *function, twin, key);
	}
	free(marked.items);
	if (shim_release(ir->module, is_kept)) {
		LLVMPassBuilderOptionsRef options =
			LLVMCreatePassBuilderOptions();

		LLVMConsumeError(
			LLVMRunPasses(ir->module, "globaldce", NULL, options));
		LLVMDisposePassBuilderOptions(options);
	}
}
