/* Decodes arm64, by the groups of the architecture's manual. */
#include "arch/arm64/words.h"

#define LINK REGISTER_BIT(REGISTER_LINK)
#define STACK REGISTER_BIT(REGISTER_SP)
#define PRESERVED (STACK - REGISTER_BIT(REGISTER_X19))
#define HINT(number) (0xd503201f | (number) << 5)

/* Beyond the 16 conditions on the flags: the bits of a register, all or one. */
#define CONDITION_ON_REGISTER(reg, bit, is_negated) ((is_negated) | ((reg) + 1) << 4 | (bit) << 10)
#define LOW_32_BITS 64
#define ALL_BITS 65

static void compute(struct instruction *instruction, register_set writes, register_set reads)
{
	instruction->writes = writes;
	instruction->reads = reads;
	instruction->calculates = instruction->is_harmless = true;
}

/* Without the flags, a 64-bit sum is an address, as x86's lea makes one. */
static void decode_add_immediate(uint32_t word, struct instruction *instruction)
{
	int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
	unsigned from = RN(word);

	instruction->changes_flags = field(word, 29, 1);
	compute(instruction, (instruction->changes_flags ? or_zero : or_stack)(RD(word)),
		or_stack(from));
	if (instruction->changes_flags || !field(word, 31, 1))
		return;
	instruction->calculates = false;
	instruction->base = from;
	instruction->offset = field(word, 30, 1) ? -amount : amount;
	if (RD(word) != LAST_NUMBER)
		return;
	if (from == REGISTER_SP && instruction->offset < 0)
		instruction->stack_growth = amount;
	/* A function keeps its own stack pointer in a register that calls preserve. */
	instruction->switches_stacks =
		!amount && preserved_register_number(from) < 0 && from != REGISTER_SP;
}

static void decode_immediate(uint32_t word, struct instruction *instruction)
{
	unsigned opc = field(word, 29, 2);

	switch (field(word, 23, 3)) {
	case 0:
	case 1:
		compute(instruction, or_zero(RD(word)), 0);
		instruction->calculates = false;
		instruction->is_emulated = true;
		instruction->kind = word & 0x9f000000;
		instruction->mentions =
			is_adrp(word) ? 0 : address_by_adr(word, instruction->address);
		break;
	case 2:
		decode_add_immediate(word, instruction);
		break;
	case 3: /* with tags, or a minimum or maximum */
		compute(instruction, (field(word, 22, 1) ? or_zero : or_stack)(RD(word)),
			or_stack(RN(word)));
		break;
	case 4: /* and, orr, eor */
		instruction->changes_flags = opc == 3;
		compute(instruction, (opc == 3 ? or_zero : or_stack)(RD(word)), or_zero(RN(word)));
		instruction->calculates = RN(word) != LAST_NUMBER;
		break;
	case 5: /* movk keeps the other bits */
		compute(instruction, or_zero(RD(word)), opc == 3 ? or_zero(RD(word)) : 0);
		instruction->calculates = opc == 3;
		instruction->is_copy = opc != 3;
		break;
	case 6: /* bit fields, of which those from bit 0 are extensions */
		compute(instruction, or_zero(RD(word)),
			or_zero(RN(word)) | (opc == 1 ? or_zero(RD(word)) : 0));
		instruction->calculates =
			opc == 1 || field(word, 16, 6) || (field(word, 10, 6) + 1) % 8;
		break;
	default: /* extr */
		compute(instruction, or_zero(RD(word)), or_zero(RN(word)) | or_zero(RM(word)));
	}
}

