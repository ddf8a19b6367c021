/* What a recipe takes from the machine, which decides how its site can be probed. */
#pragma once

#include "resolve/model.h"

struct usage {
	/* How many low bits of each register, at the hit and at the function's entry. */
	uint8_t bits[CELL_AT_ENTRY + 1][CONTEXT_WORD_COUNT];
	bool has_kernel_stack;
};

struct usage usage_of(const struct site *site);
/* One bit for each register that is read at all. */
uint32_t registers_used(const struct usage *usage);
