#include "compiler/plugin/source_map.h"

#include "compiler/plugin/cost.h"
#include "compiler/plugin/source_symbols.h"
#include "compiler/plugin/table.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#define ZSTD_LEVEL 19

/* The argument of llvm.instrprof.increment that says which counter. */
#define COUNTER_ARGUMENT 3

struct source_map {
	struct source_symbols symbols;
	ARRAY(struct raw_source_function) functions;
	ARRAY(struct raw_source_frame) frames;
	ARRAY(struct raw_source_block) blocks;
	ARRAY(uint32_t) edges;
	ARRAY(struct raw_source_spot) spots;

	/* What is being added. */
	struct raw_source_function function;
	struct key_map numbers; /* of its blocks and frames */
	struct raw_source_block block;
	unsigned owed; /* cost that rounding has left over */
};

static uint32_t add_frame(struct source_map *map, LLVMMetadataRef location)
{
	LLVMMetadataRef call = LLVMDILocationGetInlinedAt(location);
	struct raw_source_frame frame = { 0 };
	uint32_t known;

	if (!call)
		return 0;
	frame.parent = add_frame(map, call);
	frame.symbol = symbols_inlined(&map->symbols, location);
	known = key_map_get(&map->numbers,
			    hash_mix((uintptr_t)call, frame.symbol));
	if (known != NO_INDEX)
		return known;
	frame.file = symbols_file(&map->symbols, LLVMDILocationGetScope(call));
	frame.line = LLVMDILocationGetLine(call);
	require(array_push(&map->frames, frame) &&
		key_map_put(&map->numbers,
			    hash_mix((uintptr_t)call, frame.symbol),
			    map->function.frames.count));
	return map->function.frames.count++;
}

/* Returns false if the intrinsic is none of the program's own work. */
static bool classify_intrinsic(struct source_map *map, LLVMValueRef call,
			       struct raw_source_spot *spot)
{
	static const char *const markers[] = { "llvm.instrprof.",
					       "llvm.dbg.",
					       "llvm.lifetime.",
					       "llvm.assume",
					       "llvm.experimental.",
					       "llvm.invariant.",
					       NULL };

	if (ir_calls(call, "llvm.instrprof.increment.step")) {
		spot->kind = RAW_SPOT_SELECT;
		spot->operand = (uint32_t)ir_argument(call, COUNTER_ARGUMENT);
		return true;
	}
	if (ir_calls(call, "llvm.instrprof.increment"))
		map->block.counter =
			(uint32_t)ir_argument(call, COUNTER_ARGUMENT);
	if (LLVMIsAMemIntrinsic(call) &&
	    !LLVMIsAConstant(LLVMGetOperand(call, 2))) {
		spot->kind = RAW_SPOT_COPY;
		spot->operand = symbols_library(
			&map->symbols, LLVMIsAMemSetInst(call)	  ? "memset"
				       : LLVMIsAMemMoveInst(call) ? "memmove"
								  : "memcpy");
	}
	return !has_listed_prefix(ir_name(LLVMGetCalledValue(call)), markers);
}

/* Sets the spot's kind and operand. False if the instruction needs no spot. */
static bool classify(struct source_map *map, LLVMValueRef instruction,
		     struct raw_source_spot *spot)
{
	const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

	if (LLVMIsAIntrinsicInst(instruction))
		return classify_intrinsic(map, instruction, spot);
	if (ir_is_callsite(instruction)) {
		LLVMValueRef callee = LLVMGetCalledValue(instruction);

		spot->kind = RAW_SPOT_CALL;
		spot->operand =
			LLVMIsAGlobalValue(callee)
				? symbols_global(&map->symbols, callee, NULL)
				: RAW_SOURCE_NONE;
	} else if (opcode == LLVMUnreachable || opcode == LLVMResume) {
		spot->kind = RAW_SPOT_ESCAPE;
	} else if (LLVMIsATerminatorInst(instruction) && opcode != LLVMInvoke &&
		   LLVMGetNumSuccessors(instruction) > 1) {
		spot->kind = RAW_SPOT_BRANCH;
	}
	return opcode != LLVMPHI && opcode != LLVMAlloca;
}

