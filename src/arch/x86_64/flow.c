#include "arch/flow.h"

#include <Zydis/Zydis.h>
#include <string.h>

static enum reg whole_register(ZydisRegister part)
{
	/* From the order of the encoding to DWARF's. */
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return REGISTER_NONE;
	return register_by_dwarf_number(numbers[whole - ZYDIS_REGISTER_RAX]);
}

static register_set bit_of(ZydisRegister part)
{
	enum reg reg = whole_register(part);

	return reg == REGISTER_NONE ? 0 : REGISTER_BIT(reg);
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
		instruction->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
		instruction->stores = is_written && !operand->mem.index;
		if (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && !operand->mem.index)
			instruction->access_size = operand->size / 8;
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
	switch ((int)raw->meta.category) {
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

static struct register_part whole_part(ZydisRegister part)
{
	return (struct register_part){.reg = whole_register(part), .first_bit = 0, .bits = 64};
}

static struct operand destination_of(const struct instruction *instruction,
				     const ZydisDecodedOperand *operand)
{
	struct operand found = {.base = whole_part(0), .index = whole_part(0)};

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		found.base = whole_part(operand->reg.value);
	} else if (operand->mem.base == ZYDIS_REGISTER_RIP) {
		found.is_memory = true;
		found.base.reg = REGISTER_IP;
		found.constant = (int64_t)instruction->mentions;
	} else {
		found = (struct operand){.is_memory = true,
					 .constant = operand->mem.disp.value,
					 .base = whole_part(operand->mem.base),
					 .index = whole_part(operand->mem.index),
					 .scale = operand->mem.scale};
	}
	return found;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool switches_stacks(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands)
{
	if ((raw->mnemonic != ZYDIS_MNEMONIC_MOV && raw->mnemonic != ZYDIS_MNEMONIC_XCHG) ||
	    !is_register(&operands[0], ZYDIS_REGISTER_RSP))
		return false;
	if (operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return operands[1].mem.base != ZYDIS_REGISTER_RBP;
	return is_register(&operands[1], ZYDIS_REGISTER_RDI) ||
	       is_register(&operands[1], ZYDIS_REGISTER_RSI) ||
	       is_register(&operands[1], ZYDIS_REGISTER_RDX);
}

static bool is_plain_push(const ZydisDecodedInstruction *raw)
{
	return raw->mnemonic == ZYDIS_MNEMONIC_PUSH && (raw->opcode & 0xf8) == 0x50 &&
	       (raw->length == 1 || (raw->length == 2 && raw->raw.prefixes[0].value == 0x41));
}

/*
 * Leaves out nops, which the kernel emulates too: a nop may be a USDT site, and a probe on it would
 * clash with the site's semaphore.
 */
static bool is_emulated(const ZydisDecodedInstruction *raw)
{
	bool is_relative = raw->raw.imm[0].is_relative && !raw->raw.prefix_count &&
			   (raw->opcode & 0xfc) != 0xe0 && raw->mnemonic != ZYDIS_MNEMONIC_XBEGIN;

	return is_plain_push(raw) || is_relative;
}

static bool only_computes(const ZydisDecodedInstruction *raw)
{
	switch ((int)raw->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
		return raw->mnemonic != ZYDIS_MNEMONIC_DIV && raw->mnemonic != ZYDIS_MNEMONIC_IDIV;
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_BROADCAST:
		return true;
	default:
		return raw->mnemonic == ZYDIS_MNEMONIC_LEA;
	}
}

/*
 * Whether the access cannot fault: it reads the program's own data, or the stack protector's word.
 */
static bool is_sure_access(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return true;
	return !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && !operand->mem.index &&
	       (operand->mem.base == ZYDIS_REGISTER_RIP ||
		(!operand->mem.base && operand->mem.segment == ZYDIS_REGISTER_FS));
}

static void note_harm(struct instruction *instruction, const ZydisDecodedInstruction *raw,
		      const ZydisDecodedOperand *operands)
{
	if (raw->mnemonic == ZYDIS_MNEMONIC_SUB && is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
	    operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s > 0)
		instruction->stack_growth = operands[1].imm.value.u;
	if (is_plain_push(raw))
		instruction->stack_growth = WORD_SIZE;
	instruction->is_harmless = instruction->is_padding || instruction->stack_growth;
	if (instruction->is_harmless || !only_computes(raw) ||
	    instruction->writes & REGISTER_BIT(REGISTER_SP))
		return;
	instruction->is_harmless = true;
	for (size_t index = 0; index < raw->operand_count; index++)
		instruction->is_harmless &= is_sure_access(&operands[index]);
}

static void note_addresses(struct instruction *instruction, const ZydisDecodedInstruction *raw,
			   const ZydisDecodedOperand *operands)
{
	for (size_t index = 0; index < raw->operand_count_visible; index++) {
		const ZydisDecodedOperand *operand = &operands[index];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.base == ZYDIS_REGISTER_RIP)
			instruction->mentions =
				instruction->address + raw->length + operand->mem.disp.value;
		else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			 raw->mnemonic == ZYDIS_MNEMONIC_MOV && !instruction->mentions)
			instruction->mentions = operand->imm.value.u;
	}
	instruction->is_indirect =
		(raw->mnemonic == ZYDIS_MNEMONIC_CALL || raw->mnemonic == ZYDIS_MNEMONIC_JMP) &&
		!raw->raw.imm[0].is_relative;
	instruction->is_untracked = raw->attributes & ZYDIS_ATTRIB_HAS_NOTRACK;
	if (instruction->is_indirect)
		instruction->destination = destination_of(instruction, &operands[0]);
}

static void note_control(struct instruction *instruction, const ZydisDecodedInstruction *raw)
{
	bool is_near = raw->opcode_map == ZYDIS_OPCODE_MAP_0F && (raw->opcode & 0xf0) == 0x80;
	bool is_short = raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && (raw->opcode & 0xf0) == 0x70;

	instruction->is_return = raw->mnemonic == ZYDIS_MNEMONIC_RET;
	instruction->falls_through =
		!instruction->is_return && raw->mnemonic != ZYDIS_MNEMONIC_JMP &&
		raw->mnemonic != ZYDIS_MNEMONIC_UD2 && raw->mnemonic != ZYDIS_MNEMONIC_UD1 &&
		raw->mnemonic != ZYDIS_MNEMONIC_HLT;
	instruction->enters_kernel = raw->mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
				     raw->mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
				     raw->mnemonic == ZYDIS_MNEMONIC_INT;
	instruction->steps_badly = instruction->enters_kernel ||
				   raw->mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
				   raw->meta.category == ZYDIS_CATEGORY_STRINGOP;
	instruction->condition = instruction->flow == FLOW_BRANCH && (is_near || is_short)
					 ? raw->opcode & 0xf
					 : NO_CONDITION;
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
	*instruction = (struct instruction){.address = address,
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
	instruction->changes_flags = raw.cpu_flags->modified | raw.cpu_flags->set_0 |
				     raw.cpu_flags->set_1 | raw.cpu_flags->undefined;
	if (raw.mnemonic == ZYDIS_MNEMONIC_MOV && instruction->stores &&
	    operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    (operands[1].reg.value < ZYDIS_REGISTER_AH ||
	     operands[1].reg.value > ZYDIS_REGISTER_BH)) {
		instruction->spilled = whole_register(operands[1].reg.value);
		instruction->spilled_size =
			instruction->spilled == REGISTER_NONE ? 0 : operands[1].size / 8;
	}
	note_control(instruction, &raw);
	instruction->switches_stacks = switches_stacks(&raw, operands);
	instruction->adds_registers = (raw.mnemonic == ZYDIS_MNEMONIC_ADD &&
				       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) ||
				      (raw.mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.index);
	instruction->is_emulated = is_emulated(&raw);
	note_harm(instruction, &raw, operands);
	note_addresses(instruction, &raw, operands);
	return true;
}

struct flag_test flag_test_of(int condition)
{
	enum {
		CARRY = 0,
		PARITY = 2,
		ZERO = 6,
		SIGN = 7,
		OVERFLOW = 11
	};
	/* jo, jb, je, jbe, js, jp, jl and jle. Each is followed by its opposite. */
	static const uint64_t any[] = {
		1 << OVERFLOW, 1 << CARRY,  1 << ZERO, 1 << CARRY | 1 << ZERO,
		1 << SIGN,     1 << PARITY, 0,	       1 << ZERO};

	return (struct flag_test){.any = any[condition / 2],
				  .has_unequal = condition / 2 >= 6,
				  .is_negated = condition % 2,
				  .unequal = {SIGN, OVERFLOW}};
}

size_t find_system_call(struct code code, size_t from)
{
	/* syscall, sysenter and int $0x80 */
	for (; from + 2 <= code.size; from++) {
		const uint8_t *at = code.bytes + from;

		if ((at[0] == 0x0f && (at[1] == 0x05 || at[1] == 0x34)) ||
		    (at[0] == 0xcd && at[1] == 0x80))
			return from;
	}
	return code.size;
}

uint64_t possible_jump_target(struct code code, uint64_t address, bool is_short)
{
	const uint8_t *at = code.bytes;
	size_t opcode_size = code.size >= 6 && at[0] == 0x0f && (at[1] & 0xf0) == 0x80 ? 2
			     : code.size >= 5 && (at[0] & 0xfe) == 0xe8		       ? 1
										       : 0;
	int32_t distance;

	if (is_short)
		return code.size >= 2 && (at[0] == 0xeb || (at[0] & 0xf0) == 0x70 ||
					  (at[0] & 0xfc) == 0xe0)
			       ? address + 2 + (int8_t)at[1]
			       : 0;
	if (!opcode_size)
		return 0;
	memcpy(&distance, at + opcode_size, sizeof(distance));
	return address + opcode_size + sizeof(distance) + distance;
}

uint64_t possible_address_taken(struct code code, uint64_t address)
{
	int32_t distance;

	if (code.size < 2 + sizeof(distance) || (code.bytes[1] & 0xc7) != 0x05)
		return 0;
	memcpy(&distance, code.bytes + 2, sizeof(distance));
	return address + 2 + sizeof(distance) + distance;
}

uint64_t possible_reference(struct code code, uint64_t address, bool *is_transfer)
{
	uint8_t opcode = *code.bytes;

	*is_transfer = true;
	if (may_start_long_jump(opcode))
		return possible_jump_target(code, address, false);
	if (opcode != 0xff && opcode != 0x8b && !may_take_address(opcode))
		return 0;
	*is_transfer = opcode == 0xff;
	return possible_address_taken(code, address);
}

int preserved_register_number(enum reg reg)
{
	static const int preserved[] = {3, 6, 12, 13, 14, 15};

	for (size_t index = 0; index < sizeof(preserved) / sizeof(*preserved); index++)
		if (register_by_dwarf_number(preserved[index]) == reg)
			return preserved[index];
	return -1;
}
