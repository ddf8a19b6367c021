/* What the dynamic linkers of glibc and musl load for a program, and their search order. */
#pragma once

#include "process/files.h"

/* The program, what is preloaded, and all that these need, in the order of symbol lookup. */
binary_vec files_loaded_by(struct files *files, struct binary *program);
/* Adds all that the listed files need. The first stands for the program. */
void add_needed_files(struct files *files, binary_vec *list);
/* The same order for a running process. It leaves out what came through dlopen. */
binary_vec lookup_order_of(struct files *files, pid_t pid);
/* musl is one file: its dynamic linker is also libc, libm, libpthread and the rest. */
bool is_part_of_musl(const char *name, const struct binary *binary);
