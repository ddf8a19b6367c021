/* Which functions of a Go program are Go's own, and which convention they have. */
#pragma once

#include "elf/binary.h"

/* Whether the code at the address is Go's, and not C that is linked in. */
bool is_go_code(struct binary *binary, uint64_t address);
/* Whether the function that starts there takes its arguments, and its goroutine, in registers. */
bool has_go_registers(struct binary *binary, uint64_t address);
