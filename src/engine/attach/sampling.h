/* Perf events that run a program when they overflow: timers, counters and watchpoints. */
#pragma once

#include "engine/state.h"

/* In the traced threads, or with no scope on every CPU. */
FALLIBLE link_in_scope(struct engine *engine, const struct sampler *sampler);
/* In all threads of one process, and those that they start. */
FALLIBLE link_in_process(struct engine *engine, const struct sampler *sampler, pid_t pid);
/* Whether the kernel would take the event, tried on bprobe itself. */
FALLIBLE try_sampler(const struct engine *engine, const struct sampler *sampler);
void follow_cpus(struct engine *engine);
void restart_sample_counts(struct engine *engine);
/* Says so if the threads' events counted much more than their samples stand for. */
void report_unsampled(struct engine *engine);
