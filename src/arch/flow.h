/* What one instruction does to control, to the registers and to the stack. */
#pragma once

#include "arch/arch.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to `target`, or to the next instruction */
	FLOW_JUMP,   /* to `target` */
	FLOW_LEAVE,  /* a return, a trap, or a jump to somewhere unknown */
};

#define NO_CONDITION (-1)

struct instruction {
	uint64_t address, target;
	unsigned length;
	unsigned kind; /* equal for instructions that do the same to other operands */
	enum flow flow;
	bool is_padding;	    /* a nop or a landing pad */
	register_set reads, writes; /* a call's own effects are not in them */
	enum reg base;		    /* its memory operand is at this + offset; or REGISTER_NONE */
	int64_t offset;
	unsigned access_size; /* how many bytes it uses there; 0 if it only takes the address */
	bool loads, stores;   /* `stores` to exactly there, with no index */
	enum reg spilled;     /* if all that it does is store so many low bytes of this register */
	unsigned spilled_size;
	bool stores_pair; /* of these two, or REGISTER_NONE for a zero, in the halves of its access
			   */
	enum reg pair[2];

	bool is_copy; /* a plain move between registers and memory, or of a constant */
	bool changes_flags;
	bool calculates; /* its result is not just a copy or an extension of what it reads */
	bool only_signs; /* it adds, checks or removes the signature in the link register */
	bool is_return;
	bool falls_through; /* the next instruction can follow it, perhaps after a call */
	bool enters_kernel; /* a system call */
	bool steps_badly;   /* a single step would repeat it, or show in its result */
	int condition;	    /* of a branch that branch_test_of() can tell; else NO_CONDITION */
	bool is_indirect;   /* a call or a jump to `destination`; a base of %ip stands for 0 */
	struct operand destination;
	bool adds_registers;   /* as the code for a switch does, to get from its table to a case */
	bool is_untracked;     /* marked as a jump within its function */
	uint64_t mentions;     /* an address that it puts into a register, or reads one from */
	bool switches_stacks;  /* it loads the stack pointer, and not from its own frame */
	bool is_emulated;      /* the kernel need not step it after a uprobe */
	bool is_harmless;      /* it cannot fault, and changes only registers and free stack */
	uint32_t stack_growth; /* of a harmless one */
	/* How much of the stack it gives back, if it changes only registers beside that. */
	uint32_t stack_release;
	unsigned copied_size; /* it clears a register, and copies so many low bytes of another there
			       */
};

/* `code` starts at `address`. */
bool decode_instruction(struct code code, uint64_t address, struct instruction *instruction);

/*
 * A branch is taken if a bit of the register that is in `any` is set, or is clear and also in
 * `inverted`, or the two bits in `unequal` differ. Or on the opposite.
 */
struct branch_test {
	enum reg reg;
	uint64_t any, inverted;
	bool has_unequal, is_negated;
	unsigned unequal[2];
};

struct branch_test branch_test_of(int condition);

/* The word that the code jumps through, if that is all it does, as in the PLT; else 0. */
uint64_t stub_slot(struct code code, uint64_t address);

/* The offset of the next bytes that could be a system call, or code.size. Code starts aligned. */
size_t find_system_call(struct code code, size_t from);
/* Where the bytes at the start of `code` would jump, if they are a jump; else 0. */
uint64_t possible_jump_target(struct code code, uint64_t address, bool is_short);

/* The address that the bytes would put into a register, if they are such a lea; else 0. */
uint64_t possible_address_taken(struct code code, uint64_t address);

/*
 * What the bytes would call, jump to or through, load from or take the address of, if they are the
 * opcode of such an instruction with a 32-bit distance; else 0.
 */
uint64_t possible_reference(struct code code, uint64_t address, bool *is_transfer);

/* The DWARF number of a register that a call leaves as it was; -1 for any other. */
int preserved_register_number(enum reg reg);
