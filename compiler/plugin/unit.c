#include "compiler/plugin/unit.h"

#include "base/guid.h"
#include "compiler/plugin/labels.h"

#include <endian.h>
#include <llvm-c/Comdat.h>
#include <stdlib.h>

static uint64_t hash_function(LLVMValueRef function)
{
	return hash_mix((uintptr_t)function, 0);
}

static uint64_t hash_twin(const void *twins, size_t position)
{
	return hash_function(((const struct twin *)twins)[position].plain);
}

struct twin *unit_find(const struct unit *unit, LLVMValueRef callee)
{
	if (LLVMIsAGlobalAlias(callee) && !ir_is_replaceable(callee))
		callee = LLVMAliasGetAliasee(callee);
	index_probe(slot, &unit->by_plain, hash_function(callee))
		if (unit->twins.items[*slot].plain == callee)
			return &unit->twins.items[*slot];
	return NULL;
}

void unit_pin(struct unit *unit, LLVMValueRef global)
{
	ir_values_add(&unit->pinned, global);
}

static bool may_count(const struct unit *unit, LLVMValueRef function)
{
	return !LLVMIsDeclaration(function) && !ir_has(function, "naked") &&
	       !ir_has(function, "noprofile") &&
	       !ir_has(function, "skipprofile") &&
	       LLVMGetFunctionCallConv(function) != LLVMX86INTRCallConv &&
	       (!unit->options->sample || labels_allow_two_bodies(function));
}

/*
 * Equal functions share one twin. The symbol of a strong one keeps the
 * optimiser from merging the twin with its entry for other files.
 */
static void set_linkage(const struct ir *ir, const struct twin *twin)
{
	LLVMSetComdat(twin->code, NULL);
	if (ir_is_odr(twin->plain)) {
		ir_set_linkage(ir, twin->code, LLVMLinkOnceODRLinkage);
	} else if (LLVMGetLinkage(twin->plain) == LLVMExternalLinkage) {
		ir_set_linkage(ir, twin->code, LLVMExternalLinkage);
	} else {
		ir_set_linkage(ir, twin->code, LLVMInternalLinkage);
		LLVMSetComdat(twin->code, LLVMGetComdat(twin->plain));
	}
}

