/* Appends a stack to the record: code addresses, innermost first. */
#pragma once

#include "context.h"
#include "memory.h"

static __noinline int append_kernel_stack(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	__u64 slot = slot_of(op, 0);
	__u64 limit = at_most(room_for(run, op->size * 8), STACK_DEPTH_MAX * 8);
	long size = bpf_get_stack(run->context, record_at(run, machine->used), limit, 0);

	machine->state[slot] = size < 0 ? STATE_FAULT : STATE_OK;
	/* A stack that fills its room may go on. */
	if (size >= 0)
		close_span(machine, slot, limit, size + ((__u64)size == limit));
	return 0;
}

struct frame {
	__u64 previous;
	__u64 return_address;
};

struct walk {
	const struct run *run;
	__u64 trampoline;
};

/* work[0] is the frame pointer, work[1] the bytes appended so far. */
static __always_inline void append_frame(const struct walk *walk, __u64 where, __u64 address)
{
	struct machine *machine = walk->run->machine;

	if (address == walk->trampoline)
		address = original_return_address(where, address);
	*(__u64 *)record_at(walk->run, machine->used + machine->work[1]) = address;
	machine->work[1] += 8;
}

static long follow_frame_pointer(__u32 depth, const struct walk *walk)
{
	__u64 *work = walk->run->machine->work;
	struct frame *frame = (void *)&work[2];
	__u64 pointer = work[0];

	(void)depth;
	if (!pointer || pointer & 7 || read_memory(frame, sizeof(*frame), pointer, SPACE_USER) ||
	    !frame->return_address)
		return 1;
	append_frame(walk, pointer + 8, frame->return_address);
	work[0] = frame->previous;
	return frame->previous <= pointer;
}

static __always_inline __u64 user_register(const struct run *run, enum reg reg)
{
	__u64 value;

	if (in_user_space())
		return context_word(run->context, reg);
	bpf_probe_read_kernel(&value, 8,
			      (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + reg);
	return value;
}

/* Walked here: the kernel's walker skips the caller at an entry, and shows trampolines. */
static __noinline int append_user_stack(const struct run *run, op_ref op)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct machine *machine = run->machine;
	struct walk walk = {.run = run, .trampoline = uretprobe_trampoline()};
	__u64 slot = slot_of(op, 0), limit = room_for(run, op->size * 8);
	__u64 *work = machine->work;

	machine->state[slot] = STATE_OK;
	work[1] = 0;
	/* A kernel thread has no user stack. */
	if (task->mm && user_register(run, REGISTER_IP)) {
		__u64 top = user_register(run, REGISTER_SP) + op->state_offset;

		if (settings.hook != HOOK_EXIT)
			append_frame(&walk, top - 8, user_register(run, REGISTER_IP) - op->offset);
		top += op->operand - 1;
		if (op->operand && !read_memory(&work[2], 8, top, SPACE_USER))
			append_frame(&walk, top, work[2]);
		work[0] = user_register(run, REGISTER_BP);
		bpf_loop(limit / 8, follow_frame_pointer, &walk, 0);
	}
	close_span(machine, slot, limit, work[1]);
	return 0;
}
