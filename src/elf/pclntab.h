/* Go programs. Their runtime needs a table of its functions, so even a stripped one has that. */
#pragma once

#include "elf/binary.h"

bool binary_is_go(const struct binary *binary);
/* Whether the code at the address is Go's, and not C that is linked in. */
bool is_go_code(struct binary *binary, uint64_t address);
/* Whether the function that starts there takes its arguments, and its goroutine, in registers. */
bool has_go_registers(struct binary *binary, uint64_t address);
/* The stack that callers set aside for the function's arguments and results; or UINT64_MAX. */
uint64_t go_argument_size(struct binary *binary, uint64_t address);
/* Adds the table's functions to the file's symbols. */
void add_go_functions(struct binary *binary);
