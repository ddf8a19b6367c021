#include "arch/flow.h"

#include <string.h>

#include "arch/x86_64/encoding.h"
#include "base/guard.h"

#define PREFIX_FS 0x64
#define PREFIX_NOTRACK 0x3e

static enum reg register_of(int number)
{
	static const enum reg order[] = {REGISTER_AX,  REGISTER_CX,  REGISTER_DX,  REGISTER_BX,
					 REGISTER_SP,  REGISTER_BP,  REGISTER_SI,  REGISTER_DI,
					 REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11,
					 REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};

	return number == NO_NUMBER || number == NUMBER_OF_IP ? REGISTER_NONE : order[number];
}

static register_set bit_of(int number)
{
	return register_of(number) == REGISTER_NONE ? 0 : REGISTER_BIT(register_of(number));
}

static register_set set_of(unsigned numbers)
{
	register_set set = 0;

	for (; numbers; numbers &= numbers - 1)
		set |= bit_of(__builtin_ctz(numbers));
	return set;
}

/* Without a REX, the byte registers 4 to 7 are %ah to %bh. */
static bool is_high_byte(const struct encoding *raw, int number, enum effect wide)
{
	return raw->width == 1 && !raw->has_rex && number >= 4 && !(raw->form->effects & wide);
}

static void note_register(struct instruction *instruction, int number, bool is_read,
			  bool is_written)
{
	instruction->reads |= is_read ? bit_of(number) : 0;
	instruction->writes |= is_written ? bit_of(number) : 0;
}

static void note_memory(struct instruction *instruction, const struct encoding *raw)
{
	uint32_t effects = raw->form->effects;
	bool has_index = raw->index != NO_NUMBER;

	instruction->reads |= bit_of(raw->base) | (effects & VECTOR_INDEX ? 0 : bit_of(raw->index));
	instruction->base = register_of(raw->base);
	instruction->offset = raw->displacement;
	instruction->loads = effects & (RM_IN | LOADS);
	instruction->stores = effects & (RM_OUT | STORES) && !has_index;
	instruction->access_size = has_index ? 0 : raw->width;
	if (raw->base == NUMBER_OF_IP)
		instruction->mentions = instruction->address + raw->length + raw->displacement;
}

/* Clearing a register, or pushing it to align the stack, makes no use of what it holds. */
static bool ignores_its_input(const struct encoding *raw)
{
	enum mnemonic mnemonic = raw->form->mnemonic;

	return mnemonic == PUSH || ((mnemonic == CLEARS || mnemonic == SUB) &&
				    raw->form->effects & REG_IN && raw->reg == raw->rm);
}

static void note_operands(struct instruction *instruction, const struct encoding *raw)
{
	const struct form *form = raw->form;
	unsigned counter = form->mnemonic == STRING && raw->is_repeated ? CX : 0;

	instruction->reads = set_of(form->reads | counter);
	instruction->writes = set_of(form->writes | counter);
	note_register(instruction, raw->reg - 4 * is_high_byte(raw, raw->reg, WIDE_REG),
		      form->effects & REG_IN, form->effects & REG_OUT);
	note_register(instruction, raw->rm - 4 * is_high_byte(raw, raw->rm, WIDE_RM),
		      form->effects & RM_IN, form->effects & RM_OUT);
	note_register(instruction, raw->vvvv, form->effects & VVVV_IN, form->effects & VVVV_OUT);
	if (raw->is_in_memory)
		note_memory(instruction, raw);
	if (ignores_its_input(raw))
		instruction->reads = 0;
}

static void note_move(struct instruction *instruction, const struct encoding *raw)
{
	uint32_t effects = raw->form->effects;

	instruction->is_copy = true;
	if (instruction->stores && effects & REG_IN && !is_high_byte(raw, raw->reg, WIDE_REG)) {
		instruction->spilled = register_of(raw->reg);
		instruction->spilled_size = raw->width;
	}
	if (raw->map == MAP_ONE_BYTE && IS_ONE_OF(raw->opcode, 0x89, 0x8b) && !raw->is_in_memory &&
	    raw->width >= 4)
		instruction->copied_size = raw->width;
	if (raw->immediate_size && !instruction->mentions)
		instruction->mentions = raw->immediate;
}

static struct register_part whole_part(int number)
{
	return (struct register_part){.reg = register_of(number), .first_bit = 0, .bits = 64};
}

