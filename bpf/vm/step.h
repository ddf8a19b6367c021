/* One operation of a plan. Both drivers run this same code. */
#pragma once

#include "bpf/abi/alu.h"
#include "bpf/stack/copy.h"
#include "bpf/vm/builtins.h"
#include "bpf/vm/intern.h"
#include "bpf/vm/match.h"
#include "bpf/vm/memory.h"
#include "bpf/vm/saved.h"
#include "bpf/vm/waypoint.h"

static __always_inline void load(struct machine *machine, op_ref op, __u64 slot)
{
	__u64 address = machine->slot[slot] + op->operand;

	machine->slot[slot] = 0;
	if (!is_unknown(machine->state[slot]) &&
	    read_memory(&machine->slot[slot], at_most(op->size, 8), address, op->space))
		machine->state[slot] = STATE_FAULT;
}

/* Global, so that its many branches are verified once. */
GLOBAL_FUNCTION __u64 calculate(__u32 alu, __u64 left, __u64 right)
{
	return alu_result(alu, left, right);
}

static __always_inline void compute(struct machine *machine, op_ref op, __u64 right,
				    __u8 right_state)
{
	__u64 slot = slot_of(op, 0), left = machine->slot[slot];
	__u8 left_state = machine->state[slot];
	__u8 state = worse_state(left_state, right_state);
	enum alu alu = op->alu;

	/* As in SQL, one known operand can decide && and ||. */
	if (alu == ALU_BOTH || alu == ALU_EITHER) {
		bool decisive = alu == ALU_EITHER;

		if ((!is_unknown(left_state) && !!left == decisive) ||
		    (!is_unknown(right_state) && !!right == decisive))
			set_slot(machine, slot, decisive, STATE_OK);
		else
			set_slot(machine, slot, !decisive, state);
		return;
	}
	if (alu_divides(alu) && !right && !is_unknown(state))
		state = STATE_UNAVAILABLE;
	set_slot(machine, slot,
		 IS_FROZEN ? alu_result(alu, left, right) : calculate(alu, left, right), state);
}

static __always_inline void store_state(const struct run *run, op_ref op, __u8 state)
{
	*record_at(run, op->state_offset) = state;
	if (is_unknown(state))
		run->machine->unknown = true;
}

static __always_inline void store(const struct run *run, op_ref op, __u64 slot)
{
	__u8 state = run->machine->state[slot];

	*(__u64 *)record_at(run, op->offset) = is_unknown(state) ? 0 : run->machine->slot[slot];
	store_state(run, op, state);
}

/* The loader splits a larger object into pieces; a fault in any of them spoils the whole. */
static __always_inline void store_memory(const struct run *run, op_ref op, __u64 slot)
{
	struct machine *machine = run->machine;
	__u64 address = machine->slot[slot] + op->operand;

	/* A failed read clears its buffer, which a key relies on. */
	if (is_unknown(machine->state[slot]))
		address = 0;
	if (read_memory(record_at(run, op->offset), at_most(op->size, PIECE_SIZE), address,
			op->space) &&
	    !is_unknown(machine->state[slot]))
		machine->state[slot] = STATE_FAULT;
	store_state(run, op, machine->state[slot]);
}

static __always_inline void store_comm(const struct run *run, op_ref op)
{
	__u64 *to = (__u64 *)record_at(run, op->offset);

	to[0] = to[1] = 0;
	bpf_get_current_comm(to, COMM_SIZE);
	store_state(run, op, STATE_OK);
}

static __always_inline bool stop_unless_true(struct machine *machine, __u64 slot,
					     enum outcome outcome)
{
	if (is_unknown(machine->state[slot]))
		machine->unknown = true;
	else if (machine->slot[slot])
		return false;
	machine->outcome = outcome;
	return true;
}

static __always_inline void locate_in_module(struct machine *machine, __u64 slot, __u64 key)
{
	const struct module_symbol *symbol = bpf_map_lookup_elem(&module_symbols, &key);
	__u64 address = symbol ? symbol->address : 0;

	set_slot(machine, slot, address, address ? STATE_OK : STATE_UNAVAILABLE);
}

#define IS_OP(name) (IN_SET(BUILT(LEAN_OPCODES) & settings.opcodes, name) && code == (name))

/* Returns whether the hit ends here, with its outcome in the machine. */
static __always_inline bool step(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	enum opcode code = op->code;
	__u64 slot = slot_of(op, 0);

	if (IS_OP(OP_CONTEXT))
		set_slot(machine, slot, context_word(run->context, op->operand), STATE_OK);
	else if (IS_OP(OP_STORE))
		store(run, op, slot);
	else if (IS_OP(OP_LOAD))
		load(machine, op, slot);
	else if (IS_OP(OP_BITS))
		machine->slot[slot] =
			extract_bits(machine->slot[slot], op->first_bit, op->bits, op->is_signed);
	else if (IS_OP(OP_COMPUTE_CONSTANT))
		compute(machine, op, op->operand, STATE_OK);
	else if (IS_OP(OP_FILTER))
		return stop_unless_true(machine, slot, OUTCOME_FILTERED);
	else if (IS_OP(OP_TEXT) || IS_OP(OP_BOUNDED_TEXT) || IS_OP(OP_BYTES))
		append_data(run, op);
	else if (IS_OP(OP_CONSTANT))
		set_slot(machine, slot, op->operand, STATE_OK);
	else if (IS_OP(OP_BUILTIN))
		set_slot(machine, slot, builtin_value(run, op), STATE_OK);
	else if (IS_OP(OP_COMPUTE))
		compute(machine, op, machine->slot[slot_of(op, 1)], machine->state[slot_of(op, 1)]);
	else if (IS_OP(OP_UNAVAILABLE))
		set_slot(machine, slot, 0, STATE_UNAVAILABLE);
	else if (IS_OP(OP_STORE_MEMORY))
		store_memory(run, op, slot);
	else if (IS_OP(OP_STORE_COMM))
		store_comm(run, op);
	else if (IS_OP(OP_SCOPE))
		return stop_unless_true(machine, slot, OUTCOME_OUT_OF_SCOPE);
	else if (IS_OP(OP_WAYPOINT))
		return pass_waypoint(run, op);
	else if (IS_OP(OP_RECALL))
		return recall(run, op);
	else if (IS_OP(OP_SAVED_VALUE) || IS_OP(OP_SAVED_SPAN) || IS_OP(OP_SAVED_ADDRESS))
		read_saved(run, op);
	else if (IS_OP(OP_MODULE_SYMBOL))
		locate_in_module(machine, slot, op->operand);
	else if (IS_OP(OP_MATCH))
		match(run, op);
	else if (IS_OP(OP_SAME_TEXT))
		compare_text(run, op);
	else if (IS_OP(OP_TEXT_LIST))
		append_text_list(run, op);
	else if (IS_OP(OP_KERNEL_STACK))
		append_kernel_stack(run, op);
	else if (IS_OP(OP_USER_STACK))
		append_user_stack(run, op);
	else if (IS_OP(OP_STACK_COPY))
		append_stack_copy(run, op);
	else if (IS_OP(OP_STORE_INTERNED)) {
		store_state(run, op, machine->state[slot]);
		return store_interned(run, op);
	}
	return false;
}
