/* Follows mmap, fork and exec through perf's side band: for naming user addresses, and for -f. */
#pragma once

#include "engine/state.h"

/* `type` is PERF_RECORD_FORK, PERF_RECORD_EXIT or PERF_RECORD_LOST; the last has no threads. */
typedef void task_listener(struct engine *engine, uint32_t type, pid_t parent_thread, pid_t thread);

FALLIBLE watch_mappings(struct engine *engine);
/* Tells the listener at once of each task that these threads and their descendants start. */
FALLIBLE watch_fork_records(struct engine *engine, const pid_vec *threads, task_listener *listener);
void read_mappings(struct engine *engine);
