/* Turns a file's CFI into the rows by which BPF unwinds. */
#pragma once

#include "bpf/abi/unwind.h"
#include "elf/binary.h"

struct unwind_row {
	uint16_t start; /* within the region */
	struct step_rule rule;
};

typedef VEC(struct unwind_row) unwind_row_vec;

/* In order, and the first starts at 0. A file that is no program has one row, without a rule. */
unwind_row_vec compile_unwind_rows(struct arena *arena, struct binary *binary, uint32_t region);