static bool decode_on_registers(uint32_t word, struct instruction *instruction)
{
	register_set both = or_zero(RN(word)) | or_zero(RM(word));
	bool sets_flags = field(word, 29, 1);

	compute(instruction, or_zero(RD(word)), both);
	if (matches(word, 0x1f000000, 0x0a000000)) {
		instruction->changes_flags = field(word, 29, 2) == 3;
		instruction->is_copy = matches(word, 0x7fe0ffe0, 0x2a0003e0);
		instruction->calculates = !instruction->is_copy;
	} else if (matches(word, 0x1f000000, 0x0b000000)) {
		instruction->changes_flags = sets_flags;
		instruction->adds_registers = !field(word, 30, 1);
		if (field(word, 21, 1))
			compute(instruction, (sets_flags ? or_zero : or_stack)(RD(word)),
				or_stack(RN(word)) | or_zero(RM(word)));
	} else if (matches(word, 0x1f000000, 0x1b000000)) {
		instruction->reads |= or_zero(RA(word));
	} else if (matches(word, 0x1fe00000, 0x1a400000)) {
		/* ccmp */
		compute(instruction, 0, field(word, 11, 1) ? or_zero(RN(word)) : both);
		instruction->changes_flags = true;
	} else if (matches(word, 0x5fe00000, 0x5ac00000)) {
		/* One source. With RM at 1, it signs or checks a pointer, and a check can fault. */
		instruction->reads =
			RM(word) ? or_zero(RD(word)) | or_stack(RN(word)) : or_zero(RN(word));
		instruction->is_harmless = !RM(word);
	} else if (matches(word, 0x1fe00000, 0x1a000000) || matches(word, 0x1fe00000, 0x1ac00000)) {
		instruction->changes_flags = sets_flags;
	} else {
		return matches(word, 0x1fe00000, 0x1a800000); /* csel */
	}
	return true;
}

static void decode_vector(uint32_t word, struct instruction *instruction)
{
	unsigned operation = field(word, 16, 3), copy = field(word, 11, 4);

	instruction->calculates = true;
	if (matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000)) {
		/* Conversions and moves to or from an integer. */
		if (operation == 2 || operation == 3 || operation == 7)
			instruction->reads = or_zero(RN(word));
		else
			instruction->writes = or_zero(RD(word));
		instruction->changes_flags = matches(word, 0xfffffc00, 0x1e7e0000); /* fjcvtzs */
	} else if (matches(word, 0xbfe08400, 0x0e000400)) {
		/* dup and ins, then smov and umov */
		instruction->reads = copy == 1 || copy == 3 ? or_zero(RN(word)) : 0;
		instruction->writes = copy == 5 || copy == 7 ? or_zero(RD(word)) : 0;
	} else {
		instruction->changes_flags = matches(word, 0x5f203c00, 0x1e202000) ||
					     matches(word, 0x5f200c00, 0x1e200400);
	}
}

/* SVE is taken roughly: any of it may set the flags, and read the registers that it could name. */
static void decode_scalable(uint32_t word, struct instruction *instruction)
{
	bool counts = matches(word, 0xff20e000, 0x0420e000) ||
		      matches(word, 0xff38c000, 0x25208000) ||
		      matches(word, 0xff38f800, 0x25288800);
	bool extracts = matches(word, 0xff2ee000, 0x0520a000);

	instruction->calculates = instruction->changes_flags = true;
	instruction->reads = or_stack(RN(word)) | or_stack(RM(word));
	if (matches(word, 0xff20f000, 0x04205000))
		instruction->writes = or_stack(RD(word)); /* addvl */
	else if (counts || extracts)
		instruction->reads |= instruction->writes = or_zero(RD(word));
	if (field(word, 31, 1)) {
		instruction->base = RN(word);
		instruction->loads = field(word, 29, 2) != 3;
	}
}

static void decode_hint(uint32_t word, struct instruction *instruction)
{
	unsigned number = field(word, 5, 7);

	/* nop and bti */
	instruction->is_harmless = instruction->is_padding = !number || (number & ~6) == 32;
	if (number == 7 || (number & ~7) == 24) {
		/* Of xpaclri, paciasp and autiasp, only the last can fault. */
		instruction->reads = LINK | (number & 1 && number != 7 ? STACK : 0);
		instruction->writes = LINK;
		instruction->calculates = instruction->only_signs = true;
		instruction->is_harmless = number < 28;
	} else if ((number & ~6) == 8) {
		instruction->reads = REGISTER_BIT(REGISTER_X16) | REGISTER_BIT(REGISTER_X17);
		instruction->writes = REGISTER_BIT(REGISTER_X17);
	}
}

