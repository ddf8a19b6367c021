/* Go programs. Their runtime needs a table of its functions, so even a stripped one has that. */
#pragma once

#include "elf/binary.h"

bool binary_is_go(const struct binary *binary);
/* The stack that callers set aside for the function's arguments and results; or UINT64_MAX. */
uint64_t go_argument_size(struct binary *binary, uint64_t address);
/* Adds the table's functions to the file's symbols. */
void add_go_functions(struct binary *binary);
/* Whether it has a table of functions in a layout that bprobe reads. */
bool has_pclntab(struct binary *binary);
/* Visits the code of functions near `within` that runs with no frame of its own on the stack. */
void visit_frameless_go(struct binary *binary, struct extent within,
			void (*visit)(void *context, struct extent code), void *context);
