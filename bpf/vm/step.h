/* One instruction of a plan. Both drivers run this same code. */
#pragma once

#include "bpf/abi/alu.h"
#include "bpf/action/act.h"
#include "bpf/stack/unwind.h"
#include "bpf/vm/builtins.h"
#include "bpf/vm/intern.h"
#include "bpf/vm/lean.h"
#include "bpf/vm/match.h"
#include "bpf/vm/memory.h"
#include "bpf/vm/path.h"
#include "bpf/vm/saved.h"
#include "bpf/vm/stream.h"
#include "bpf/vm/waypoint.h"
#include "bpf/vm/wide_text.h"

static __always_inline void load(struct vm_state *vm, insn_ref insn, __u64 vreg)
{
	__u64 address = vm->vreg[vreg] + insn->operand;

	vm->vreg[vreg] = 0;
	if (!is_unknown(vm->state[vreg]) &&
	    read_word(&vm->vreg[vreg], at_most(insn->size, 8), address, insn->space))
		vm->state[vreg] = STATE_FAULT;
}

/* Global, so that its many branches are verified once. */
GLOBAL_FUNCTION __u64 calculate(__u32 alu, __u64 left, __u64 right)
{
	return alu_result(alu, left, right);
}

static __always_inline void compute(struct vm_state *vm, insn_ref insn, bool takes_next_vreg)
{
	__u64 vreg = vreg_of(insn, 0), left = vm->vreg[vreg];
	__u64 right = takes_next_vreg ? vm->vreg[vreg_of(insn, 1)] : insn->operand;
	__u8 left_state = vm->state[vreg];
	__u8 right_state = takes_next_vreg ? vm->state[vreg_of(insn, 1)] : STATE_OK;
	__u8 state = worse_state(left_state, right_state);
	enum alu alu = insn->alu;

	/* As in SQL, one known operand can decide && and ||. */
	if (alu == ALU_BOTH || alu == ALU_EITHER) {
		bool decisive = alu == ALU_EITHER;

		if ((!is_unknown(left_state) && !!left == decisive) ||
		    (!is_unknown(right_state) && !!right == decisive))
			set_vreg(vm, vreg, decisive, STATE_OK);
		else
			set_vreg(vm, vreg, !decisive, state);
		return;
	}
	if (alu_divides(alu) && !right && !is_unknown(state))
		state = STATE_UNAVAILABLE;
	set_vreg(vm, vreg,
		 IS_SPECIALISED ? alu_result(alu, left, right) : calculate(alu, left, right),
		 state);
}

static __always_inline void store_state(const struct run *run, insn_ref insn, __u8 state)
{
	*record_at(run, insn->state_offset) = state;
	note_unknown(run->vm, state);
}

static __always_inline void store(const struct run *run, insn_ref insn, __u64 vreg)
{
	__u8 state = run->vm->state[vreg];

	*(__u64 *)record_at(run, insn->offset) = is_unknown(state) ? 0 : run->vm->vreg[vreg];
	store_state(run, insn, state);
}

/* The loader splits a larger object into pieces; a fault in any of them spoils the whole. */
static __always_inline void store_memory(const struct run *run, insn_ref insn, __u64 vreg)
{
	struct vm_state *vm = run->vm;
	__u64 address = vm->vreg[vreg] + insn->operand;

	/* A failed read clears its buffer, which a key relies on. */
	if (is_unknown(vm->state[vreg]))
		address = 0;
	if (read_memory(record_at(run, insn->offset), at_most(insn->size, PIECE_SIZE), address,
			insn->space) &&
	    !is_unknown(vm->state[vreg]))
		vm->state[vreg] = STATE_FAULT;
	store_state(run, insn, vm->state[vreg]);
}

static __always_inline void store_comm(const struct run *run, insn_ref insn)
{
	__u64 *to = (__u64 *)record_at(run, insn->offset);

	to[0] = to[1] = 0;
	bpf_get_current_comm(to, COMM_SIZE);
	store_state(run, insn, STATE_OK);
}

static __always_inline bool stop_unless_true(struct vm_state *vm, __u64 vreg, enum outcome outcome)
{
	if (is_unknown(vm->state[vreg]))
		note_unknown(vm, vm->state[vreg]);
	else if (vm->vreg[vreg])
		return false;
	vm->outcome = outcome;
	return true;
}

static __always_inline void locate_in_module(struct vm_state *vm, __u64 vreg, __u64 key)
{
	const struct module_symbol *symbol = bpf_map_lookup_elem(&module_symbols, &key);
	__u64 address = symbol ? symbol->address : 0;

	set_vreg(vm, vreg, address, address ? STATE_OK : STATE_UNAVAILABLE);
}

static __always_inline void branch(struct vm_state *vm, insn_ref insn, __u64 vreg)
{
	if (is_unknown(vm->state[vreg]))
		vm->skipping = insn->skipped_if_unknown;
	else if (!vm->vreg[vreg])
		vm->skipping = insn->skipped;
}

static __always_inline void measure_text(struct vm_state *vm, __u64 vreg)
{
	__u64 span = vm->vreg[vreg];

	if (is_unknown(vm->state[vreg]))
		return;
	vm->used = (__u32)span;
	set_vreg(vm, vreg, span >> 32, vm->state[vreg] == STATE_CUT ? STATE_UNAVAILABLE : STATE_OK);
}

