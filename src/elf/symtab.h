/* The symbol tables of an ELF file. */
#pragma once

#include "elf/binary.h"

/* Sorted. Read on first use. A stripped file gets those of its debug file, or its MiniDebugInfo. */
const symbol_vec *binary_symbols(struct binary *binary);
/* Its thread-local variables, unsorted. Each address is an offset in the file's TLS block. */
const symbol_vec *binary_thread_symbols(struct binary *binary);
/* What it offers to other files, and the names that it needs from them. No debug file is read. */
const symbol_vec *binary_exports(struct binary *binary);
string_vec binary_imports(struct binary *binary);
/* Whether its code uses its own definition of an export, whoever else has one. */
bool binary_binds_to_itself(struct binary *binary, const char *name);
bool binary_has_symbol(struct binary *binary, const char *name);
