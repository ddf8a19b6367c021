/* From a copy of a stack to its return addresses, by the .eh_frame of the files that were mapped.
 */
#pragma once

#include "decode/value.h"

/* By their DWARF numbers. */
enum {
	FRAME_POINTER = 6,
	STACK_POINTER = 7,
	CODE_POINTER = DWARF_REGISTER_COUNT - 1,
};

/* Turns the decoded value's text from the copy into the addresses. It is cut unless it reached the
 * start.
 */
void unwind_stack(struct decoder *decoder, const struct item *item, struct decoded_value *stack);
