#include "arch/flow.h"

#include <Zydis/Zydis.h>

static enum reg whole_register(ZydisRegister part)
{
	/* From the order of the encoding to DWARF's. */
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return REGISTER_NONE;
	return register_by_dwarf_number(numbers[whole - ZYDIS_REGISTER_RAX]);
}

static uint32_t bit_of(ZydisRegister part)
{
	enum reg reg = whole_register(part);

	return reg == REGISTER_NONE ? 0 : 1u << reg;
}

static void note_operand(struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			instruction->reads |= bit_of(operand->reg.value);
		if (is_written)
			instruction->writes |= bit_of(operand->reg.value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		instruction->reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
		if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
			return;
		instruction->base = whole_register(operand->mem.base);
		instruction->offset = operand->mem.disp.value;
		instruction->stores = is_written && !operand->mem.index;
	}
}

/* Clearing a register, or pushing it to align the stack, makes no use of what it holds. */
static bool ignores_its_input(const ZydisDecodedInstruction *raw,
			      const ZydisDecodedOperand *operands)
{
	if (raw->mnemonic == ZYDIS_MNEMONIC_XOR || raw->mnemonic == ZYDIS_MNEMONIC_SUB ||
	    raw->mnemonic == ZYDIS_MNEMONIC_SBB)
		return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       operands[0].reg.value == operands[1].reg.value;
	return raw->mnemonic == ZYDIS_MNEMONIC_PUSH;
}

static enum flow flow_of(const ZydisDecodedInstruction *raw)
{
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		/* A distance of 0 is a module's jump that has not been relocated. */
		return raw->raw.imm[0].is_relative &&
				       (raw->raw.imm[0].value.s || raw->raw.imm[0].size == 8)
			       ? FLOW_JUMP
			       : FLOW_LEAVE;
	case ZYDIS_CATEGORY_RET:
		return FLOW_LEAVE;
	default:
		return raw->mnemonic == ZYDIS_MNEMONIC_INT3 ? FLOW_LEAVE : FLOW_NEXT;
	}
}

bool decode_instruction(struct code code, uint64_t address, struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code.size ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &raw, operands)))
		return false;
	*instruction = (struct instruction){address,
					    .length = raw.length,
					    .kind = raw.mnemonic,
					    .flow = flow_of(&raw),
					    .base = REGISTER_NONE,
					    .is_padding = raw.mnemonic == ZYDIS_MNEMONIC_NOP ||
							  raw.mnemonic == ZYDIS_MNEMONIC_ENDBR64};
	if (raw.raw.imm[0].is_relative)
		instruction->target = address + raw.length + raw.raw.imm[0].value.s;
	for (size_t index = 0; !instruction->is_padding && index < raw.operand_count; index++)
		note_operand(instruction, &operands[index]);
	if (ignores_its_input(&raw, operands))
		instruction->reads = 0;
	return true;
}

int preserved_register_number(enum reg reg)
{
	static const int preserved[] = {3, 6, 12, 13, 14, 15};

	for (size_t index = 0; index < sizeof(preserved) / sizeof(*preserved); index++)
		if (register_by_dwarf_number(preserved[index]) == reg)
			return preserved[index];
	return -1;
}
