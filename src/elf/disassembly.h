/*
 * Where a function's instructions start, and where they lead. A breakpoint anywhere else corrupts
 * the program, and instructions of varying length can only be decoded forward, from a place that is
 * known to be a start.
 */
#pragma once

#include "arch/flow.h"
#include "elf/cfi.h"

/* A call, a jump or a return. */
struct transfer {
	uint64_t address, target;
	uint8_t length;
	bool is_call, is_return, is_indirect;
	bool is_reached; /* from the function's start, by direct jumps alone */
};

struct disassembly {
	struct binary *binary;
	struct extent extent;
	VEC(struct transfer) transfers; /* by address */
	bool has_hidden_flow; /* tables or exceptions lead to code that no direct jump reaches */
	bool has_holes;	      /* bytes that do not decode */
	bool runs_off_end;    /* into whatever follows it */
	bool enters_kernel, switches_stacks;
	uint8_t *bytes; /* what each byte was found to be */
};

/* The function, or part of one, that holds the address; NULL if its bounds are not known. */
const struct disassembly *binary_disassemble(struct binary *binary, uint64_t address);
/* The same for code that is called at the address, which is followed if it has no bounds. */
const struct disassembly *binary_disassemble_entry(struct binary *binary, uint64_t address);
struct instruction instruction_of(const struct disassembly *code, const struct transfer *transfer);
/* The transfer that has a byte at the address, or NULL. */
const struct transfer *transfer_at(const struct disassembly *code, uint64_t address);
/* Replaces the instruction by the one that ends where it starts. */
bool step_back(const struct disassembly *code, struct instruction *instruction);
/*
 * Whether the function loads its return address, or leaks the frame pointer that leads to its
 * callers'.
 */
bool reads_return_address(const struct disassembly *code);

enum boundary {
	BOUNDARY_UNKNOWN,
	BOUNDARY_PROVEN,
	BOUNDARY_INSIDE, /* an instruction, by the symbols or by the FDEs */
};

/* Whether an instruction starts at the address. Gives the one that it is inside of. */
enum boundary binary_boundary_at(struct binary *binary, uint64_t address,
				 struct extent *instruction);
