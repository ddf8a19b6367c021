/* Perf events that carry one probe each. They stay disabled: a BPF program runs regardless. */
#pragma once

#include "resolve/model.h"
#include <linux/perf_event.h>

int open_perf_event(struct perf_event_attr *attributes, pid_t pid, int cpu);
/* Negative if the kernel has no such PMU. */
long pmu_type(const char *name);
bool try_pmu_refusal(const char *name);
/* These return a descriptor, or -1 with errno set. */
int open_kprobe(const struct site *site, bool is_return);
int open_uprobe(int file, uint64_t offset, uint64_t semaphore, bool is_return, pid_t pid);
/* For one thread, or with 0 for all. */
int open_trace_event(long id, pid_t thread, bool is_inherited);
/*
 * Consumes `event`, which may be -1 with errno set. The link keeps the event alive, so a site needs
 * only one descriptor.
 */
int link_perf_event(int event, int program, uint64_t cookie);
