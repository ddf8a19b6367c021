/* Judges a stack that BPF has walked by its frame pointers. */
#pragma once

#include "stack/symbolizer.h"

/* Whether it skips no caller, and reaches the start of the program's own code. */
bool is_whole_chain(struct symbolizer *symbolizer, const struct item *item, struct stack stack);
/*
 * Whether the stack reaches the start of a goroutine or of a thread of Go's, which no CFI marks. A
 * thread inherits the frame pointer of the one that made it, so the frames past its start are
 * dropped.
 */
bool end_at_go_start(struct symbolizer *symbolizer, const struct item *item, struct stack *stack);
