/* The files that the traced processes have mapped, or that a command is going to. */
#pragma once

#include "process/files.h"

/* What the traced processes map, or the command is going to. */
const binary_vec *files_mapped(struct files *files);
/*
 * The files that may share a process with this one: files_mapped, or else what its users map now.
 */
const binary_vec *files_beside(struct files *files, struct binary *binary);
