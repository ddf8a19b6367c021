/*
 * All that bprobe knows of the processor: registers, calling conventions and instructions. A folder
 * for each architecture implements this header and flow.h, and has an arch_constants.h.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch_constants.h"

#define WORD_SIZE 8

typedef uint64_t register_set;
#define REGISTER_BIT(reg) ((register_set)1 << (reg))

/* A register, or the part of one that a name stands for. */
struct register_part {
	enum reg reg;
	unsigned first_bit, bits;
};

const char *register_name(enum reg reg);
bool register_by_name(const char *name, size_t length, struct register_part *part);
/* REGISTER_NONE for those that a probe cannot read, such as the vector registers. */
enum reg register_by_dwarf_number(uint64_t number);

/* What is left of a return address without its signature, on this machine. */
uint64_t code_address_mask(void);

/* The registers that carry integer arguments; REGISTER_NONE after the last. */
enum reg argument_register(size_t index);
enum reg syscall_argument_register(size_t index);
/* Kernel functions with this prefix take the caller's saved registers as their one argument. */
bool is_syscall_wrapper(const char *name);
/* NULL for a number that no call has. A compat call is one of the 32-bit ABI. */
const char *syscall_name(uint64_t number, bool is_compat);

/* The registers that the function graph tracer saves correctly. */
register_set graph_tracer_registers(bool at_return);

/* An assembler operand of a USDT note: constant + symbol + base + index * scale. */
struct operand {
	bool is_memory;
	bool is_from_thread_pointer; /* which is added too */
	enum {
		SYMBOL_AS_ADDRESS,
		SYMBOL_AS_THREAD_OFFSET, /* a thread-local's, from the thread pointer */
		SYMBOL_AS_BLOCK_OFFSET,	 /* or from its file's block */
	} meaning;
	int64_t constant;
	const char *symbol; /* not terminated */
	size_t symbol_length;
	struct register_part base, index;
	unsigned scale;
};

/* False for a form that a probe cannot read, such as a vector register. */
bool parse_operand(const char *text, struct operand *operand);

struct code {
	const uint8_t *bytes;
	size_t size;
	size_t before; /* at least so many bytes of code precede them */
	bool is_32_bit;
};

/*
 * Decodes from the start of `code`. If `offset` is provably inside an instruction, returns false
 * and gives that instruction's bounds.
 */
bool is_instruction_start(struct code code, size_t offset, size_t *start, size_t *end);
/* Whether the running kernel turns a uprobe there into a call: safely, or over the red zone. */
bool is_fast_nop(struct code code, uint64_t address);
bool is_harmful_nop(struct code code);
/* Why a uprobe must not go on the first instruction of `code`, or NULL if it may. */
const char *uprobe_obstacle(struct code code);

/* From the thread pointer to the program's own TLS block, whose segment is given. */
int64_t program_block_offset(uint64_t address, uint64_t size, uint64_t alignment);
/* Whether the code only returns the thread pointer plus a constant, as musl's __errno_location
 * does. */
bool returns_thread_offset(struct code code, int64_t *offset);

/* What the calling convention needs to know of a type: the scalars that it is made of. */
enum scalar_class {
	SCALAR_INTEGER,
	SCALAR_FLOAT,
	SCALAR_EXTENDED_FLOAT
};

#define ABI_SCALAR_MAX 128

struct abi_type {
	uint64_t size, alignment;
	bool is_misaligned; /* packed, so that some scalar is off its natural boundary */
	bool has_empty_array;
	size_t scalar_count; /* may stop counting once the type is too large for registers */
	struct abi_scalar {
		uint64_t offset, size;
		enum scalar_class class;
	} scalars[ABI_SCALAR_MAX];
};

struct abi_location {
	bool in_memory;	       /* an argument: on the stack. A result: where REGISTER_RESULT_ADDRESS
				  pointed */
	bool is_indirect;      /* what is there is the address of the argument */
	uint64_t stack_offset; /* from the stack pointer at the function's entry */
	enum reg words[2];     /* REGISTER_NONE for a word in a register that a probe cannot read */
};

struct abi_call {
	size_t integers, vectors;
	uint64_t stack;
};

/* Start a call with its result, then place each argument in order. */
struct abi_location abi_place_result(struct abi_call *call, const struct abi_type *type);
struct abi_location abi_place_argument(struct abi_call *call, const struct abi_type *type);

/* Whether what debug information leaves out of such a type can change where it goes. */
bool abi_is_in_doubt(const struct abi_type *type, bool is_composite);
bool abi_is_homogeneous(const struct abi_type *type);

/* An instruction that a watchpoint stops before, if `word & mask` is `bits`. */
struct access_form {
	uint32_t mask, bits;
	bool stores; /* the register that its low bits name, and else it only loads */
};

/* Those bits. With all of them set, it stores 0. */
#define STORED_REGISTER_MASK 31
/* So much higher, they name the base. A store's offset from that is a multiple of its size. */
#define BASE_REGISTER_SHIFT 5

/* For WATCHES_BEFORE_ACCESS: those that access exactly so many bytes. False after the last. */
bool access_form(uint64_t size, size_t index, struct access_form *form);
/* Whether the kernel's atomic operations are loops that a watchpoint would make endless. */
bool kernel_uses_exclusives(void);

/* Go's own convention, from 1.17 on. Results take the same registers as arguments. */
enum reg go_argument_register(size_t index);
/* The size of Go's check for room on the stack, which runs again after the stack has grown. */
size_t go_stack_check_size(struct code code);