static struct operand destination_of(const struct instruction *instruction,
				     const struct encoding *raw)
{
	struct operand found = {.is_memory = raw->is_in_memory,
				.constant = raw->displacement,
				.base = whole_part(raw->is_in_memory ? raw->base : raw->rm),
				.index = whole_part(raw->index),
				.scale = raw->scale};

	if (raw->base == NUMBER_OF_IP) {
		found.base.reg = REGISTER_IP;
		found.constant = (int64_t)instruction->mentions;
	}
	return found;
}

static enum flow flow_of(const struct encoding *raw)
{
	switch ((int)raw->form->mnemonic) {
	case CALL:
		return FLOW_CALL;
	case JCC:
	case LOOP:
	case XBEGIN:
		return FLOW_BRANCH;
	case JMP:
		/* A distance of 0 is a module's jump that has not been relocated. */
		return raw->immediate || raw->immediate_size == 1 ? FLOW_JUMP : FLOW_LEAVE;
	case RET:
	case IRET:
	case INT3:
		return FLOW_LEAVE;
	default:
		return FLOW_NEXT;
	}
}

static void note_control(struct instruction *instruction, const struct encoding *raw)
{
	enum mnemonic mnemonic = raw->form->mnemonic;
	bool is_relative = raw->form->effects & RELATIVE;

	instruction->flow = flow_of(raw);
	instruction->target = is_relative ? instruction->address + raw->length + raw->immediate : 0;
	instruction->is_return = mnemonic == RET;
	instruction->falls_through = mnemonic != RET && mnemonic != JMP && mnemonic != HALT;
	instruction->enters_kernel = mnemonic == SYSCALL;
	instruction->steps_badly = mnemonic == SYSCALL || mnemonic == PUSHF || mnemonic == STRING;
	instruction->condition = mnemonic == JCC ? raw->opcode & 0xf : NO_CONDITION;
	instruction->is_indirect = (mnemonic == CALL || mnemonic == JMP) && !is_relative;
	if (instruction->is_indirect) {
		instruction->is_untracked =
			raw->segment == PREFIX_NOTRACK && raw->form->width != FAR_POINTER;
		instruction->destination = destination_of(instruction, raw);
	}
}

static bool switches_stacks(const struct instruction *instruction, const struct encoding *raw)
{
	if ((raw->form->mnemonic != MOV && raw->form->mnemonic != XCHG) ||
	    raw->width != WORD_SIZE || !(instruction->writes & REGISTER_BIT(REGISTER_SP)))
		return false;
	if (raw->is_in_memory)
		return instruction->base != REGISTER_BP;
	return instruction->reads & set_of(DI | SI | DX);
}

static bool has_only_a_register(const struct encoding *raw, struct code code)
{
	return raw->form->effects & IN_OPCODE &&
	       (raw->length == 1 || (raw->length == 2 && code.bytes[0] == 0x41));
}

static bool is_plain_push(const struct encoding *raw, struct code code)
{
	return raw->form->mnemonic == PUSH && has_only_a_register(raw, code);
}

/*
 * Leaves out nops, which the kernel emulates too: a nop may be a USDT site, and a probe on it would
 * clash with the site's semaphore.
 */
static bool is_emulated(const struct encoding *raw, struct code code)
{
	return is_plain_push(raw, code) ||
	       (raw->form->effects & RELATIVE && !raw->prefix_count &&
		raw->form->mnemonic != LOOP && raw->form->mnemonic != XBEGIN);
}

static bool only_computes(enum mnemonic mnemonic)
{
	return IS_ONE_OF(mnemonic, COMPUTES, ADD, SUB, CLEARS, MOV, XCHG, LEA);
}

/*
 * Whether the access cannot fault: it reads the program's own data, or the stack protector's word.
 */
static bool is_sure_access(const struct encoding *raw)
{
	if (!raw->is_in_memory || raw->form->mnemonic == LEA)
		return true;
	return !(raw->form->effects & (RM_OUT | STORES)) && raw->index == NO_NUMBER &&
	       (raw->base == NUMBER_OF_IP || (raw->base == NO_NUMBER && raw->segment == PREFIX_FS));
}

