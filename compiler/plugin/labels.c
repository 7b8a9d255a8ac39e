#include "compiler/plugin/labels.h"

#include <ctype.h>
#include <stdlib.h>

/* How many steps may lie between a table and the jump that it feeds. */
#define MAX_STEPS 8

static LLVMValueRef address_of(LLVMBasicBlockRef block)
{
	each_use(use, LLVMBasicBlockAsValue(block))
		if (LLVMIsABlockAddress(LLVMGetUser(use)))
			return LLVMGetUser(use);
	return NULL;
}

static bool is_private_table(LLVMValueRef value)
{
	return LLVMIsAGlobalVariable(value) && LLVMIsGlobalConstant(value) &&
	       ir_is_local(value);
}

/* Whether a label, or a table of them, serves only this function's jumps. */
static bool is_only_jumped_to(LLVMValueRef value, LLVMValueRef function,
			      unsigned steps)
{
	each_use(use, value) {
		LLVMValueRef user = LLVMGetUser(use);
		bool passes_it_on;

		if (LLVMIsAInstruction(user) &&
		    ir_function_of(user) != function)
			return false;
		if (LLVMIsAIndirectBrInst(user))
			continue;
		if (LLVMIsAConstantArray(value))
			passes_it_on = is_private_table(user);
		else if (LLVMIsAConstantArray(user))
			passes_it_on = LLVMIsABlockAddress(value);
		else
			passes_it_on = LLVMIsAGetElementPtrInst(user) ||
				       LLVMIsALoadInst(user) ||
				       LLVMIsAPHINode(user) ||
				       LLVMIsASelectInst(user);
		if (!passes_it_on || steps == MAX_STEPS ||
		    !is_only_jumped_to(user, function, steps + 1))
			return false;
	}
	return true;
}

/* A name before a colon, unless it is a number or made unique with %=. */
bool labels_in_assembly(LLVMValueRef instruction)
{
	size_t length, start = 0;
	const char *text;

	if ((!LLVMIsACallInst(instruction) &&
	     !LLVMIsACallBrInst(instruction)) ||
	    !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
		return false;
	text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction),
					 &length);
	for (size_t i = 0; i < length; i++) {
		if (strchr("\n; \t", text[i]) &&
		    (i == start || text[i] == '\n' || text[i] == ';'))
			start = i + 1;
		else if (text[i] == ':' && i > start &&
			 !isdigit((unsigned char)text[start]) &&
			 strcspn(text + start, " \t%${") >= i - start)
			return true;
	}
	return false;
}

bool labels_allow_two_bodies(LLVMValueRef function)
{
	each_block(block, function) {
		LLVMValueRef address = address_of(block);

		if (address && !is_only_jumped_to(address, function, 0))
			return false;
	}
	each_instruction(at, function)
		if (labels_in_assembly(at))
			return false;
	return true;
}

void labels_pair(struct ir_values *pairs, LLVMValueRef function,
		 LLVMValueRef copy)
{
	LLVMBasicBlockRef copied = LLVMGetFirstBasicBlock(copy);

	each_block(block, function) {
		LLVMValueRef address = address_of(block);

		if (address) {
			ir_values_add(pairs, address);
			ir_values_add(pairs, LLVMBlockAddress(copy, copied));
		}
		copied = LLVMGetNextBasicBlock(copied);
	}
}

void labels_replace(const struct ir_values *pairs)
{
	for (size_t i = 0; i < pairs->count; i += 2)
		LLVMReplaceAllUsesWith(pairs->items[i], pairs->items[i + 1]);
}

static LLVMValueRef counterpart(const struct ir_values *pairs,
				LLVMValueRef value)
{
	for (size_t i = 0; i < pairs->count; i += 2)
		if (pairs->items[i] == value)
			return pairs->items[i + 1];
	return value;
}

/* The table itself, if it holds none of the labels. */
static LLVMValueRef copy_table(const struct ir *ir,
			       const struct ir_values *pairs,
			       LLVMValueRef table)
{
	LLVMValueRef old = LLVMGetInitializer(table), new;
	struct ir_values labels = { 0 };

	if (!LLVMIsAConstantArray(old))
		return table;
	for (int i = 0; i < LLVMGetNumOperands(old); i++)
		ir_values_add(
			&labels,
			counterpart(pairs, LLVMGetOperand(old, (unsigned)i)));
	new = LLVMConstArray2(LLVMGetElementType(LLVMTypeOf(old)), labels.items,
			      labels.count);
	free(labels.items);
	if (new == old)
		return table;
	/* Equal constants are one value, so a second use finds the first copy.
	 */
	if (LLVMGetFirstUse(new))
		return LLVMGetUser(LLVMGetFirstUse(new));
	table = LLVMAddGlobal(ir->module, LLVMTypeOf(new), ir_name(table));
	LLVMSetInitializer(table, new);
	LLVMSetGlobalConstant(table, true);
	LLVMSetLinkage(table, LLVMPrivateLinkage);
	return table;
}

void labels_copy_tables(const struct ir *ir, const struct ir_values *pairs,
			LLVMValueRef copy)
{
	if (!pairs->count)
		return;
	each_instruction(at, copy) {
		for (int i = 0; i < LLVMGetNumOperands(at); i++) {
			LLVMValueRef used = LLVMGetOperand(at, (unsigned)i);

			if (is_private_table(used))
				LLVMSetOperand(at, (unsigned)i,
					       copy_table(ir, pairs, used));
		}
	}
}
