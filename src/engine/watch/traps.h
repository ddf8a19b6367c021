/* What it costs to get to a BPF program and back, which that program cannot time. */
#pragma once

#include "bpf/abi/config.h"

/* In nanoseconds, for one firing. */
struct trap_costs {
	double by_hook[HOOK_COUNT];
	double step; /* more, where the kernel single-steps the instruction */
};

/* Takes only microseconds. The costs of uprobes are just upper bounds. */
struct trap_costs guess_trap_costs(void);
/* Times uprobes on bprobe's own code, and can take a few tenths of a second. */
void measure_uprobe_costs(struct trap_costs *costs);
