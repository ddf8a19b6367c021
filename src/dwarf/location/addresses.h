/* Where a file's data is at run time, as an expression that a probe can compute. */
#pragma once

#include "elf/binary.h"

/* For the kernel and its modules; false where that is not known. */
bool binary_running_address(const struct binary *binary, uint64_t address, uint64_t *running);
bool binary_linked_address(const struct binary *binary, uint64_t running, uint64_t *address);
const struct expr *binary_address_expr(struct binary *binary, uint64_t address);
/* The address of the global variable that the file's own code uses under this name; or NULL. */
const struct expr *binary_global_address(struct binary *binary, const char *name);
