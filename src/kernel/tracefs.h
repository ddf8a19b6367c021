/* Access to tracefs, mounted or not. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

bool tracefs_is_mounted(void);
/* Gives a descriptor of its root. */
FALLIBLE tracefs_open(int *directory);
/* Whether a task can be preempted inside the kernel; true where that cannot be told. */
bool kernel_is_preemptible(void);
/* The functions that the kernel keeps kprobes out of, as lines that end in "\tNAME"; or NULL. */
const char *read_kprobe_blacklist(struct arena *arena);
