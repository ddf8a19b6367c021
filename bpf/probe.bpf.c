// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The entry points, and the two drivers that run a plan. Each load takes only one program. */
#include "bpf/action/aggregate.h"
#include "bpf/action/emit.h"
#include "bpf/vm/cost.h"
#include "bpf/vm/step.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static long interpret_insn(__u32 done, const struct run *run)
{
	struct walk_state *walk = &run->vm->walk;
	const struct insn *insn;
	__u32 index = done;

	if (HAS_OP(OP_JUMP)) {
		index = walk->next_insn++;
		walk->must_finish = done >= STEP_MAX;
		if (index >= run->plan->insn_count)
			return 1;
	}
	index += run->plan->first_insn;
	insn = bpf_map_lookup_elem(&bprobe_ops, &index);
	return insn && step(run, insn);
}

/* In a specialised plan the verifier sees the instructions as constants, and drops unused code. */
static __always_inline void run_insns(const struct run *run)
{
	if (!IS_SPECIALISED) {
		bpf_loop(run->plan->insn_count + (HAS_OP(OP_JUMP) ? STEP_MAX : 0), interpret_insn,
			 (void *)run, 0);
		return;
	}
#pragma nounroll
	for (__u32 index = 0; index < specialised_plan.insn_count; index++)
		if (step(run, &specialised_insns[index]))
			return;
}

#define IS_ACTION(name)                                                                            \
	(IN_SET(BUILT(LEAN_ACTIONS) & settings.actions, name) && run->plan->action == (name))

static __always_inline enum outcome act(const struct run *run)
{
	if (HAS_OP(OP_ACT))
		return run->vm->outcome_of_actions;
	if (IS_LEAN ? IS_ACTION(ACTION_AGGREGATE)
		    : settings.double_buffer || settings.spilling_slots)
		return intern_and_aggregate(run, 0, 0);
	if (!IS_LEAN && IS_ACTION(ACTION_AGGREGATE))
		return aggregate(run, TABLE(0, 0));
	if (IS_ACTION(ACTION_EMIT) && has_short_records(run))
		return emit_short(run);
	fill_header(run);
	if (IS_ACTION(ACTION_EMIT))
		return emit(run);
	if (IS_ACTION(ACTION_MARK))
		return save(run, &changed_marks0, false);
	if (IS_ACTION(ACTION_SAVE_ENTRY))
		save(run, &entries, true);
	if (IS_ACTION(ACTION_SAVE_FOR_EXIT) && save(run, &entries, true) != OUTCOME_PASSED)
		return entry_without_room(run);
	return OUTCOME_OUT_OF_SCOPE;
}

/*
 * Each CPU has a scratch area, and the kernel never lets a kprobe or tracepoint program interrupt
 * itself. A uprobe can sleep or be preempted, so it claims the area, and allocates a spare if
 * another task has it. Task storage will not do: newer kernels cannot allocate more than 8 KiB.
 */
static __always_inline struct vm_state *claim_vm(const __u32 *cpu)
{
	struct vm_state *vm = bpf_map_lookup_elem(&cpu_scratch, cpu);
	__u64 task;

	if (!vm || !in_user_space() || !__sync_lock_test_and_set(&vm->is_taken, 1))
		return vm;
	task = bpf_get_current_task();
	vm = insert_once(&spare_scratch, &task, vm);
	if (vm)
		vm->is_spare = true;
	return vm;
}

static __always_inline void release_vm(struct vm_state *vm)
{
	__u64 task;

	if (!in_user_space())
		return;
	if (!vm->is_spare) {
		/* The next owner must not see this hit's stores land in its record. */
		store_after_all(&vm->is_taken, 0);
		return;
	}
	task = bpf_get_current_task();
	bpf_map_delete_elem(&spare_scratch, &task);
}

