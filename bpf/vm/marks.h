/*
 * Finds, takes and pushes marks while other CPUs do the same, without a lock. The key is in the
 * first vregs. A hash map gives a freed element to the next key at once, so nothing that was read
 * through a pointer counts until the key is seen to lead there still.
 *
 * The marks that are pushed under one key form a Treiber stack. Their records are kept under unique
 * node numbers, each followed by the word that was on top before it. `tops` has the top word of
 * each key.
 *
 * The pop that empties a stack deletes its key. A deletion cannot be made conditional, so a push
 * has to wait for it, and gives up if that pop's CPU stands still. The first keys therefore keep an
 * empty word instead, which their lowest record has below it. They never wait, and need no
 * insertion.
 */
#pragma once

#include "bpf/vm/slots.h"

/* Give up on a mark that is replaced this often during one hit. */
#define TAKE_ATTEMPTS 8
#define NESTED_ATTEMPTS 4096

/*
 * The low bits of a top word count the pushes above its node that found no room. As many pops find
 * nothing, or each would be paired with an outer push.
 */
#define TOP_LOST_BITS 24
#define TOP_LOST_MASK ((1ull << TOP_LOST_BITS) - 1)
#define TOP_IS_EMPTY (1ull << 63)
#define TOP_DELETED (~0ull)

#define EEXIST 17

struct mark_access {
	const struct run *run;
	void *marks, *tops;
	__u64 nested_size; /* 0 unless the mark is pushed */
	void *copy;
	__u64 copy_size;
	__u64 takes;
};

/* A key with a part that could not be read names no mark. */
static __always_inline bool has_known_key(struct vm_state *vm, __u32 count)
{
	__u64 states = *(__u64 *)vm->state << ((64 - 8 * count) & 63);

	/* Of the unknown states, only "unavailable" and "fault" have this bit. */
	if (states & 0x0202020202020202ull)
		vm->unknown = true;
	return !(states & 0xfefefefefefefefeull);
}

/* It proves something of the loads around it only if none of them passes the lookup's own. */
static __always_inline bool still_leads_to(struct vm_state *vm, void *map, const void *element)
{
	bool does;

	order_loads(&vm->dice);
	does = bpf_map_lookup_elem(map, vm->vreg) == element;
	order_loads(&vm->dice);
	return does;
}

/*
 * The time tells one use of an element from the next. So the copy is this key's, and whole, if the
 * key leads to the element before and after it, and the time is the same throughout. Swapping the
 * time decides between two hits that go for the same mark.
 */
static __always_inline enum outcome find_plain_mark(const struct mark_access *access)
{
	const void *key = access->run->vm->vreg;

#pragma nounroll
	for (int attempt = 0; attempt < TAKE_ATTEMPTS; attempt++) {
		struct record_header *record = bpf_map_lookup_elem(access->marks, key);
		__u64 time;

		if (!record)
			return OUTCOME_FILTERED;
		time = *(volatile __u64 *)&record->time;
		if (!still_leads_to(access->run->vm, access->marks, record))
			continue;
		if (time == TIME_TAKEN)
			return OUTCOME_FILTERED;
		bpf_probe_read_kernel(access->copy, access->copy_size, record);
		if (access->takes) {
			if (__sync_val_compare_and_swap(&record->time, time, TIME_TAKEN) != time)
				continue;
			time = TIME_TAKEN;
		}
		if (!still_leads_to(access->run->vm, access->marks, record) ||
		    *(volatile __u64 *)&record->time != time)
			continue;
		if (access->takes)
			bpf_map_delete_elem(access->marks, key);
		return OUTCOME_PASSED;
	}
	return OUTCOME_MISSED;
}

static __always_inline long end_attempts(const struct mark_access *access, enum outcome outcome)
{
	access->run->vm->loop.nesting.outcome = outcome;
	return 1;
}

/* A node never comes back once it is popped, so a top word that is unchanged proves the copy whole.
 */
