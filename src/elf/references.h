/* What in a file calls, jumps to or takes the address of a piece of code or a GOT entry. */
#pragma once

#include "elf/cfi.h"

/* Chance bytes can pass for a reference, so decode a transfer before relying on it. */
struct reference {
	uint64_t target;
	uint64_t source : 63; /* a byte of the instruction, or of the data */
	uint64_t is_transfer : 1;
};

typedef VEC(const struct reference) reference_vec;

/* The references into the extent, except short jumps. The whole file is read on first use. */
reference_vec binary_references_to(struct binary *binary, struct extent targets);