static void decode_system(uint32_t word, struct instruction *instruction)
{
	instruction->kind = word & ~31;
	if (matches(word, 0xfffff01f, HINT(0)))
		decode_hint(word, instruction);
	else if (field(word, 21, 1))
		instruction->writes = or_zero(RD(word));
	else
		instruction->reads = or_zero(RD(word));
	/* msr nzcv, and cfinv with its like */
	instruction->changes_flags =
		matches(word, 0xffffffe0, 0xd51b4200) || matches(word, 0xffffff9f, 0xd500401f);
	instruction->is_harmless |= matches(word, 0xffffffe0, 0xd53bd040); /* mrs tpidr_el0 */
}

uint64_t branch_target(uint32_t word, uint64_t address)
{
	if (matches(word, 0x7c000000, 0x14000000))
		return address + signed_field(word, 0, 26) * INSTRUCTION_SIZE;
	if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
		return address + signed_field(word, 5, 19) * INSTRUCTION_SIZE;
	return matches(word, 0x7e000000, 0x36000000)
		       ? address + signed_field(word, 5, 14) * INSTRUCTION_SIZE
		       : 0;
}

static void decode_direct_branch(uint32_t word, struct instruction *instruction)
{
	bool is_conditional = matches(word, 0xff000000, 0x54000000);
	unsigned bit = field(word, 25, 1)   ? field(word, 31, 1) << 5 | field(word, 19, 5)
		       : field(word, 31, 1) ? ALL_BITS
					    : LOW_32_BITS;

	instruction->is_emulated = true;
	instruction->kind = word & (is_conditional	 ? 0xff00000f
				    : field(word, 29, 1) ? 0x7f000000
							 : 0xfc000000);
	if (matches(word, 0xfc000000, 0x94000000)) {
		instruction->flow = FLOW_CALL;
		instruction->writes = LINK;
	} else if (matches(word, 0xfc000000, 0x14000000) ||
		   (is_conditional && field(word, 1, 3) == 7)) {
		/* A distance of 0 can be a module's jump that has not been relocated. */
		instruction->flow =
			instruction->target == instruction->address ? FLOW_LEAVE : FLOW_JUMP;
		instruction->falls_through = false;
	} else {
		instruction->flow = FLOW_BRANCH;
		instruction->reads = is_conditional ? 0 : or_zero(RD(word));
		instruction->condition =
			is_conditional ? (int)field(word, 0, 4)
			: RD(word) == LAST_NUMBER
				? NO_CONDITION
				: (int)CONDITION_ON_REGISTER(RD(word), bit, !field(word, 24, 1));
	}
}

static bool decode_indirect_branch(uint32_t word, struct instruction *instruction)
{
	unsigned operation = field(word, 21, 3);
	bool is_signed = field(word, 11, 1);
	enum reg reg = operation == 2 && is_signed ? REGISTER_LINK : RN(word);

	instruction->flow = operation == 1 ? FLOW_CALL : FLOW_LEAVE;
	instruction->falls_through = operation == 1;
	instruction->writes = operation == 1 ? LINK : 0;
	instruction->reads = or_zero(reg) | (field(word, 24, 1) ? or_stack(RD(word)) : 0);
	instruction->is_emulated = !is_signed;
	instruction->is_return = operation == 2 && reg == REGISTER_LINK;
	instruction->is_indirect = operation <= 2 && !instruction->is_return;
	instruction->destination = (struct operand){
		.base = {.reg = reg == LAST_NUMBER ? REGISTER_NONE : reg, .bits = 64},
		.index.reg = REGISTER_NONE};
	return RM(word) == LAST_NUMBER;
}

