/* Reads what OP_UNWIND gives. A copy of a stack is unwound here, by the mapped files' .eh_frame. */
#pragma once

#include "stack/symbolizer.h"

struct stack_bytes {
	const char *bytes;
	size_t size;
};

/* Turns a copy into the form of a stack that BPF has unwound. Valid until the next call. */
struct stack_bytes unwound_form(struct symbolizer *symbolizer, const struct item *item,
				struct stack_bytes given);
/* Takes either form. Sets `is_cut` unless the frames reach the stack's start. */
struct stack read_unwound(struct symbolizer *symbolizer, const struct item *item,
			  struct stack_bytes given, bool *is_cut);
