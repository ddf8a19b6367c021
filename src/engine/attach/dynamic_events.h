/*
 * Probes that only tracefs can make: kprobes with a maxactive or that wait for a module, and
 * uprobes that children inherit.
 *
 * A dynamic event has no arguments and is never enabled, so it does nothing without a perf event. A
 * kprobe's name follows from what it probes, so runs share it. The kernel refuses to delete one
 * that a run holds, and whoever comes last, or next after a kill, removes it.
 */
#pragma once

#include "engine/state.h"

int open_dynamic_uprobe(struct engine *engine, const struct probe *probe, bool is_return,
			pid_t thread, struct attachment *attachment);
int open_dynamic_kprobe(struct engine *engine, const struct site *site, bool is_return,
			struct attachment *attachment);
uint64_t dynamic_event_misses(struct engine *engine, const char *dynamic_event);
void sweep_dynamic_events(struct engine *engine);
