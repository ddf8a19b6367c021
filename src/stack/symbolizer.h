/* What it takes to unwind the stacks in records, and to name their frames. */
#pragma once

#include "compile/record.h"
#include "kernel/images.h"
#include "process/address_space.h"

struct symbolizer {
	struct kernel *kernel;
	struct images *images;
	struct address_spaces *spaces;
	struct buffer addresses, frames; /* of the stack that was unwound, and named, last */
	size_t depth;			 /* how many of the innermost frames are shown; 0 for all */
	struct table named_code, names;
};

/* Code addresses, innermost first. They need not be aligned. */
struct stack {
	const char *bytes;
	size_t depth;
};

static inline uint64_t stack_address(struct stack stack, size_t index)
{
	return record_word((const uint8_t *)stack.bytes + index * sizeof(uint64_t));
}
