/*
 * Adds the vregs to the row whose key is the record. Even in a CPU's own lane each addition is
 * atomic, so that a hit that is preempted or interrupted loses nothing.
 */
#pragma once

#include "bpf/abi/buckets.h"
#include "bpf/action/emit.h"
#include "bpf/action/lanes.h"
#include "bpf/action/shortcuts.h"
#include "bpf/vm/cost.h"
#include "bpf/vm/intern.h"

#define BUFFER_SHARE(buffer) (1ull << 32 * (buffer))
#define CONTENTION_TRIES (1 << 20)

/*
 * The reader switches buffers and waits until no CPU counts a user of the old one. A hit claims
 * both buffers before it reads which is current, so it cannot miss a switch. That takes a barrier
 * between the claim and the read, as the reader has between its switch and its count. The second
 * barrier keeps the reads of a pinned set's plans behind the read of their generation.
 */
static __always_inline __u64 claim_buffer(const struct control *control, __u64 *users)
{
	add_in_order(users, BUFFER_SHARE(0) + BUFFER_SHARE(1));
	if (*(const volatile __u32 *)&control->buffer) {
		add_in_order(users, -BUFFER_SHARE(0));
		return OPAQUE(__u64, 1);
	}
	add_in_order(users, -BUFFER_SHARE(1));
	return OPAQUE(__u64, 0);
}

/* The barrier makes the hit's updates visible to a reader that counts no user. */
static __always_inline void release_buffer(__u64 *users, __u64 buffer)
{
	add_in_order(users, -BUFFER_SHARE(buffer));
}

/* Room in the record for a new entry's value. A key that can spill keeps its text. */
static __always_inline void *spare_room(const struct run *run)
{
	return record_at(run, !IS_LEAN && settings.spilling_slots ? run->vm->used
								  : run->plan->fixed_size);
}

static __always_inline struct row *find_row(const struct run *run, __u64 table)
{
	void *rows = IN_TABLE(rows, table);
	struct row *row = bpf_map_lookup_elem(rows, run->vm + 1);
	struct row *fresh;

	if (row)
		return row;
	fresh = spare_room(run);
	__builtin_memset(fresh, 0, sizeof(*fresh));
	fresh->id = new_id(run);
	fresh->first_time = bpf_ktime_get_ns();
	return insert_once(rows, run->vm + 1, fresh);
}

static __always_inline const volatile struct accumulator *accumulator_of(const struct run *run,
									 __u64 table, __u32 index)
{
	return &run->plan->accumulators[settings.first_accumulator[SLOT_OF(table)] + index];
}

static __always_inline struct bucket_group *find_group(const struct run *run, __u64 table,
						       __u64 row, __u32 index, __u32 bucket)
{
	void *buckets = IN_TABLE(bprobe_bucket, table);
	struct bucket_key key = {
		.row = row, .accumulator = index, .group = bucket / BUCKET_GROUP_SIZE};
	struct bucket_group *group = bpf_map_lookup_elem(buckets, &key);

	if (group)
		return group;
	group = spare_room(run);
	__builtin_memset(group, 0, sizeof(*group));
	return insert_once(buckets, &key, group);
}

static __always_inline __u32 bucket_for(const struct run *run, __u64 table, __u32 index)
{
	return bucket_of(accumulator_of(run, table, index), run->vm->vreg[index]);
}

static __always_inline bool add_to_bucket(const struct run *run, __u64 table, __u64 row,
					  __u32 index)
{
	__u32 bucket = bucket_for(run, table, index);
	struct bucket_group *group = find_group(run, table, row, index, bucket);
	__u64 *counts;

	if (!group)
		return false;
	counts = words_to_add_to(run, table, group->counts, sizeof(group->counts));
	__sync_fetch_and_add(&counts[bucket % BUCKET_GROUP_SIZE], 1);
	return true;
}

struct raise_loop {
	__u64 *extreme;
	__u64 value;
};

static long try_to_raise(__u32 attempt, const struct raise_loop *loop)
{
	__u64 seen = *(volatile __u64 *)loop->extreme;

	(void)attempt;
	return seen >= loop->value ||
	       __sync_val_compare_and_swap(loop->extreme, seen, loop->value) == seen;
}

static __always_inline void add_wide(struct accumulator_value *sum, __u64 value, bool is_signed)
{
	__u64 bias = is_signed && settings.has_signed_low ? SIGN_BIT : 0;
	__u64 before = __sync_fetch_and_add(&sum->low, value) ^ bias;
	__u64 carry = (before + value < before) - (is_signed && (__s64)value < 0);

	if (carry)
		__sync_fetch_and_add(&sum->high, carry);
}

#define IS_ACCUMULATOR(name)                                                                       \
	(IN_SET(BUILT(LEAN_ACCUMULATORS) & settings.accumulators, name) &&                         \
	 accumulator->kind == (name))
#define IS_BUCKETED()                                                                              \
	(!IS_LEAN && settings.bucket_slots >> SLOT_OF(table) & 1 && has_buckets(accumulator->kind))

