/* The names that a JIT writes to /tmp/perf-PID.map, and when each was written. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/table.h"
#include "base/vec.h"

struct perf_maps {
	struct arena arena;
	struct table by_pid;
	VEC(struct perf_map *) watched;
	uint64_t start_time;
	bool has_open_files; /* that can still grow */
};

struct jit_symbol {
	const char *name;
	uint64_t start, size;
};

/* For a process that has generated code. Only while it lives can its container's file be found. */
void perf_maps_watch(struct perf_maps *maps, pid_t pid);
/* Notes how far each file has grown by now. */
void perf_maps_look(struct perf_maps *maps);
/*
 * What was at the address from one time until another; or NULL. If that could be either of two
 * functions, the symbol has no name.
 */
const struct jit_symbol *perf_maps_find(struct perf_maps *maps, pid_t pid, uint64_t from,
					uint64_t until, uint64_t address);