static bool decode_control(uint32_t word, struct instruction *instruction)
{
	instruction->target = branch_target(word, instruction->address);
	if (instruction->target || matches(word, 0x7c000000, 0x14000000)) {
		decode_direct_branch(word, instruction);
	} else if (matches(word, 0xfe000000, 0xd6000000)) {
		return decode_indirect_branch(word, instruction);
	} else if (matches(word, 0xff000000, 0xd4000000)) {
		/* svc and its like, or brk, after which the kernel can go on. */
		instruction->enters_kernel = instruction->steps_badly = !field(word, 21, 3);
		instruction->writes = instruction->enters_kernel ? REGISTER_BIT(REGISTER_X0) : 0;
		instruction->flow = instruction->enters_kernel ? FLOW_NEXT : FLOW_LEAVE;
	} else if (matches(word, 0xffc00000, 0xd5000000)) {
		decode_system(word, instruction);
	} else {
		return false;
	}
	return true;
}

static bool decode_group(uint32_t word, struct instruction *instruction)
{
	unsigned group = field(word, 25, 4);

	if ((group & 5) == 4)
		return decode_access(word, instruction);
	if ((group & 7) == 5)
		return decode_on_registers(word, instruction);
	if ((group & 14) == 10)
		return decode_control(word, instruction);
	if ((group & 14) == 8)
		decode_immediate(word, instruction);
	else if ((group & 7) == 7)
		decode_vector(word, instruction);
	else if (group == 2)
		decode_scalable(word, instruction);
	else
		return !(instruction->falls_through = word >> 16); /* udf */
	return true;
}

bool decode_word(uint32_t word, uint64_t address, struct instruction *instruction)
{
	*instruction = (struct instruction){.address = address,
					    .length = INSTRUCTION_SIZE,
					    .kind = word & 0x7f800000,
					    .base = REGISTER_NONE,
					    .falls_through = true,
					    .condition = NO_CONDITION};
	if (address % INSTRUCTION_SIZE || !decode_group(word, instruction))
		return false;
	/* A signature comes off again, but any other value in the link register loses the caller.
	 */
	if (instruction->writes & STACK ||
	    (instruction->writes & LINK && !matches(word, 0xfffff01f, HINT(0))))
		instruction->is_harmless = false;
	instruction->is_harmless |= instruction->stack_growth;
	return true;
}

bool decode_instruction(struct code code, uint64_t address, struct instruction *instruction)
{
	uint32_t word;

	if (!word_at(code, 0, &word) || !decode_word(word, address, instruction))
		return false;
	if (is_adrp(word))
		instruction->mentions = paired_address(code, address);
	return true;
}

struct branch_test branch_test_of(int condition)
{
	enum {
		OVERFLOW = 28,
		CARRY = 29,
		ZERO = 30,
		SIGN = 31
	};
	/* eq, cs, mi, vs, ls, lt and le. The last three come after their opposites, the others
	 * before. */
	static const uint64_t any[] = {
		1 << ZERO, 1 << CARRY, 1ull << SIGN, 1 << OVERFLOW, 1 << CARRY | 1 << ZERO,
		0,	   1 << ZERO};
	unsigned pair = condition / 2, bit = condition >> 10;

	if (condition >> 4)
		return (struct branch_test){.reg = (condition >> 4 & 63) - 1,
					    .any = bit == ALL_BITS	? UINT64_MAX
						   : bit == LOW_32_BITS ? UINT32_MAX
									: 1ull << bit,
					    .is_negated = condition & 1};
	return (struct branch_test){.reg = REGISTER_FLAGS,
				    .any = any[pair],
				    .inverted = pair == 4 ? 1 << CARRY : 0,
				    .has_unequal = pair >= 5,
				    .is_negated = condition % 2 != (pair >= 4),
				    .unequal = {SIGN, OVERFLOW}};
}

/* The link register counts, since the CFI says where a function keeps its return address. */
int preserved_register_number(enum reg reg)
{
	return REGISTER_BIT(reg) & PRESERVED ? (int)reg : -1;
}