static void note_harm(struct instruction *instruction, const struct encoding *raw, struct code code)
{
	if (raw->form->mnemonic == SUB && register_of(raw->rm) == REGISTER_SP &&
	    raw->width == WORD_SIZE && raw->immediate > 0)
		instruction->stack_growth = raw->immediate;
	if (is_plain_push(raw, code))
		instruction->stack_growth = code.is_32_bit ? sizeof(uint32_t) : WORD_SIZE;
	instruction->is_harmless = instruction->is_padding || instruction->stack_growth ||
				   (only_computes(raw->form->mnemonic) && is_sure_access(raw) &&
				    !(instruction->writes & REGISTER_BIT(REGISTER_SP)));
}

static uint32_t stack_release_of(const struct encoding *raw, struct code code)
{
	bool is_on_stack_pointer = register_of(raw->rm) == REGISTER_SP;

	if (code.is_32_bit)
		return 0;
	if (raw->form->family == POP && has_only_a_register(raw, code) && !is_on_stack_pointer)
		return WORD_SIZE;
	return raw->form->mnemonic == ADD && is_on_stack_pointer && raw->width == WORD_SIZE &&
			       raw->immediate > 0
		       ? raw->immediate
		       : 0;
}

/* The same for the instructions that an assembler has one name for. */
static unsigned kind_of(const struct encoding *raw)
{
	const struct form *form = raw->form;
	bool is_vector = raw->is_vector;
	bool is_group = raw->reg != NO_NUMBER && !(form->effects & REG_BOTH) &&
			(!is_vector || raw->opcode - 0x71u < 3);
	unsigned opcode = raw->opcode, member = is_group ? raw->reg & 7 : 0;

	if (form->family)
		return form->family << 8 | (form->family == SHIFT ? member : 0);
	if (form->mnemonic == JCC)
		return JCC << 16 | (opcode & 0xf);
	if (IS_ONE_OF(form->mnemonic, MOV, XCHG, PUSH, NOP, CALL, JMP, RET))
		return form->mnemonic << 16;
	if (form->effects & IN_OPCODE)
		opcode = form->first;
	else if (form->width == BY_OPCODE || (raw->map == MAP_ONE_BYTE && opcode == 0xf6))
		opcode |= 1;
	return (raw->map + 1) << 24 | (is_vector && raw->scheme != SCHEME_LEGACY) << 20 |
	       (is_vector || raw->is_repeated ? raw->selector : PLAIN) << 12 | member << 8 | opcode;
}

bool decode_instruction(struct code code, uint64_t address, struct instruction *instruction)
{
	struct encoding raw;
	enum mnemonic mnemonic;

	if (!decode_encoding(code, &raw))
		return false;
	mnemonic = raw.form->mnemonic;
	*instruction = (struct instruction){.address = address,
					    .length = raw.length,
					    .kind = kind_of(&raw),
					    .base = REGISTER_NONE,
					    .changes_flags = raw.form->effects & FLAGS,
					    .calculates = raw.form->effects & FLAGS,
					    .is_padding = mnemonic == NOP,
					    .is_emulated = is_emulated(&raw, code),
					    .stack_release = stack_release_of(&raw, code)};
	if (!instruction->is_padding)
		note_operands(instruction, &raw);
	if (mnemonic == MOV)
		note_move(instruction, &raw);
	note_control(instruction, &raw);
	instruction->switches_stacks = switches_stacks(instruction, &raw);
	instruction->adds_registers =
		mnemonic == LEA ? raw.index != NO_NUMBER
				: mnemonic == ADD && raw.form->effects & REG_IN &&
					  (!raw.is_in_memory || raw.form->effects & RM_OUT);
	note_harm(instruction, &raw, code);
	return true;
}

struct branch_test branch_test_of(int condition)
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

	return (struct branch_test){.reg = REGISTER_FLAGS,
				    .any = any[condition / 2],
				    .has_unequal = condition / 2 >= 6,
				    .is_negated = condition % 2,
				    .unequal = {SIGN, OVERFLOW}};
}

uint64_t stub_slot(struct code code, uint64_t address)
{
	struct instruction first;

	if (decode_instruction(code, address, &first) && first.is_padding) {
		code.bytes += first.length;
		code.size -= first.length;
		address += first.length;
	}
	return decode_instruction(code, address, &first) && first.is_indirect &&
			       first.flow != FLOW_CALL
		       ? first.mentions
		       : 0;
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