#define IS_OP(name) (HAS_OP(name) && code == (name))
#define IS_STREAM_OP                                                                               \
	(IS_OP(OP_BEGIN_STREAM) || IS_OP(OP_END_STREAM) || IS_OP(OP_OPEN_NODE) ||                  \
	 IS_OP(OP_CLOSE_NODE) || IS_OP(OP_CLOSE_SPAN) || IS_OP(OP_PUT_NUMBER))

static __always_inline bool uncommon_step(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	enum opcode code = insn->code;
	__u64 vreg = vreg_of(insn, 0);

	if (IS_OP(OP_ABSENT))
		set_vreg(vm, vreg, 0, STATE_ABSENT);
	else if (IS_OP(OP_PATH) || IS_OP(OP_DENTRY_PATH))
		append_path(run, insn);
	else if (IS_OP(OP_FRAME))
		pick_frame(run, insn, vreg);
	else if (IS_OP(OP_LENGTH))
		measure_text(vm, vreg);
	else if (IS_OP(OP_WIDE_TEXT))
		return append_wide_text(run, insn);
	else if (IS_STREAM_OP)
		return write_stream(run, insn);
	return false;
}

/* Returns whether the hit ends here, with its outcome in the VM state. */
static __always_inline bool step(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	enum opcode code = insn->code;
	__u64 vreg = vreg_of(insn, 0);

	if (HAS_OP(OP_BRANCH) && vm->skipping)
		vm->skipping--;
	else if (IS_OP(OP_LOCAL) || IS_OP(OP_SET_LOCAL))
		move_local(vm, insn, vreg);
	else if (IS_OP(OP_JUMP))
		jump(vm, insn, vreg);
	else if (IS_OP(OP_CONTEXT))
		set_vreg(vm, vreg, read_context(run, insn->operand), STATE_OK);
	else if (IS_OP(OP_STORE))
		store(run, insn, vreg);
	else if (IS_OP(OP_LOAD))
		load(vm, insn, vreg);
	else if (IS_OP(OP_BITS))
		vm->vreg[vreg] =
			extract_bits(vm->vreg[vreg], insn->first_bit, insn->bits, insn->is_signed);
	else if (IS_OP(OP_COMPUTE_CONSTANT) || IS_OP(OP_COMPUTE))
		compute(vm, insn, IS_OP(OP_COMPUTE));
	else if (IS_OP(OP_FILTER))
		return stop_unless_true(vm, vreg, OUTCOME_FILTERED);
	else if (IS_OP(OP_TEXT) || IS_OP(OP_BOUNDED_TEXT) || IS_OP(OP_BYTES))
		append_data(run, insn);
	else if (IS_OP(OP_CONSTANT))
		set_vreg(vm, vreg, insn->operand, STATE_OK);
	else if (IS_OP(OP_BUILTIN))
		read_builtin(run, insn, vreg);
	else if (IS_OP(OP_UNAVAILABLE))
		set_vreg(vm, vreg, 0, STATE_UNAVAILABLE);
	else if (IS_OP(OP_STORE_MEMORY))
		store_memory(run, insn, vreg);
	else if (IS_OP(OP_STORE_COMM))
		store_comm(run, insn);
	else if (IS_OP(OP_SCOPE))
		return stop_unless_true(vm, vreg, OUTCOME_OUT_OF_SCOPE);
	else if (IS_OP(OP_WAYPOINT))
		return pass_waypoint(run, insn);
	else if (IS_OP(OP_RECALL))
		return recall(run, insn);
	else if (IS_OP(OP_SAVED_VALUE) || IS_OP(OP_SAVED_SPAN) || IS_OP(OP_SAVED_ADDRESS) ||
		 IS_OP(OP_HAS_MARK))
		read_saved(run, insn);
	else if (IS_OP(OP_MODULE_SYMBOL))
		locate_in_module(vm, vreg, insn->operand);
	else if (IS_OP(OP_MATCH))
		match(run, insn);
	else if (IS_OP(OP_SAME_TEXT))
		compare_text(run, insn);
	else if (IS_OP(OP_TEXT_LIST))
		append_text_list(run, insn);
	else if (IS_OP(OP_KERNEL_STACK))
		append_kernel_stack(run, insn);
	else if (IS_OP(OP_USER_STACK))
		append_user_stack(run, insn);
	else if (IS_OP(OP_UNWIND))
		return append_unwound_stack(run, insn);
	else if (IS_OP(OP_STORE_INTERNED)) {
		store_state(run, insn, vm->state[vreg]);
		return store_interned(run, insn);
	} else if (IS_OP(OP_BEGIN_RECORD))
		begin_record(run, insn);
	else if (IS_OP(OP_ACT))
		do_action(run, insn);
	else if (IS_OP(OP_PEEK))
		return peek(run, insn);
	else if (IS_OP(OP_BRANCH))
		branch(vm, insn, vreg);
	else if (IS_OP(OP_SKIP))
		vm->skipping = insn->skipped;
	else
		return uncommon_step(run, insn);
	return false;
}
