/* From a copy of a stack to its return addresses, by the .eh_frame of the files that were mapped.
 */
#pragma once

#include "stack/symbolizer.h"

/* Takes a struct stack_copy with its bytes. It sets `is_cut` unless it reaches the stack's start.
 */
struct stack unwind_stack(struct symbolizer *symbolizer, const struct item *item, const char *bytes,
			  size_t size, bool *is_cut);
