/* Unwinds a copy of a stack into return addresses, by the mapped files' .eh_frame. */
#pragma once

#include "stack/symbolizer.h"

/* Takes a struct stack_copy with its bytes. Sets `is_cut` unless it reaches the stack's start. */
struct stack unwind_stack(struct symbolizer *symbolizer, const struct item *item, const char *bytes,
			  size_t size, bool *is_cut);
