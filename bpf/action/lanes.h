/*
 * A row starts out shared by all CPUs, so that memory follows the keys. When it turns hot it gets a
 * lane, and from then on each CPU adds to words of its own. The reader adds up both.
 *
 * A lane is never taken back while its buffer is in use. Its words are zero from before the switch
 * to that buffer, so its number is all that a CPU has to see, in any order.
 */
#pragma once

#include "bpf/vm/slots.h"

/* Racing CPUs can lose a count of hits, which only makes the lap longer. */
static __always_inline bool ends_hot_lap(struct heat *heat)
{
	__u16 began;

	if (++heat->hits % LAP_HITS)
		return false;
	began = heat->lap_time;
	heat->lap_time = bpf_ktime_get_ns() >> TICK_SHIFT;
	return (__u16)(heat->lap_time - began) <= HOT_LAP_TICKS;
}

/*
 * Of several CPUs that race for a lane, one wins, and the words of the others stay unused. Global,
 * so that its branches are verified once.
 */
GLOBAL_FUNCTION int warm_up(struct heat *heat, __u64 *given, __u64 size)
{
	__u64 lane;

	if (!heat || !given || !ends_hot_lap(heat) || *given >= LANE_START_MAX)
		return goes_on();
	lane = __sync_fetch_and_add(given, size / 8) + 1;
	if (lane <= LANE_START_MAX)
		__sync_val_compare_and_swap(&heat->lane, 0, lane);
	return goes_on();
}

static __always_inline struct lanes *own_lanes(const struct run *run, __u64 table)
{
	return array_entry(&bprobe_lanes, BUFFER_OF(table) * settings.cpu_count + run->cpu);
}

/* Where this hit adds what belongs in the `size` bytes at `shared`, which their heat follows. */
static __always_inline void *words_to_add_to(const struct run *run, __u64 table, void *shared,
					     __u64 size)
{
	struct heat *heat = shared + size;
	struct lanes *lanes;
	__u64 lane;

	if (!settings.has_lanes)
		return shared;
	lane = *(volatile __u32 *)&heat->lane;
	if (!lane) {
		warm_up(heat, &run->control->lane_words[BUFFER_OF(table)], size);
		return shared;
	}
	lanes = own_lanes(run, table);
	return lanes ? &lanes->words[at_most(lane, LANE_START_MAX)] : shared;
}
