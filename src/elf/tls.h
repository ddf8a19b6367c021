/* The address of a thread-local variable, in the thread that is at a probe in the variable's file.
 */
#pragma once

#include "elf/got.h"

/* The symbol, if the file has exactly one variable of that name; else NULL. */
const struct symbol *binary_thread_symbol(struct binary *binary, const char *name);
/* From the thread pointer to the block of a program. False for a library. */
bool binary_block_offset(const struct binary *binary, int64_t *offset);
/* Of what is at that offset in the file's own block. */
const struct expr *binary_tls_address(struct binary *binary, uint64_t offset);
/* Of a variable that the dynamic linker binds, wherever it is defined; or NULL. */
const struct expr *binary_bound_tls_address(struct binary *binary, const char *name);
