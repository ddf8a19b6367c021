/* What one instruction does to control, to the registers and to the stack. */
#pragma once

#include "arch/arch.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to `target`, or on */
	FLOW_JUMP,   /* to `target` */
	FLOW_LEAVE,  /* a return, a trap, or a jump to somewhere unknown */
};

struct instruction {
	uint64_t address, target;
	unsigned length;
	unsigned kind; /* equal for instructions that do the same to other operands */
	enum flow flow;
	bool is_padding; /* a nop or a landing pad */
	uint32_t reads,
		writes; /* one bit for each enum reg; a call's own effects are not in them */
	enum reg base;	/* its memory operand is at this + offset; or REGISTER_NONE */
	int64_t offset;
	bool stores; /* to exactly there, with no index */
};

/* `code` starts at `address`. */
bool decode_instruction(struct code code, uint64_t address, struct instruction *instruction);

/* The stack pointer at a function's entry is this far below the canonical frame address. */
#define RETURN_ADDRESS_SIZE 8
#define DIRECT_CALL_SIZE 5

/* The DWARF number of a register that a call leaves as it was; -1 for any other. */
int preserved_register_number(enum reg reg);
