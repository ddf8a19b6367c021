/*
 * Follows a call from its entry to its end, with plain uprobes.
 *
 * A call is known by its process, its frame and its return address, since a fibre can go on in
 * another thread. A tail call keeps all three, so several calls can share them, and end together:
 * a chain. An exception or a longjmp ends a chain unseen, and a later call can get the same key. So
 * a chain goes on only where there is evidence for that:
 * - a jump leaves a token, which the place that it leads to must find. Without one, that place was
 *   called afresh, and the chain is a dead one;
 * - or the call instruction itself is probed, and starts each chain anew. Whatever code then runs,
 *   the chain ends where the caller resumes.
 */
#pragma once

#include "bpf/vm/context.h"
#include "bpf/vm/scope.h"

/* A key has a number above an address. Where addresses have more bits, their lowest is always 0. */
#define NUMBER_SHIFT 47
#define ADDRESS_SHIFT (USER_ADDRESS_BITS - NUMBER_SHIFT)
#define CHAIN_LENGTH_MAX ((1 << (64 - NUMBER_SHIFT)) - 1)
#define PID_BITS 22
#define GOROUTINE_TOKEN 1

/* A chain is stored in `entries`, under the key of call 0, and is swept as entries are. */
struct chain {
	__u64 token;
	__u64 length;
	__u32 is_looping; /* the token is from a loop, and not from a tail call */
	__u32 is_awaited; /* the caller's side is probed */
	__u32 site, cpu, pid;
};

_Static_assert(__builtin_offsetof(struct chain, site) ==
			       __builtin_offsetof(struct record_header, site) &&
		       __builtin_offsetof(struct chain, pid) ==
			       __builtin_offsetof(struct record_header, pid),
	       "what the sweep reads");

static __always_inline enum outcome entry_without_room(const struct run *run)
{
	return run->control->armed && !run->plan->is_off ? OUTCOME_MISSED : OUTCOME_OUT_OF_SCOPE;
}

/* A goroutine's stack moves, so its frames are keyed by their distance from the stack's end. */
static __noinline int set_call_key(const struct run *run, insn_ref insn)
{
	__u64 *key = run->vm->vreg, top = CONTEXT_WORD(run->context, REGISTER_SP);
	struct task_struct *task = bpf_get_current_task_btf();

	run->vm->return_distance = insn->return_distance;
	key[0] = task->group_leader->start_time << PID_BITS ^ task->tgid;
	if (insn->waypoint == WAYPOINT_CALL || insn->waypoint == WAYPOINT_RESUME ||
	    insn->waypoint == WAYPOINT_BYPASS) {
		key[1] = CONTEXT_WORD(run->context, REGISTER_IP) + insn->return_distance;
		key[2] = top - RETURN_ADDRESS_SIZE;
	} else if (insn->waypoint_flags & WAYPOINT_IN_GOROUTINE) {
		key[2] = CONTEXT_WORD(run->context, REGISTER_GOROUTINE);
		bpf_copy_from_user(&key[1], sizeof(top), (void *)key[2] + GOROUTINE_STACK_TOP);
		key[1] -= top + insn->return_distance;
	} else {
		key[2] = top + insn->return_distance;
		key[1] = return_address_at(run->context, key[2]);
	}
	key[1] = key[1] >> ADDRESS_SHIFT ^ (__u64)COOKIE_SITE(run->cookie) << NUMBER_SHIFT;
	key[2] >>= ADDRESS_SHIFT;
	return 0;
}

/* Go can grow its stack between a jump and the probe, which changes the registers. */
static __always_inline __u64 token_for(const struct run *run, insn_ref insn)
{
	return insn->waypoint_flags & WAYPOINT_IN_GOROUTINE ? GOROUTINE_TOKEN
							    : register_hash(run->context) | 1;
}

static __always_inline void leave_token(const struct run *run, insn_ref insn, struct chain *chain)
{
	chain->token = token_for(run, insn);
	if (!(insn->waypoint_flags & (WAYPOINT_IN_GOROUTINE | WAYPOINT_THROUGH_GOT)))
		chain->token = with_flags(run->context, chain->token);
	chain->is_looping = insn->waypoint == WAYPOINT_LOOP;
}

static __always_inline bool take_token(const struct run *run, insn_ref insn, struct chain *chain)
{
	__u64 found = chain->token, wanted = token_for(run, insn);

	chain->token = 0;
	return found == wanted || found == with_flags(run->context, wanted);
}

