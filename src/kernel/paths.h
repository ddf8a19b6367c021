/* The offsets that the BPF side needs for a file's path. */
#pragma once

#include "bpf/abi/path.h"
#include "kernel/kernel.h"

/* `is_known` is 0 if the kernel's BTF lacks one. */
const struct path_offsets *kernel_path_offsets(struct kernel *kernel);
/* Where a member of a struct of the kernel is; `members` can be "a.b". False if there is none. */
bool kernel_member(struct kernel *kernel, const char *type, const char *members,
		   struct member *found);
