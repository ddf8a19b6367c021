/* The code that the kernel maps into every process, as a file. */
#pragma once

#include "process/files.h"

#define VDSO_PATH "[vdso]"

/* A copy of bprobe's own, which is that of every 64-bit process; or NULL. */
struct binary *files_vdso(struct files *files);
bool is_vdso(const struct binary *binary);
