/* Appends the registers and the top of the user stack, for the reader to unwind. */
#pragma once

#include "arch_threads.h"
#include "bpf/stack/walk.h"
#include "bpf/stack/window.h"

#define STACK_COPY_SIZE_MIN (2 * (8 + sizeof(struct stack_copy)))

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

/* With a link register, only the CFI knows where a function saved it, so each word is looked at. */
static long restore_if_replaced(__u32 index, const struct walk *walk)
{
	volatile struct restore_state *restore = &walk->run->vm->loop.restore;
	__u64 *word = (__u64 *)record_at(walk->run, restore->copy_start + index * 8ull);

	if (without_signature(*word) == walk->trampoline)
		*word = original_return_address(restore->stack_pointer + index * 8ull + 8, *word);
	return 0;
}

/* The first thread's stack ends at the program's arguments, any other's at its thread pointer. */
static __always_inline __u64 bytes_in_use(struct task_struct *task, __u64 top, __u64 most)
{
	__u64 to_arguments = task->mm->start_stack + 8 - top,
	      to_thread = saved_thread_pointer(task) - top;

	return to_arguments < most ? to_arguments : to_thread < most ? to_thread : most;
}

/* Takes the unwinder's registers and Python frames. Returns the size of what it has appended. */
static __always_inline __u64 copy_stack(const struct run *run, insn_ref insn, __u64 room)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwinder *unwinder = unwinder_of(run);
	struct vm_state *vm = run->vm;
	struct walk walk = {.run = run, .trampoline = uretprobe_trampoline()};
	struct stack_copy *copy = (void *)record_at(run, vm->used + 8);
	volatile struct stack_copy_state *pages = &vm->loop.copy;
	volatile struct restore_state *restore = &vm->loop.restore;
	__u64 start = vm->used + 8 + sizeof(*copy), top = unwinder->registers[REGISTER_SP];
	__u64 python_size =
		at_most(at_most(unwinder->python.length * 8ull, room / 16 * 8), PAGE_SIZE);

	*(__u64 *)record_at(run, vm->used) = STACK_IS_COPY;
	copy->head.moved = insn->copy_head.moved;
	copy->head.top = insn->copy_head.top;
	copy->python_length = python_size / 8;
	copy->is_python_cut = unwinder->python.is_cut || python_size / 8 < unwinder->python.length;
	__builtin_memcpy(copy->registers, unwinder->registers, sizeof(copy->registers));
	if (HAS_LINK_REGISTER)
		bpf_probe_read_user(&copy->word_below, 8, (void *)top - 8);
	bpf_probe_read_kernel(record_at(run, start), python_size, unwinder->python.runs);
	start += python_size;
	pages->from = top;
	pages->to = pages->copied_end = start;
	pages->end = top + bytes_in_use(task, top, vm->used + room - start);
	bpf_loop(room / PAGE_SIZE + 2, copy_page, &walk, 0);
	restore->copied_end = pages->copied_end;
	restore->pending = (__u64)BPF_CORE_READ(task, utask, return_instances);
	restore->copy_start = start;
	restore->stack_pointer = top;
	if (restore->pending && HAS_LINK_REGISTER) {
		if (without_signature(copy->registers[REGISTER_LINK]) == walk.trampoline)
			copy->registers[REGISTER_LINK] =
				original_return_address(top, walk.trampoline);
		bpf_loop((restore->copied_end - start) / 8, restore_if_replaced, &walk, 0);
	} else if (restore->pending) {
		bpf_loop(URETPROBE_DEPTH, restore_return_address, &walk, 0);
	}
	return restore->copied_end - vm->used;
}
