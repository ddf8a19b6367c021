/* Judges a stack that BPF has walked by its frame pointers. */
#pragma once

#include "decode/value.h"

/* Whether it skips no caller, and reaches the start of the program's own code. */
bool is_whole_chain(struct decoder *decoder, const struct item *item,
		    const struct decoded_value *stack);
