/* What became of each event's hits: BPF's counters from all CPUs, and the kernel's misses. */
#pragma once

#include "engine/state.h"

/* How many counters lie between one CPU's and the next's; 0 in a per-CPU map. */
size_t counter_stride(const struct engine *engine);
size_t engine_site_count(const struct engine *engine);
/* One for each event. */
FALLIBLE engine_read_counts(struct engine *engine, struct event_counts *counts);