static void clone(const struct ir *ir, struct twin *twin)
{
	static const char *const untrue[] = { "memory", "speculatable",
					      "allockind", "alloc-family" };
	static const char *const of_the_address[] = { "type", "kcfi_type",
						      "func_sanitize", "guid" };
	LLVMValueRef code = ir_add_function(
		ir, twin->plain, ".twin",
		ir_widen(ir, LLVMGlobalGetValueType(twin->plain)));

	twin->code = code;
	shim_clone(code, twin->plain);
	set_linkage(ir, twin);
	LLVMSetUnnamedAddress(code, LLVMGlobalUnnamedAddr);
	ir_set_nest(code, LLVMCountParams(twin->plain));
	for (size_t i = 0; i < ARRAY_LENGTH(untrue); i++)
		ir_remove(code, untrue[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(of_the_address); i++)
		LLVMGlobalEraseMetadata(
			code, ir_metadata_kind(ir, of_the_address[i]));
	labels_pair(&twin->labels, twin->plain, code);
}

/* Read the shape that LLVM gave the twin, and number its calls as LLVM does. */
static void survey(struct twin *twin)
{
	struct raw_definition *definition = &twin->definition;

	each_instruction(at, twin->code) {
		if (ir_is_callsite(at)) {
			definition->callsites++;
		} else if (ir_calls(at, "llvm.instrprof.increment")) {
			definition->hash = ir_argument(at, 1);
			definition->counters = (uint32_t)ir_argument(at, 2);
		} else if (!ir_calls(at, "llvm.instrprof.value.profile")) {
			continue;
		} else if (ir_argument(at, 3) == VALUE_SIZE) {
			definition->size_sites++;
		} else if (ir_argument(at, 3) == VALUE_INDIRECT_CALL &&
			   !array_push(&twin->indirect,
				       htole32(definition->callsites))) {
			die("out of memory");
		}
	}
	definition->indirect_sites = (uint32_t)twin->indirect.count;
	definition->indirect = (const uint8_t *)twin->indirect.items;
}

static void name(const struct unit *unit, struct twin *twin)
{
	struct raw_definition *definition = &twin->definition;
	const char *symbol = ir_name(twin->plain);

	/* A static function's name is its file's, a semicolon and its symbol.
	 */
	symbol += *symbol == '\1';
	twin->name = must(shim_profile_name(twin->plain));
	definition->symbol = twin->name + strlen(twin->name) - strlen(symbol);
	definition->guid = guid_of(span_of(twin->name));
	definition->flags = RAW_DEFINITION_TWIN;
	if (ir_is_local(twin->plain))
		definition->flags |= RAW_DEFINITION_LOCAL;
	else if (LLVMGetLinkage(twin->plain) != LLVMExternalLinkage)
		definition->flags |= RAW_DEFINITION_WEAK;
	if (is_listed(symbol, unit->options->roots.items))
		definition->flags |= RAW_DEFINITION_ROOT;
}

/* LLVM also adds a variable for its own runtime, which we do not link. */
static void instrument_twins(const struct unit *unit,
			     const struct ir_values *others)
{
	static const char version[] = "__llvm_profile_raw_version";
	LLVMModuleRef module = unit->ir.module;
	LLVMValueRef own = LLVMGetNamedGlobal(module, version);
	LLVMValueRef last = LLVMGetLastGlobal(module);

	array_each(other, others)
		ir_add(*other, "noprofile");
	shim_instrument(module);
	array_each(other, others)
		ir_remove(*other, "noprofile");

	for (LLVMValueRef added = last ? LLVMGetNextGlobal(last)
				       : LLVMGetFirstGlobal(module);
	     added; added = LLVMGetNextGlobal(added)) {
		if (added != own && starts_with(ir_name(added), version)) {
			LLVMDeleteGlobal(added);
			break;
		}
	}
}

static void mark_early(const struct unit *unit, struct twin *twin)
{
	if (!twin || twin->runs_early)
		return;
	twin->runs_early = true;
	each_instruction(at, twin->code)
		if (ir_is_callsite(at))
			mark_early(unit,
				   unit_find(unit, LLVMGetCalledValue(at)));
}

static void release_twin(struct twin *twin)
{
	free(twin->name);
	free(twin->indirect.items);
	free(twin->labels.items);
}

void unit_make_twins(struct unit *unit)
{
	struct ir_values originals = { 0 };
	size_t kept = 0;

	each_function(function, unit->ir.module) {
		if (!LLVMIsDeclaration(function) &&
		    !ir_has(function, "noprofile"))
			ir_values_add(&originals, function);
		if (may_count(unit, function) &&
		    !array_push(&unit->twins,
				(struct twin){ .plain = function }))
			die("out of memory");
	}
	array_each(twin, &unit->twins)
		clone(&unit->ir, twin);
	instrument_twins(unit, &originals);
	free(originals.items);

	/* LLVM passes over a few functions, such as those with too many edges.
	 */
	array_each(twin, &unit->twins) {
		survey(twin);
		if (twin->definition.counters) {
			name(unit, twin);
			unit->twins.items[kept++] = *twin;
		} else {
			LLVMDeleteFunction(twin->code);
			release_twin(twin);
		}
	}
	unit->twins.count = kept;
	if (!index_update(&unit->by_plain, unit->twins.items, kept, hash_twin))
		die("out of memory");

	for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(unit->ir.module);
	     ifunc; ifunc = LLVMGetNextGlobalIFunc(ifunc)) {
		struct twin *resolver =
			unit_find(unit, LLVMGetGlobalIFuncResolver(ifunc));

		if (resolver)
			resolver->is_resolver = true;
		mark_early(unit, resolver);
	}
}

void unit_release(struct unit *unit)
{
	array_each(twin, &unit->twins)
		release_twin(twin);
	free(unit->twins.items);
	free(unit->pinned.items);
	index_release(&unit->by_plain);
	ir_close(&unit->ir);
}
