/* Which registers and stacks a probe IR reads, which decides how its site can be probed. */
#pragma once

#include "resolve/model.h"

struct usage {
	/* How many low bits of each register, at the hit and at the function's entry. */
	uint8_t bits[CONTEXT_WORD_COUNT], bits_at_entry[CONTEXT_WORD_COUNT];
	bool has_kernel_stack;
	bool has_memory, has_latency, has_user_stack; /* at the hit itself */
};

struct usage usage_of(const struct site *site);
/* One bit for each register that is read at all. */
register_set registers_used(const struct usage *usage);