/* An earlier spot of the block that the new one can join, or NULL. */
static struct raw_source_spot *find_alike(const struct source_map *map,
					  const struct raw_source_spot *spot)
{
	enum {
		REACH = 16
	};
	const uint32_t count = map->block.spots.count;

	for (uint32_t back = 1; back <= count && back <= REACH; back++) {
		struct raw_source_spot *other =
			&map->spots.items[map->spots.count - back];

		/* A call may not return, and other kinds keep their order. */
		if (other->kind == RAW_SPOT_CALL ||
		    (spot->kind != RAW_SPOT_CODE &&
		     (back > 1 || other->kind != RAW_SPOT_CODE)))
			break;
		if (other->frame == spot->frame &&
		    (!spot->line ||
		     (other->file == spot->file && other->line == spot->line)))
			return other;
	}
	return NULL;
}

/* Where the condition of a branch is, in the branch's frame; or NULL. */
static LLVMMetadataRef condition_of(LLVMValueRef branch, LLVMMetadataRef own)
{
	LLVMValueRef condition = LLVMIsAInstruction(LLVMGetCondition(branch));
	LLVMMetadataRef at =
		condition && LLVMGetInstructionParent(condition) ==
					LLVMGetInstructionParent(branch)
			? LLVMInstructionGetDebugLoc(condition)
			: NULL;

	while (at && LLVMDILocationGetInlinedAt(at) !=
			     LLVMDILocationGetInlinedAt(own))
		at = LLVMDILocationGetInlinedAt(at);
	return at;
}

/*
 * A branch may stand on a line whose code has not run: the jump at the brace of
 * "} else if (b)", and the test of "a" at the operator of a line "|| b".
 */
static uint32_t line_of(struct source_map *map, LLVMValueRef instruction,
			LLVMMetadataRef location)
{
	const uint32_t line = LLVMDILocationGetLine(location);
	LLVMMetadataRef condition;

	if (!ir_is_branch(instruction))
		return line;
	if (LLVMGetNumSuccessors(instruction) == 1)
		return symbols_may_be_at(&map->symbols, location, "}") ? 0
								       : line;
	condition = condition_of(instruction, location);
	if (condition && symbols_may_be_at(&map->symbols, location, "|&"))
		return MIN(line, LLVMDILocationGetLine(condition) ?: line);
	return line;
}

static void add_instruction(struct source_map *map, LLVMValueRef instruction)
{
	LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
	struct raw_source_spot spot = { .file = RAW_SOURCE_NONE }, *alike;

	if (!classify(map, instruction, &spot))
		return;
	if (location) {
		spot.frame = add_frame(map, location);
		spot.line = line_of(map, instruction, location);
		spot.file = symbols_file(&map->symbols,
					 LLVMDILocationGetScope(location));
	} else if (map->block.spots.count) {
		spot.frame = map->spots.items[map->spots.count - 1].frame;
		spot.file = map->spots.items[map->spots.count - 1].file;
	}
	if (spot.kind != RAW_SPOT_SELECT)
		map->owed += instruction_cost(instruction);
	spot.cost = map->owed / COST_UNIT;
	map->owed %= COST_UNIT;

	alike = find_alike(map, &spot);
	if (alike) {
		alike->cost += spot.cost;
		if (spot.kind != RAW_SPOT_CODE) {
			alike->kind = spot.kind;
			alike->operand = spot.operand;
		}
	} else if (spot.line || spot.cost || spot.kind != RAW_SPOT_CODE) {
		require(array_push(&map->spots, spot));
		map->block.spots.count++;
	}
}

static void add_block(struct source_map *map, LLVMBasicBlockRef block)
{
	LLVMValueRef end = LLVMGetBasicBlockTerminator(block);

	map->block = (struct raw_source_block){
		.counter = RAW_SOURCE_NONE,
		.edges = { (uint32_t)map->edges.count,
			   LLVMGetNumSuccessors(end) },
		.spots.first = (uint32_t)map->spots.count,
	};
	map->owed = COST_UNIT / 2 + block_cost(block);
	for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
	     at = LLVMGetNextInstruction(at))
		add_instruction(map, at);
	for (unsigned i = 0; i < map->block.edges.count; i++)
		require(array_push(
			&map->edges,
			key_map_get(&map->numbers,
				    (uintptr_t)LLVMGetSuccessor(end, i))));
	require(array_push(&map->blocks, map->block));
}

