/* Appends the registers and the top of the user stack, for the reader to unwind. */
#pragma once

#include "stack.h"

/* work[0] is the next address, work[1] its place in the record, and work[2] the last address. */
static long copy_page(__u32 index, const struct walk *walk)
{
	volatile __u64 *work = walk->run->machine->work;
	__u64 size = PAGE_SIZE - work[0] % PAGE_SIZE, left = work[2] - work[0];

	(void)index;
	size = at_most(size < left ? size : left, PAGE_SIZE);
	/* A page that is not there reads as zeros, and counts only if a later one is. */
	if (!bpf_probe_read_user(record_at(walk->run, work[1]), size, (void *)work[0]))
		work[3] = work[1] + size;
	work[0] += size;
	work[1] += size;
	return work[0] >= work[2];
}

/* work[0] is a pending uretprobe, work[1] and work[3] bound the copy, and work[2] is its address.
 */
static long restore_return_address(__u32 depth, const struct walk *walk)
{
	volatile __u64 *work = walk->run->machine->work;
	struct return_instance *pending = (void *)work[0];
	__u64 offset = BPF_CORE_READ(pending, stack) - work[2];
	__u64 *word = (__u64 *)record_at(walk->run, work[1] + offset);

	(void)depth;
	if (offset < work[3] - work[1] && *word == walk->trampoline)
		*word = BPF_CORE_READ(pending, orig_ret_vaddr);
	work[0] = (__u64)BPF_CORE_READ(pending, next);
	return !work[0];
}

/* The first thread's stack ends at the program's arguments, and any other at the thread's own data.
 */
static __always_inline __u64 bytes_in_use(struct task_struct *task, __u64 top, __u64 most)
{
	__u64 to_arguments = task->mm->start_stack + 8 - top, to_thread = task->thread.fsbase - top;

	return to_arguments < most ? to_arguments : to_thread < most ? to_thread : most;
}

static __noinline int append_stack_copy(const struct run *run, op_ref op)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct machine *machine = run->machine;
	struct walk walk = {.run = run, .trampoline = uretprobe_trampoline()};
	struct stack_copy *copy = (void *)record_at(run, machine->used);
	__u64 slot = slot_of(op, 0), limit = room_for(run, op->size);
	volatile __u64 *work = machine->work;

	machine->state[slot] = STATE_OK;
	/* A kernel thread has no user stack. */
	if (!task->mm || limit < sizeof(*copy)) {
		close_span(machine, slot, 0, task->mm != NULL);
		return 0;
	}
	*(__u64 *)copy = op->operand;
	bpf_probe_read_kernel(copy->registers, sizeof(copy->registers),
			      (void *)bpf_task_pt_regs(task));
	work[0] = copy->registers[REGISTER_SP];
	work[1] = work[3] = machine->used + sizeof(*copy);
	work[2] = work[0] + bytes_in_use(task, work[0], limit - sizeof(*copy));
	bpf_loop(limit / PAGE_SIZE + 2, copy_page, &walk, 0);
	work[0] = (__u64)BPF_CORE_READ(task, utask, return_instances);
	work[1] = machine->used + sizeof(*copy);
	work[2] = copy->registers[REGISTER_SP];
	if (work[0])
		bpf_loop(URETPROBE_DEPTH, restore_return_address, &walk, 0);
	close_span(machine, slot, limit, work[3] - machine->used);
	return 0;
}
