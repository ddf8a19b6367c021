/* The executable and the mapped files of one process. */
#pragma once

#include "process/files.h"

/* The executables of the traced processes, and first of the command. */
const binary_vec *files_programs(struct files *files);
struct binary *files_program_of(struct files *files, pid_t pid);
binary_vec files_of_process(struct files *files, pid_t pid);
/* What runs is a script's interpreter, or the program that env finds for it. */
struct binary *program_of(struct files *files, struct binary *command);
/* Only if the process maps `wanted`, unless that is NULL. */
void add_process(struct files *files, binary_vec *list, pid_t pid, const struct binary *wanted);
