/* What it takes to unwind the stacks in records, and to name their frames. */
#pragma once

#include "bpf/abi/unwind.h"
#include "compile/record.h"
#include "kernel/images.h"
#include "process/address_space.h"

struct symbolizer {
	struct kernel *kernel;
	struct images *images;
	struct address_spaces *spaces;
	struct engine *const *engine;	 /* which learns from the reader, once there is one */
	struct buffer addresses, frames; /* of the stack that was unwound, and named, last */
	size_t depth;			 /* how many of the innermost frames are shown; 0 for all */
	bool hides_suffixes;		 /* such as .lto_priv.0 */
	struct buffer text;
	struct table named_code, names, python_names, identities;
	uint32_t identity_count;
};

/* Frames as bpf/abi/unwind.h has them, innermost first. They need not be aligned. */
struct stack {
	const char *bytes;
	size_t depth;
};

static inline uint64_t stack_address(struct stack stack, size_t index)
{
	return record_word((const uint8_t *)stack.bytes + index * sizeof(uint64_t));
}

/* Where a user stack's frame is: a return address can lie past the end of the function that called.
 */
static inline uint64_t address_within(struct stack stack, size_t index)
{
	uint64_t frame = stack_address(stack, index);

	return frame & FRAME_IS_EXACT ? frame & ~FRAME_IS_EXACT : frame - (index > 0);
}
