#include "compiler/plugin/cost.h"

#include "compiler/plugin/ir.h"

static bool has_variable_index(LLVMValueRef address)
{
	for (int i = 1; i < LLVMGetNumOperands(address); i++)
		if (!LLVMIsAConstant(LLVMGetOperand(address, (unsigned)i)))
			return true;
	return false;
}

static unsigned call_cost(LLVMValueRef call)
{
	LLVMValueRef size;

	if (LLVMIsAMemIntrinsic(call) &&
	    LLVMIsAConstantInt(size = LLVMGetOperand(call, 2))) {
		const unsigned long long moves =
			LLVMConstIntGetZExtValue(size) / 16 + 1;

		return 2 * COST_UNIT * (moves < 8 ? (unsigned)moves : 8);
	}
	if (LLVMIsAIntrinsicInst(call) && !LLVMIsAMemIntrinsic(call))
		return 6;
	return 4 + 3 * LLVMGetNumArgOperands(call);
}

unsigned instruction_cost(LLVMValueRef instruction)
{
	if (ir_is_branch(instruction))
		return LLVMGetNumSuccessors(instruction) > 1 ? 4 : 1;
	switch (LLVMGetInstructionOpcode(instruction)) {
	case LLVMBitCast:
	case LLVMPtrToInt:
	case LLVMIntToPtr:
	case LLVMTrunc:
	case LLVMFreeze:
	case LLVMExtractValue:
	case LLVMInsertValue:
	case LLVMUnreachable:
		return 0;
	case LLVMZExt:
	case LLVMSExt:
		return 1;
	case LLVMGetElementPtr:
		return has_variable_index(instruction) ? 2 : 0;
	case LLVMLoad:
		return 3;
	case LLVMStore:
		return 4;
	case LLVMSwitch:
		return 20;
	case LLVMSelect:
		return 6;
	case LLVMRet:
		return 4;
	case LLVMCall:
	case LLVMInvoke:
		return call_cost(instruction);
	default:
		return COST_UNIT;
	}
}

unsigned block_cost(LLVMBasicBlockRef block)
{
	LLVMValueRef function = LLVMGetBasicBlockParent(block);
	unsigned calls = 0;

	if (block != LLVMGetEntryBasicBlock(function))
		return 0;
	for (; block; block = LLVMGetNextBasicBlock(block))
		for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
		     at = LLVMGetNextInstruction(at))
			calls += (LLVMIsACallInst(at) ||
				  LLVMIsAInvokeInst(at)) &&
				 !LLVMIsAIntrinsicInst(at);
	return 4 * (calls < 7 ? calls : 7);
}
