/* Appends the registers and the top of the user stack, for the reader to unwind. */
#pragma once

#include "bpf/stack/walk.h"

static long copy_page(__u32 index, const struct walk *walk)
{
	volatile struct stack_copy_state *pages = &walk->run->vm->loop.copy;
	__u64 size = PAGE_SIZE - pages->from % PAGE_SIZE, left = pages->end - pages->from;

	(void)index;
	size = at_most(size < left ? size : left, PAGE_SIZE);
	/* An absent page reads as zeros, and is kept only if a later page is present. */
	if (!bpf_probe_read_user(record_at(walk->run, pages->to), size, (void *)pages->from))
		pages->copied_end = pages->to + size;
	pages->from += size;
	pages->to += size;
	return pages->from >= pages->end;
}

static long restore_return_address(__u32 depth, const struct walk *walk)
{
	volatile struct restore_state *restore = &walk->run->vm->loop.restore;
	struct return_instance *pending = (void *)restore->pending;
	__u64 offset = BPF_CORE_READ(pending, stack) - restore->stack_pointer;
	__u64 *word = (__u64 *)record_at(walk->run, restore->copy_start + offset);

	(void)depth;
	if (offset < restore->copied_end - restore->copy_start && *word == walk->trampoline)
		*word = BPF_CORE_READ(pending, orig_ret_vaddr);
	restore->pending = (__u64)BPF_CORE_READ(pending, next);
	return !restore->pending;
}

/* The first thread's stack ends at the program's arguments, any other's at its thread pointer. */
static __always_inline __u64 bytes_in_use(struct task_struct *task, __u64 top, __u64 most)
{
	__u64 to_arguments = task->mm->start_stack + 8 - top,
	      to_thread = thread_pointer(task) - top;

	return to_arguments < most ? to_arguments : to_thread < most ? to_thread : most;
}

static __noinline int append_stack_copy(const struct run *run, insn_ref insn)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vm_state *vm = run->vm;
	struct walk walk = {.run = run, .trampoline = uretprobe_trampoline()};
	struct stack_copy *copy = (void *)record_at(run, vm->used);
	__u64 vreg = vreg_of(insn, 0), limit = room_for(run, insn->size);
	volatile struct stack_copy_state *pages = &vm->loop.copy;
	volatile struct restore_state *restore = &vm->loop.restore;

	vm->state[vreg] = STATE_OK;
	/* A kernel thread has no user stack. */
	if (!task->mm || limit < sizeof(*copy)) {
		close_span(vm, vreg, 0, task->mm != NULL);
		return 0;
	}
	copy->head.moved = insn->copy_head.moved;
	copy->head.top = insn->copy_head.top;
	bpf_probe_read_kernel(copy->registers, sizeof(copy->registers),
			      (void *)bpf_task_pt_regs(task));
	pages->from = copy->registers[REGISTER_SP];
	pages->to = pages->copied_end = vm->used + sizeof(*copy);
	pages->end = pages->from + bytes_in_use(task, pages->from, limit - sizeof(*copy));
	bpf_loop(limit / PAGE_SIZE + 2, copy_page, &walk, 0);
	restore->copied_end = pages->copied_end;
	restore->pending = (__u64)BPF_CORE_READ(task, utask, return_instances);
	restore->copy_start = vm->used + sizeof(*copy);
	restore->stack_pointer = copy->registers[REGISTER_SP];
	if (restore->pending)
		bpf_loop(URETPROBE_DEPTH, restore_return_address, &walk, 0);
	close_span(vm, vreg, limit, restore->copied_end - vm->used);
	return 0;
}