static long try_to_pop(__u32 attempt, const struct mark_access *access)
{
	struct vm_state *vm = access->run->vm;
	__u64 *top = bpf_map_lookup_elem(access->tops, vm->vreg), seen, below;
	struct record_header *record;

	(void)attempt;
	if (!top)
		return end_attempts(access, OUTCOME_FILTERED);
	seen = *(volatile __u64 *)top;
	if (!still_leads_to(vm, access->tops, top))
		return 0;
	if (seen & TOP_IS_EMPTY)
		return end_attempts(access, OUTCOME_FILTERED);
	if (seen & TOP_LOST_MASK)
		return (!access->takes ||
			__sync_val_compare_and_swap(top, seen, seen - 1) == seen) &&
		       end_attempts(access, OUTCOME_FILTERED);
	vm->loop.nesting.node = seen;
	record = bpf_map_lookup_elem(access->marks, &vm->loop.nesting.node);
	if (!record)
		return 0;
	bpf_probe_read_kernel(access->copy, access->copy_size, record);
	below = *(volatile __u64 *)((void *)record + access->nested_size);
	/* The copy has to be done before the top word is looked at again. */
	order_loads(&vm->dice);
	if (!access->takes)
		return *(volatile __u64 *)top == seen && end_attempts(access, OUTCOME_PASSED);
	if (__sync_val_compare_and_swap(top, seen, below ?: TOP_DELETED) != seen)
		return 0;
	/* A deletion fails if it interrupts another in the same bucket. */
	record->time = TIME_TAKEN;
	bpf_map_delete_elem(access->marks, &vm->loop.nesting.node);
	if (!below && bpf_map_delete_elem(access->tops, vm->vreg))
		*(volatile __u64 *)top = seen | TOP_IS_EMPTY;
	return end_attempts(access, OUTCOME_PASSED);
}

/* Copies the newest mark of the key. OUTCOME_FILTERED says that there is none. */
static __always_inline enum outcome find_mark(const struct mark_access *access)
{
	struct nesting_state *nesting = &access->run->vm->loop.nesting;

	if (!access->nested_size)
		return find_plain_mark(access);
	nesting->outcome = OUTCOME_MISSED;
	bpf_loop(NESTED_ATTEMPTS, try_to_pop, (void *)access, 0);
	return *(volatile __u64 *)&nesting->outcome;
}

static __always_inline bool may_keep_top(struct control *control)
{
	return control->kept_tops < settings.kept_top_max &&
	       __sync_fetch_and_add(&control->kept_tops, 1) < settings.kept_top_max;
}

static long try_to_push(__u32 attempt, const struct mark_access *access)
{
	struct vm_state *vm = access->run->vm;
	const __u64 *node = &vm->loop.nesting.node;
	__u64 *top = bpf_map_lookup_elem(access->tops, vm->vreg);
	void *record = bpf_map_lookup_elem(access->marks, node);
	__u64 seen = top ? *(volatile __u64 *)top : 0;
	long error;

	(void)attempt;
	if (top && (seen == TOP_DELETED || !still_leads_to(vm, access->tops, top)))
		return 0;
	if (!record)
		return !top || (seen & TOP_LOST_MASK) == TOP_LOST_MASK ||
		       __sync_val_compare_and_swap(top, seen, seen + 1) == seen;
	/* The node makes the empty word unique, as each top word has to be. */
	if (!top && may_keep_top(access->run->control))
		seen = *node | TOP_IS_EMPTY;
	*(volatile __u64 *)(record + access->nested_size) = seen;
	if (top)
		return __sync_val_compare_and_swap(top, seen, *node) == seen &&
		       end_attempts(access, OUTCOME_PASSED);
	error = bpf_map_update_elem(access->tops, vm->vreg, node, BPF_NOEXIST);
	return error ? (int)error != -EEXIST : end_attempts(access, OUTCOME_PASSED);
}

static __always_inline enum outcome push_mark(const struct mark_access *access)
{
	const struct run *run = access->run;
	struct nesting_state *nesting = &run->vm->loop.nesting;

	nesting->node = new_id(run) << TOP_LOST_BITS & ~TOP_IS_EMPTY;
	nesting->outcome = OUTCOME_LOST_TABLE;
	bpf_map_update_elem(access->marks, &nesting->node, run->vm + 1, BPF_NOEXIST);
	bpf_loop(NESTED_ATTEMPTS, try_to_push, (void *)access, 0);
	if (*(volatile __u64 *)&nesting->outcome == OUTCOME_PASSED)
		return OUTCOME_PASSED;
	bpf_map_delete_elem(access->marks, &nesting->node);
	return OUTCOME_LOST_TABLE;
}
