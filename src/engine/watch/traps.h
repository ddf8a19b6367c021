/* What it costs to get to a BPF program and back, which that program cannot time. */
#pragma once

#include "bpf/abi/config.h"
#include "resolve/model.h"

/* In nanoseconds, for one firing. */
struct trap_costs {
	double by_hook[HOOK_COUNT];
	double step; /* more, where the kernel single-steps the instruction */
};

/* Takes only microseconds. The costs of uprobes and exceptions are just upper bounds. */
struct trap_costs guess_trap_costs(const struct model *model);
/* Times uprobes on bprobe's own code, and can take a few tenths of a second. */
void measure_uprobe_costs(struct trap_costs *costs);
/* Times a watchpoint on bprobe's own memory. */
void measure_exception_costs(struct trap_costs *costs, const struct model *model);