static __always_inline enum outcome run_plan(struct run *run)
{
	struct vm_state *vm = run->vm;

	if (run->plan->needs_time)
		vm->time = bpf_ktime_get_ns();
	vm->used = run->plan->fixed_size;
	vm->unknown = vm->repeats = false;
	vm->outcome = OUTCOME_PASSED;
	if (settings.double_buffer || (!IS_LEAN && settings.spilling_slots))
		vm->last_deferred = vm->must_spill = 0;
	if (HAS_OP(OP_BRANCH))
		vm->skipping = 0;
	if (HAS_OP(OP_JUMP))
		vm->walk.next_insn = vm->walk.is_full = vm->walk.local[0] = vm->walk.state[0] = 0;
	if (HAS_OP(OP_ACT))
		vm->outcome_of_actions = OUTCOME_PASSED;
	if (IS_LEAN)
		copy_context(run);
	if (IS_LEAN && !passes_direct_tests(vm))
		return OUTCOME_FILTERED;
	if (HAS_INTERPRETER)
		run_insns(run);
	if (REPLACES_PLANS && run->plan->is_off && !prepares_return(run->plan->action))
		return OUTCOME_OUT_OF_SCOPE;
	if (vm->outcome != OUTCOME_PASSED)
		return vm->outcome;
	if (IS_LEAN) {
		store_direct_fields(vm);
		store_direct_text(run);
	}
	return act(run);
}

static __always_inline void count(struct counters *counts, enum outcome outcome, bool unknown)
{
	if (outcome == OUTCOME_OUT_OF_SCOPE)
		return;
	if (outcome == OUTCOME_PASSED)
		__sync_fetch_and_add(&counts->passed, 1);
	else if (outcome == OUTCOME_FILTERED)
		__sync_fetch_and_add(&counts->filtered, 1);
	else if (outcome == OUTCOME_LOST_RING)
		__sync_fetch_and_add(&counts->lost_ring, 1);
	else if (outcome == OUTCOME_MISSED)
		__sync_fetch_and_add(&counts->missed, 1);
	else
		__sync_fetch_and_add(&counts->lost_table, 1);
	if (unknown)
		__sync_fetch_and_add(&counts->unknown, 1);
}

/* Returns whether the hit is over. Its stack is apart from run_hit's, so that a chain takes no
 * more. */
static LEAN_INLINE long run_and_count(__u32 done, struct run *run)
{
	enum outcome outcome = run_plan(run);

	(void)done;
	count(run->counts, outcome, run->vm->unknown);
	return !run->vm->repeats;
}

static __always_inline void run_calls(struct run *run)
{
	if (!IS_LEAN && settings.ends_chains)
		bpf_loop(CHAIN_LENGTH_MAX, run_and_count, run, 0);
	else if (run->plan->action != ACTION_WATCH_ENTRY)
		run_and_count(0, run);
}

static LEAN_INLINE int run_hit(void *context, __u64 cookie, __u32 plan)
{
	struct run run = {
		.context = context,
		.plan = IS_SPECIALISED ? &specialised_plan : array_entry(&bprobe_plans, plan),
		.control = array_entry(&bprobe_control, 0),
		.cookie = cookie,
	};
	__u64 ids = IS_LEAN ? bpf_get_current_pid_tgid() : 0;
	bool for_return;

	if (!run.plan || !run.control)
		return 0;
	/* Entries are kept even before the start, for the returns that come after it. */
	for_return = !IS_LEAN && prepares_return(run.plan->action);
	if ((!run.control->armed && !for_return) || !in_scope(run.plan, ids) || is_stopped(&run))
		return 0;
	if (REPLACES_PLANS && run.plan->is_off && !run.plan->insn_count)
		return 0;
	run.cpu = bpf_get_smp_processor_id();
	run.counts = array_entry(&bprobe_counters,
				 run.cpu * settings.counter_stride + COOKIE_EVENT(cookie));
	if (!run.counts)
		return 0;
	if (for_return && return_will_be_missed(&run)) {
		count(run.counts, entry_without_room(&run), false);
		return 0;
	}
	run.vm = claim_vm(&run.cpu);
	if (!run.vm) {
		count(run.counts,
		      serves_exit_probes(run.plan->action) ? entry_without_room(&run)
		      : for_return			   ? OUTCOME_OUT_OF_SCOPE
							   : OUTCOME_LOST_TABLE,
		      false);
		return 0;
	}
	if (IS_LEAN)
		run.vm->ids = ids;
	begin_cost(&run);
	run_calls(&run);
	end_cost(&run);
	release_vm(run.vm);
	return 0;
}

