/* Appends a stack to the record: code addresses, innermost first. */
#pragma once

#include "bpf/vm/context.h"
#include "bpf/vm/memory.h"

static __noinline int append_kernel_stack(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	__u64 vreg = vreg_of(insn, 0);
	__u64 limit = at_most(room_for(run, insn->depth * 8), STACK_DEPTH_MAX * 8);
	/* The kernel's walk skips a caller that is still in the link register. */
	__u64 added = HAS_LINK_REGISTER && !is_tracepoint_hook(settings.hook) && insn->caller_offset
			      ? 8
			      : 0;
	__u64 *frames = (__u64 *)record_at(run, vm->used);
	long size = bpf_get_stack(run->context, record_at(run, vm->used + added), limit, 0);

	if (added && size > 0) {
		frames[0] = frames[1];
		frames[1] = kernel_link_register(run->context);
		size += added;
	}
	vm->state[vreg] = size < 0 ? STATE_FAULT : STATE_OK;
	/* A stack that fills its room may be deeper, so mark it as cut. */
	if (size >= 0)
		close_span(vm, vreg, limit, size + ((__u64)size == limit + added));
	return 0;
}

struct walk {
	const struct run *run;
	__u64 trampoline;
};

static __always_inline void append_frame(const struct walk *walk, __u64 where, __u64 address)
{
	struct vm_state *vm = walk->run->vm;

	address = without_signature(address);
	if (address == walk->trampoline)
		address = original_return_address(where, address);
	*(__u64 *)record_at(walk->run, vm->used + vm->loop.walk.length) = address;
	vm->loop.walk.length += 8;
}

static long follow_frame_pointer(__u32 depth, const struct walk *walk)
{
	struct frame_walk_state *state = &walk->run->vm->loop.walk;
	struct frame_record *frame = &state->frame;
	__u64 pointer = state->frame_pointer;

	(void)depth;
	if (!pointer || pointer & 7 || read_memory(frame, sizeof(*frame), pointer, SPACE_USER) ||
	    !frame->return_address)
		return 1;
	append_frame(walk, pointer + 16 - RETURN_ADDRESS_SIZE, frame->return_address);
	state->frame_pointer = frame->previous;
	return frame->previous <= pointer;
}

/* `place` is what binary_return_place() gave. */
static __always_inline void append_direct_caller(const struct walk *walk, __u64 top, __u64 place)
{
	struct frame_walk_state *state = &walk->run->vm->loop.walk;
	__u64 slot = top + place - (HAS_LINK_REGISTER ? 8 : 0);

	if (HAS_LINK_REGISTER && place <= RETURN_IS_LINKED) {
		append_frame(walk, top, user_register(walk->run, REGISTER_LINK));
		return;
	}
	/* The CFI need not say that the frame pointer has been set, and then the walk finds it. */
	if (HAS_LINK_REGISTER && state->frame_pointer == slot - 8)
		return;
	if (!read_word(&state->frame.return_address, 8, slot, SPACE_USER))
		append_frame(walk, top + place, state->frame.return_address);
}

/*
 * Walks the frame pointers itself: the kernel's walker skips the caller at a function's entry, and
 * shows uretprobe trampolines.
 */
static __noinline int append_user_stack(const struct run *run, insn_ref insn)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vm_state *vm = run->vm;
	struct walk walk = {.run = run, .trampoline = uretprobe_trampoline()};
	__u64 vreg = vreg_of(insn, 0), limit = room_for(run, insn->depth * 8);
	struct frame_walk_state *state = &vm->loop.walk;

	vm->state[vreg] = STATE_OK;
	state->length = 0;
	/* A kernel thread has no user stack. */
	if (task->mm && user_register(run, REGISTER_IP)) {
		__u64 top = user_register(run, REGISTER_SP) + insn->moved_stack;

		if (settings.hook != HOOK_EXIT)
			append_frame(&walk, top - 8,
				     user_register(run, REGISTER_IP) - insn->moved_bytes);
		if (!is_native_mode(user_register(run, REGISTER_OF_MODE))) {
			close_span(vm, vreg, at_most(state->length, limit), limit + 1);
			return 0;
		}
		state->frame_pointer = user_register(run, REGISTER_FRAME_POINTER);
		if (insn->caller_offset)
			append_direct_caller(&walk, top, insn->caller_offset - 1);
		bpf_loop(limit / 8, follow_frame_pointer, &walk, 0);
	}
	close_span(vm, vreg, limit, state->length);
	return 0;
}

/* Picks one frame of a stack that has been appended, and gives its room back. */
static __always_inline void pick_frame(const struct run *run, insn_ref insn, __u64 vreg)
{
	struct vm_state *vm = run->vm;
	__u64 span = vm->vreg[vreg], offset = insn->operand * 8;

	if (is_unknown(vm->state[vreg]))
		return;
	vm->used = (__u32)span;
	set_vreg(vm, vreg, *(__u64 *)record_at(run, (__u32)span + offset),
		 offset < span >> 32 ? STATE_OK : STATE_UNAVAILABLE);
}
