/* Which registers and stacks a probe IR reads, which decides how its site can be probed. */
#pragma once

#include "resolve/model.h"

struct usage {
	/* How many low bits of each register, at the hit and at the function's entry. */
	uint8_t bits[CONTEXT_WORD_COUNT], bits_at_entry[CONTEXT_WORD_COUNT];
	bool has_kernel_stack;
	bool has_memory, has_latency, has_user_stack; /* at the hit itself */
	/* It may read the return address on the stack as part of something larger. */
	bool overlaps_return_address;
};

struct usage usage_of(const struct site *site);
/* One bit for each register that is read at all. */
register_set registers_used(const struct usage *usage);
/* Whether the load is of the return address on top of the stack, or of a part of it. */
bool is_in_return_address(const struct expr *load);