/* The map's values are whole records, so the chain is built in the record's scratch space. */
static __noinline bool start_chain(const struct run *run, bool is_awaited)
{
	struct chain *chain = (void *)(run->vm + 1);

	*chain = (struct chain){.length = !is_awaited,
				.is_awaited = is_awaited,
				.site = COOKIE_SITE(run->cookie),
				.pid = current_pid()};
	if (!bpf_map_update_elem(&entries, run->vm->vreg, chain, BPF_ANY))
		return true;
	bpf_map_delete_elem(&entries, run->vm->vreg);
	return false;
}

static __always_inline enum outcome choose_call(const struct run *run, __u64 number)
{
	run->vm->vreg[2] ^= number << NUMBER_SHIFT;
	return OUTCOME_PASSED;
}

static __always_inline enum outcome begin_call(const struct run *run, insn_ref insn,
					       struct chain *chain)
{
	bool has_jumped = chain && take_token(run, insn, chain);

	if (!chain || (!has_jumped && !chain->is_awaited))
		return start_chain(run, false) ? choose_call(run, 1) : entry_without_room(run);
	if (has_jumped && chain->is_looping)
		return OUTCOME_OUT_OF_SCOPE;
	if (chain->length == CHAIN_LENGTH_MAX)
		return entry_without_room(run);
	return choose_call(run, ++chain->length);
}

/* Ends one call of the chain, the innermost first. */
static __always_inline enum outcome end_call(const struct run *run, struct chain *chain)
{
	__u64 number = chain->length;

	run->vm->repeats = number > 1;
	if (number > 1)
		chain->length--;
	else
		bpf_map_delete_elem(&entries, run->vm->vreg);
	return choose_call(run, number);
}

/* After a return, its address is still just below the stack pointer, or in the link register. */
static __always_inline bool has_returned(const struct run *run)
{
	__u64 address = return_address_at(run->context, run->vm->vreg[2] << ADDRESS_SHIFT);

	return address == CONTEXT_WORD(run->context, REGISTER_IP) ||
	       address == uretprobe_trampoline();
}

static __always_inline enum outcome pass_exit(const struct run *run, insn_ref insn,
					      struct chain *chain)
{
	const struct vm_state *vm = run->vm;

	if (insn->waypoint == WAYPOINT_RETURN)
		return chain ? end_call(run, chain) : OUTCOME_PASSED;
	if (!chain)
		return OUTCOME_OUT_OF_SCOPE;
	if (insn->waypoint == WAYPOINT_RESUME)
		return has_returned(run) ? end_call(run, chain) : OUTCOME_OUT_OF_SCOPE;
	if (vm->vreg[STAYS_VREG] && !is_unknown(vm->state[STAYS_VREG]))
		leave_token(run, insn, chain);
	else if (!chain->is_awaited)
		return end_call(run, chain);
	return OUTCOME_OUT_OF_SCOPE;
}

static __always_inline enum outcome pass_on_the_way(const struct run *run, insn_ref insn,
						    struct chain *chain)
{
	if (insn->waypoint == WAYPOINT_ENTRY)
		return begin_call(run, insn, chain);
	if (insn->waypoint == WAYPOINT_CALL)
		start_chain(run, true);
	else if (chain && (insn->waypoint == WAYPOINT_JUMP || insn->waypoint == WAYPOINT_LOOP))
		leave_token(run, insn, chain);
	else if (chain && (insn->waypoint == WAYPOINT_BYPASS ||
			   (!take_token(run, insn, chain) && !chain->is_awaited)))
		bpf_map_delete_elem(&entries, run->vm->vreg);
	return OUTCOME_OUT_OF_SCOPE;
}

/* Returns whether the hit ends here. Otherwise the first vregs hold the key of a call's entry. */
static __noinline bool pass_waypoint(const struct run *run, insn_ref insn)
{
	struct chain *chain;

	set_call_key(run, insn);
	if (!(insn->waypoint_flags & WAYPOINT_IS_CHAINED))
		return false;
	chain = bpf_map_lookup_elem(&entries, run->vm->vreg);
	run->vm->outcome = settings.hook == HOOK_UPROBE ? pass_on_the_way(run, insn, chain)
							: pass_exit(run, insn, chain);
	return run->vm->outcome != OUTCOME_PASSED;
}
