/* Samples the cost of each event's probes, for the overhead guard. Pinned sets have no guard. */
#pragma once

#include "bpf/vm/run.h"

/* From Knuth's linear congruential generator. Sampling every Nth hit would alias with loops. */
#define DICE_MULTIPLIER 6364136223846793005ull
#define SAMPLE_GAP 100000ull /* nanoseconds */
#define RARITY_MAX 63

static __always_inline struct cost *cost_of(__u64 cookie)
{
	__u32 event = COOKIE_EVENT(cookie);

	return OUTLIVES_LOADER ? NULL : bpf_map_lookup_elem(&bprobe_costs, &event);
}

static __always_inline bool is_stopped(const struct run *run)
{
	const struct cost *cost = settings.can_stop ? cost_of(run->cookie) : NULL;

	return cost && cost->stop_reason;
}

/* The loader then removes the event's probes, which BPF cannot do. */
static __always_inline void ask_to_stop(__u64 cookie, enum stop_reason reason)
{
	struct cost *cost = cost_of(cookie);

	if (cost)
		cost->stop_reason = reason;
}

static __always_inline void begin_cost(const struct run *run)
{
	struct vm_state *vm = run->vm;
	__u64 dice = vm->dice = vm->dice * DICE_MULTIPLIER + 1;

	vm->sampled_at =
		dice >> (64 - COST_SAMPLE_BITS) || dice >> 48 & vm->rarity ? 0 : bpf_ktime_get_ns();
}

/* All CPUs add to one struct cost, so a busy one takes fewer samples, which weigh more. */
static __always_inline void pace_samples(struct vm_state *vm)
{
	__u64 gap = vm->sampled_at - vm->last_sampled_at;

	vm->last_sampled_at = vm->sampled_at;
	if (gap < SAMPLE_GAP)
		vm->rarity = (vm->rarity * 2 + 1) & RARITY_MAX;
	else if (gap > 4 * SAMPLE_GAP)
		vm->rarity = gap > 64 * SAMPLE_GAP ? 0 : vm->rarity / 2;
}

static __always_inline void end_cost(const struct run *run)
{
	__u64 began = *(volatile __u64 *)&run->vm->sampled_at;
	struct cost *cost = began ? cost_of(run->cookie) : NULL;
	__u64 took, weight;

	if (!cost)
		return;
	took = bpf_ktime_get_ns() - began;
	weight = run->vm->rarity + 1;
	__sync_fetch_and_add(&cost->nanoseconds,
			     weight * (took < COST_SAMPLE_MAX ? took : COST_SAMPLE_MAX));
	__sync_fetch_and_add(&cost->firings[at_most(settings.hook, HOOK_COUNT - 1)], weight);
	if (run->cookie & COOKIE_IS_STEPPED)
		__sync_fetch_and_add(&cost->stepped, weight);
	pace_samples(run->vm);
}