static __always_inline void add_to_accumulator(const struct run *run, __u64 table,
					       struct accumulator_value *total, __u32 index)
{
	const volatile struct accumulator *accumulator = accumulator_of(run, table, index);
	__u64 value = run->vm->vreg[index];

	if (IS_ACCUMULATOR(ACCUMULATOR_MIN) || IS_ACCUMULATOR(ACCUMULATOR_MAX)) {
		struct raise_loop loop = {.extreme = &total->low,
					  .value = ordered(value, accumulator->is_signed)};

		if (accumulator->kind == ACCUMULATOR_MIN)
			loop.value = ~loop.value;
		if (loop.value > total->low)
			bpf_loop(CONTENTION_TRIES, try_to_raise, &loop, 0);
	} else if (IS_ACCUMULATOR(ACCUMULATOR_SUM) || IS_ACCUMULATOR(ACCUMULATOR_POWERS) ||
		   IS_ACCUMULATOR(ACCUMULATOR_LINEAR)) {
		add_wide(total, value, accumulator->is_signed);
	}
	__sync_fetch_and_add(&total->count, 1);
}

static __always_inline bool has_value(const struct run *run, __u64 table, __u32 index)
{
	if (accumulator_of(run, table, index)->kind == ACCUMULATOR_COUNT ||
	    !is_unknown(run->vm->state[index]))
		return true;
	note_unknown(run->vm, run->vm->state[index]);
	return false;
}

/*
 * A hit counts in all of its accumulators or in none. The loader puts those with buckets first, and
 * all buckets after the very first are made before anything is added.
 */
static __always_inline bool add_to_buckets(const struct run *run, __u64 table, __u64 row)
{
	__u32 count = settings.accumulator_count[SLOT_OF(table)];

	for (__u32 index = 1; index < count; index++) {
		const volatile struct accumulator *accumulator = accumulator_of(run, table, index);

		if (IS_BUCKETED() && has_value(run, table, index) &&
		    !find_group(run, table, row, index, bucket_for(run, table, index)))
			return false;
	}
	for (__u32 index = 0; index < count; index++) {
		const volatile struct accumulator *accumulator = accumulator_of(run, table, index);

		if (IS_BUCKETED() && has_value(run, table, index) &&
		    !add_to_bucket(run, table, row, index))
			return false;
	}
	return true;
}

static LEAN_INLINE enum outcome aggregate(const struct run *run, __u64 table)
{
	__u32 count = settings.accumulator_count[SLOT_OF(table)];
	struct accumulator_value *totals;

	((struct key_header *)(run->vm + 1))->event = COOKIE_EVENT(run->cookie);
	totals = HAS_SHORTCUTS ? take_shortcut(run, table) : NULL;
	if (!totals) {
		struct row *row = find_row(run, table);

		if (!row || !add_to_buckets(run, table, row->id))
			return OUTCOME_LOST_TABLE;
		totals = words_to_add_to(run, table, row->accumulators, count * sizeof(*totals));
		if (HAS_SHORTCUTS)
			note_shortcut(run, table, (void *)&row->accumulators[count]);
	}
	for (__u32 index = 0; index < count; index++)
		if (has_value(run, table, index))
			add_to_accumulator(run, table, &totals[index], index);
	return OUTCOME_PASSED;
}

static __noinline enum outcome spill(const struct run *run, __u32 tag)
{
	struct vm_state *vm = run->vm;
	struct cost *cost = cost_of(run->cookie);

	vm->spill.header.time = bpf_ktime_get_ns();
	vm->spill.header.site = COOKIE_SITE(run->cookie) | tag;
	__builtin_memcpy(vm->spill.values, vm->vreg, sizeof(vm->spill.values));
	__builtin_memcpy(vm->spill.states, vm->state, sizeof(vm->spill.states));
	if (send(vm, &vm->spill, sizeof(vm->spill) + at_most(vm->used, settings.record_room)) !=
	    OUTCOME_PASSED)
		return OUTCOME_LOST_RING;
	if (cost)
		__sync_fetch_and_add(&cost->spilled, 1);
	return OUTCOME_PASSED;
}

/* The reader waits for the users of a buffer, so a hit claims one only after its slow reads. */
static __always_inline enum outcome intern_and_aggregate(const struct run *run, __u64 slot,
							 __u32 tag)
{
	__u64 *users = NULL, buffer = 0;
	bool can_spill = !IS_LEAN && settings.spilling_slots >> slot & 1;
	enum outcome outcome;

	if (settings.double_buffer) {
		users = bpf_map_lookup_elem(&bprobe_updating, &(__u32){0});
		if (!users)
			return OUTCOME_LOST_TABLE;
		buffer = claim_buffer(run->control, users);
	}
	outcome = (can_spill && run->vm->must_spill) || intern_deferred(run, TABLE(slot, buffer))
			  ? OUTCOME_LOST_TABLE
			  : aggregate(run, TABLE(slot, buffer));
	if (users)
		release_buffer(users, buffer);
	return can_spill && outcome != OUTCOME_PASSED ? spill(run, tag) : outcome;
}
