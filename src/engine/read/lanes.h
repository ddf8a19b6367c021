/* Reads the words that each CPU has for the hot rows. bpf/action/lanes.h fills them. */
#pragma once

#include "engine/state.h"

/* A copy of the words that are in use. */
struct lane_dump {
	size_t cpu_count, word_count;
	const uint64_t *words; /* by CPU */
};

/* Aggregates need a second buffer if they are taken while hits go on. */
static inline size_t buffer_count(const struct engine *engine)
{
	return engine->options->has_intervals && !engine->mode.keeps_rows ? 2 : 1;
}

/* In a row's value. */
static inline size_t heat_offset(const struct aggregation *aggregation)
{
	return offsetof(struct row, accumulators) +
	       aggregation->accumulators.count * sizeof(struct accumulator_value);
}

FALLIBLE dump_lanes(struct engine *engine, struct arena *arena, unsigned buffer, bool and_clear,
		    struct lane_dump *dump);
/* A CPU's part of a lane. NULL if there is no such CPU or lane, or if that is newer than the copy.
 */
const void *lane_of_cpu(const struct lane_dump *dump, size_t cpu, uint32_t lane, size_t size);
