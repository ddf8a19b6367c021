/*
 * The instructions of a walk: locals, jumps, and the nodes of a stream. However a walk ends, for
 * want of room or of steps, its plan still runs to the end and closes every node.
 */
#pragma once

#include "bpf/vm/memory.h"

#define STEP_MAX (in_user_space() ? UPROBE_STEP_MAX : ATOMIC_STEP_MAX)

static __always_inline __u64 local_of(insn_ref insn)
{
	return insn->operand & (LOCAL_COUNT - 1);
}

static __always_inline void move_local(struct vm_state *vm, insn_ref insn, __u64 vreg)
{
	__u64 local = local_of(insn);

	if (insn->code == OP_LOCAL) {
		set_vreg(vm, vreg, vm->walk.local[local], vm->walk.state[local]);
		return;
	}
	vm->walk.local[local] = vm->vreg[vreg];
	vm->walk.state[local] = vm->state[vreg];
}

static __always_inline void jump(struct vm_state *vm, insn_ref insn, __u64 vreg)
{
	if (insn->is_conditional && !is_unknown(vm->state[vreg]) && vm->vreg[vreg])
		return;
	if (insn->distance >= 0 || !(vm->walk.must_finish | vm->walk.is_full))
		vm->walk.next_insn += insn->distance;
}

/* A node that has no room starts at the stream's end, and is never written. */
static __always_inline __u64 open_node(struct vm_state *vm)
{
	__u64 start = vm->used;

	if (start < vm->walk.stream_end)
		vm->used += sizeof(struct node_header);
	return start;
}

/* Its bytes can have gone past the stream's end. The padding is cleared, for the sake of keys. */
static __always_inline void close_node(const struct run *run, __u64 start, struct node_header node)
{
	struct vm_state *vm = run->vm;
	__u64 first = start + sizeof(node), end = vm->walk.stream_end;

	note_unknown(vm, node.state);
	if (is_unknown(node.state))
		node.size = node.tag = 0;
	if (first + node.size > end) {
		vm->walk.is_full = true;
		node.size = end - first;
	}
	vm->used = end;
	if (start >= end)
		return;
	node.state = worse_state(node.state, vm->walk.is_full ? STATE_CUT : STATE_OK);
	*(struct node_header *)record_at(run, start) = node;
	*(__u64 *)record_at(run, first + node.size) = 0;
	vm->used = (first + node.size + 7) & ~7;
}

static __noinline bool write_stream(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	__u64 vreg = vreg_of(insn, 0), start = vm->walk.local[local_of(insn)];
	struct node_header node = {.size = vm->vreg[vreg] >> 32, .state = vm->state[vreg]};

	if (insn->code == OP_BEGIN_STREAM) {
		vm->walk.stream_start = vm->used;
		vm->walk.stream_end = vm->used + (room_for(run, insn->size) & ~7);
		vm->walk.is_full = false;
		return goes_on();
	}
	if (insn->code == OP_END_STREAM) {
		set_vreg(vm, vreg,
			 make_span(vm->walk.stream_start, vm->used - vm->walk.stream_start),
			 STATE_OK);
		vm->walk.is_full = false;
		return goes_on();
	}
	if (insn->code == OP_OPEN_NODE) {
		vm->walk.local[local_of(insn)] = open_node(vm);
		return goes_on();
	}
	if (insn->code == OP_PUT_NUMBER) {
		start = open_node(vm);
		*(__u64 *)record_at(run, vm->used) = vm->vreg[vreg];
		node.size = sizeof(__u64);
	} else if (insn->code == OP_CLOSE_NODE) {
		node.size = start < vm->walk.stream_end ? vm->used - start - sizeof(node) : 0;
		node.tag = vm->vreg[vreg];
	}
	close_node(run, start, node);
	return goes_on();
}