/* A hit runs wholly in one generation of a pinned set, which is not rewritten while in use. */
static __always_inline int hit(void *context, __u64 cookie)
{
	const struct control *control;
	__u64 *users, generation;
	__u32 zero = 0;

	if (!REPLACES_PLANS)
		return run_hit(context, cookie, COOKIE_PLAN(cookie));
	control = bpf_map_lookup_elem(&bprobe_control, &zero);
	users = bpf_map_lookup_elem(&bprobe_updating, &zero);
	if (!control || !users)
		return 0;
	generation = claim_buffer(control, users);
	barrier_var(generation);
	run_hit(context, cookie, 2 * COOKIE_PLAN(cookie) + generation);
	release_buffer(users, generation);
	return 0;
}

static __always_inline __u64 cookie_at(void *context)
{
	return settings.has_one_probe ? settings.cookie : bpf_get_attach_cookie(context);
}

SEC("kprobe")
int bprobe_kprobe(void *context)
{
	return hit(context, cookie_at(context));
}

SEC("fentry")
int bprobe_fentry(void *context)
{
	return hit(context, settings.cookie);
}

SEC("fexit")
int bprobe_fexit(void *context)
{
	return hit(context, settings.cookie);
}

/*
 * From Linux 6.13, a kprobe's program keeps its stack in one area for each CPU (commit
 * a76ab5731e32). That takes in a uprobe's, which can sleep or be preempted. The next task then
 * overwrites its variables, and the kernel can oops. A program that holds a tail call stays on the
 * task's stack, even if the call is dead code.
 */
static __always_inline void keep_task_stack(void *context)
{
	if (settings.hook == HOOK_COUNT)
		bpf_tail_call(context, NULL, 0);
}

SEC("uprobe.s")
int bprobe_uprobe(void *context)
{
	keep_task_stack(context);
	return hit(context, cookie_at(context));
}

/* Returning 0 would hide the event from every perf that records this same tracepoint. */
SEC("tracepoint")
int bprobe_tp(void *context)
{
	hit(context, cookie_at(context));
	return 1;
}

SEC("raw_tracepoint")
int bprobe_raw_tp(void *context)
{
	return hit(context, settings.cookie);
}

/* A thread that inherits a perf event does not inherit its cookie. */
SEC("perf_event")
int bprobe_sample(void *context)
{
	/* Whatever the scope is, since a task outside it is held as well. */
	if (settings.hook == HOOK_WATCHPOINT && may_be_exclusive_access(context)) {
		ask_to_stop(settings.cookie, STOPPED_FOR_EXCLUSIVE);
		return 0;
	}
	return hit(context, settings.cookie);
}

/* Runs on sched_process_fork, for probes that the kernel does not confine to followed tasks. */
SEC("raw_tracepoint")
int bprobe_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *child = (void *)context->args[1];

	if (!IS_LEAN && BPF_CORE_READ(child, group_leader) == child &&
	    find_traced(bpf_get_current_task_btf()))
		add_traced(settings.pid_namespace
				   ? number_in_namespace((__u64)BPF_CORE_READ(child, thread_pid))
				   : (__u32)BPF_CORE_READ(child, pid));
	return 0;
}

/* Run once by the loader, with the descriptor of the program that it was loaded with. */
SEC("raw_tracepoint")
int bprobe_locate(struct bpf_raw_tracepoint_args *context)
{
	if (!IS_LEAN)
		locate_misses(context->args[0]);
	return 0;
}

/* Run by the loader, with an address where it has mapped a file, to learn the file's key. */
SEC("raw_tracepoint")
int bprobe_identify(struct bpf_raw_tracepoint_args *context)
{
	return !IS_LEAN &&
	       search_mapping(bpf_map_lookup_elem(&bprobe_identity, &(__u32){0}), context->args[0]);
}
