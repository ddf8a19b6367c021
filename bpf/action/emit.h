/* Completes a record and sends it through the ring. */
#pragma once

#include "bpf/vm/context.h"
#include "bpf/vm/saved.h"

static __always_inline void fill_task(const struct run *run, struct record_header *header)
{
	struct task_struct *task;

	if (!HAS_BTF) {
		__u64 ids = IS_LEAN ? run->vm->ids : bpf_get_current_pid_tgid();

		header->pid = ids >> 32;
		header->tid = ids;
		bpf_get_current_comm(header->comm, COMM_SIZE);
		return;
	}
	task = bpf_get_current_task_btf();
	header->pid = pid_of(task);
	header->tid = tid_of(task);
	__builtin_memcpy(header->comm, task->comm, COMM_SIZE);
}

static __always_inline void write_header(const struct run *run, struct record_header *header)
{
	header->time = run->vm->time;
	/* A probe on an exit is not at the function's start, so use the saved entry's address. */
	header->address =
		in_user_space() && settings.saved_maps & BIT(SAVED_AT_ENTRY)
			? ((struct record_header *)saved_record(run, SAVED_AT_ENTRY))->address
			: site_address(run);
	header->caller = caller_address(run);
	header->site = COOKIE_SITE(run->cookie);
	header->cpu = run->cpu;
	fill_task(run, header);
	if (!IS_LEAN && settings.checks_misses && settings.actions & BIT(ACTION_SAVE_ENTRY))
		note_misses(run, header);
}

static __always_inline void fill_header(const struct run *run)
{
	write_header(run, (void *)(run->vm + 1));
}

/*
 * A wake-up costs more than the rest of a hit, so the reader is woken only while the ring is an
 * eighth full. Its timer picks up a trickle. Even a look at the ring costs, so each CPU takes one
 * only after it has sent its share of a 32nd.
 */
static __always_inline __u64 wakeup_for(struct vm_state *vm, __u64 size)
{
	vm->unannounced += size * settings.cpu_count;
	if (vm->unannounced < settings.ring_size / 32)
		return BPF_RB_NO_WAKEUP;
	vm->unannounced = 0;
	return bpf_ringbuf_query(&bprobe_ring, BPF_RB_AVAIL_DATA) + size >= settings.ring_size / 8
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}

static __always_inline enum outcome send(struct vm_state *vm, void *record, __u64 size)
{
	return bpf_ringbuf_output(&bprobe_ring, record, size, wakeup_for(vm, size))
		       ? OUTCOME_LOST_RING
		       : OUTCOME_PASSED;
}

static __always_inline enum outcome emit(const struct run *run)
{
	return send(run->vm, run->vm + 1, at_most(run->vm->used, settings.record_room));
}

#define SHORT_RECORD_WORDS 16

static __always_inline bool has_short_records(const struct run *run)
{
	return IS_LEAN && run->plan->capacity == run->plan->fixed_size &&
	       run->plan->fixed_size <= SHORT_RECORD_WORDS * 8;
}

/*
 * The ring's lines are in no cache of this CPU, and arrive while the header is filled in. The
 * fields are read before: a hit that waited for a page would hold up all records behind its own.
 */
static __always_inline enum outcome emit_short(const struct run *run)
{
	__u64 size = run->plan->fixed_size, wakeup = wakeup_for(run->vm, size);
	__u64 *record = bpf_ringbuf_reserve(&bprobe_ring, size, 0);

	if (!record)
		return OUTCOME_LOST_RING;
#pragma unroll
	for (__u32 word = sizeof(struct record_header) / 8; word < SHORT_RECORD_WORDS; word++)
		if (word * 8 < size)
			record[word] = ((__u64 *)(run->vm + 1))[word];
	write_header(run, (void *)record);
	bpf_ringbuf_submit(record, wakeup);
	return OUTCOME_PASSED;
}
