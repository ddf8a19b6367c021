/* Judges a stack that BPF has walked by its frame pointers. */
#pragma once

#include "stack/symbolizer.h"

/* Whether it skips no caller, and reaches the start of the program's own code. */
bool is_whole_chain(struct symbolizer *symbolizer, const struct item *item, struct stack stack);
/* No CFI marks the outermost frame of a goroutine. */
bool ends_in_go_start(struct symbolizer *symbolizer, const struct item *item, struct stack stack);