static void add_function(struct source_map *map, const struct twin *twin)
{
	const struct raw_source_frame outermost = {
		.symbol = symbols_global(&map->symbols, twin->plain,
					 LLVMGetSubprogram(twin->plain)),
	};

	map->function = (struct raw_source_function){
		.hash = (uint32_t)twin->definition.hash,
		.counters = twin->definition.counters,
		.frames = { (uint32_t)map->frames.count, 1 },
		.blocks.first = (uint32_t)map->blocks.count,
	};
	require(array_push(&map->frames, outermost));
	each_block(block, twin->code)
		require(key_map_put(&map->numbers, (uintptr_t)block,
				    map->function.blocks.count++));
	each_block(block, twin->code)
		add_block(map, block);
	require(array_push(&map->functions, map->function));
	key_map_release(&map->numbers);
}

/* Only assembly can ask for a section that is not loaded. */
static void put_section(LLVMModuleRef module, const uint8_t *bytes, size_t size)
{
	char *escaped = must(malloc(4 * size + 1)), *text;

	for (size_t i = 0; i < size; i++)
		snprintf(escaped + 4 * i, 5, "\\%03o", bytes[i]);
	text = format(
		".pushsection %s, \"\", %%progbits\n.ascii \"%s\"\n.popsection",
		RAW_SOURCE_SECTION, escaped);
	LLVMAppendModuleInlineAsm(module, text, strlen(text));
	free(text);
	free(escaped);
}

static void encode(struct source_map *map, const struct unit *unit)
{
	struct source_symbols *symbols = &map->symbols;
	const struct raw_memory memory = { arena_allocate, &symbols->arena };
	char *source = table_source(unit);
	struct raw_source_unit raw = {
		.source = source,
		.directory = symbols->directory,
		.files = symbols->files.items,
		.symbols = symbols->list.items,
		.functions = map->functions.items,
		.frames = map->frames.items,
		.blocks = map->blocks.items,
		.edges = map->edges.items,
		.spots = map->spots.items,
		.counts = { (uint32_t)symbols->files.count,
			    (uint32_t)symbols->list.count,
			    (uint32_t)map->functions.count,
			    (uint32_t)map->frames.count,
			    (uint32_t)map->blocks.count,
			    (uint32_t)map->edges.count,
			    (uint32_t)map->spots.count },
	};
	ZSTD_CCtx *zstd = must(ZSTD_createCCtx());
	const uint8_t *piece;
	size_t size;

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	piece = raw_source_encode(&raw, &size, &memory, zstd);
	if (piece)
		put_section(unit->ir.module, piece, size);
	else
		warning("%s is too large for a source map, so its profiles "
			"will have no lines",
			source);
	ZSTD_freeCCtx(zstd);
	free(source);
}

/* The first operand of a loop's node is that node. */
static bool has_only_lines(LLVMValueRef loop)
{
	for (unsigned i = 1; i < LLVMGetMDNodeNumOperands(loop); i++)
		if (LLVMGetMetadataKind(LLVMValueAsMetadata(LLVMGetOperand(
			    loop, i))) != LLVMDILocationMetadataKind)
			return false;
	return true;
}

void source_map_prepare(LLVMModuleRef module)
{
	struct ir ir = ir_open(module);
	const unsigned kind = ir_metadata_kind(&ir, "llvm.loop");

	if (!shim_emits_debug_info(module))
		each_function(function, module)
			each_block(block, function) {
				LLVMValueRef end =
					LLVMGetLastInstruction(block);
				LLVMValueRef loop = LLVMGetMetadata(end, kind);

				if (loop && has_only_lines(loop))
					LLVMSetMetadata(end, kind, NULL);
			}
	ir_close(&ir);
}

void source_map_emit(const struct unit *unit)
{
	struct source_map map = { .symbols = symbols_open(&unit->ir) };

	array_each(twin, &unit->twins)
		add_function(&map, twin);
	if (map.functions.count)
		encode(&map, unit);
	free(map.functions.items);
	free(map.frames.items);
	free(map.blocks.items);
	free(map.edges.items);
	free(map.spots.items);
	symbols_close(&map.symbols);
}
