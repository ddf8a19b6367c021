/* Who the current task is, as bprobe's PID namespace sees it, and whether it is traced. */
#pragma once

#include "bpf/vm/run.h"

#define PID_NAMESPACE_DEPTH 32
#define PF_FORKNOEXEC 0x40
#define IN_NMI_MASK 0xf00000
#define IN_INTERRUPT_MASK 0xf0100 /* hard interrupts, and a soft one being served */

/* Global, so that the loop is verified once. 0 stands for a task outside our namespace. */
GLOBAL_FUNCTION __u32 number_in_namespace(__u64 pid_address)
{
	struct pid *pid = (void *)pid_address;
	struct upid *upid = __builtin_preserve_access_index(&pid->numbers[0]);
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 0; level <= PID_NAMESPACE_DEPTH && level <= deepest; level++) {
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
		upid = (void *)upid + bpf_core_type_size(struct upid);
	}
	return 0;
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
	if (!settings.pid_namespace)
		return task->pid;
	return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return settings.pid_namespace ? tid_of(task->group_leader) : task->tgid;
}

static __always_inline __u32 current_pid(void)
{
	return IS_LEAN ? bpf_get_current_pid_tgid() >> 32 : pid_of(bpf_get_current_task_btf());
}

static __always_inline __u64 per_cpu_address(__u64 address, __u32 cpu)
{
	__u64 offset;

	bpf_probe_read_kernel(&offset, sizeof(offset), (__u64 *)settings.per_cpu_offsets + cpu);
	return address + offset;
}

static __always_inline bool in_interrupt(void)
{
	__u32 count;

	if (!settings.preempt_count)
		return false;
	bpf_probe_read_kernel(
		&count, sizeof(count),
		(void *)per_cpu_address(settings.preempt_count, bpf_get_smp_processor_id()));
	/* A kprobe that traps counts as an NMI, and that as a hard interrupt too. */
	return !(count & IN_NMI_MASK) && count & IN_INTERRUPT_MASK;
}

/* Whether the task is bprobe. A pinned set outlives its loader, so it goes by the task's name. */
static __always_inline bool is_own(void)
{
	const char name[8] = "bprobe";
	__u64 wanted, found;

	if (!OUTLIVES_LOADER)
		return current_pid() == settings.self_pid;
	__builtin_memcpy(&wanted, name, sizeof(wanted));
	__builtin_memcpy(&found, bpf_get_current_task_btf()->comm, sizeof(found));
	return found << 8 == wanted << 8;
}

static __always_inline const struct traced_process *find_traced(struct task_struct *task)
{
	__u32 pid = pid_of(task);
	const struct traced_process *process = bpf_map_lookup_elem(&bprobe_traced, &pid);

	return process && task->group_leader->start_time <= process->started_by ? process : NULL;
}

static __always_inline void add_traced(__u32 pid)
{
	struct traced_process process = {.started_by = bpf_ktime_get_ns()};
	struct control *control;

	if (bpf_map_update_elem(&bprobe_traced, &pid, &process, BPF_ANY) &&
	    (control = bpf_map_lookup_elem(&bprobe_control, &(__u32){0})))
		__sync_fetch_and_add(&control->unfollowed, 1);
}

/*
 * The kernel runs inherited uprobes and samples only in the followed tasks. Before Linux 6.13 that
 * does not hold for uretprobes, so a return is in scope if its entry was, or its parent's entry
 * when a child returns from fork.
 */
static __always_inline bool is_descendant(const volatile struct plan *plan,
					  struct task_struct *task)
{
	if (settings.hook == HOOK_URETPROBE)
		return find_traced(task->real_parent);
	if (in_user_space() && prepares_return(plan->action))
		add_traced(pid_of(task));
	return in_user_space() || is_sampling_hook(settings.hook);
}

static __always_inline bool in_scope(const volatile struct plan *plan)
{
	const struct traced_process *process;
	struct task_struct *task;

	if (plan->any_task)
		return true;
	/* An interrupt that happens to land on bprobe is not bprobe's activity. */
	if (!settings.by_process)
		return !is_own() || in_interrupt();
	if (IS_LEAN)
		return current_pid() == settings.only_pid;
	task = bpf_get_current_task_btf();
	process = find_traced(task);
	if (!process)
		return settings.follows && is_descendant(plan, task);
	/* The entry of the exec itself is kept for its return. */
	if (plan->action == ACTION_SAVE_ENTRY)
		return true;
	return !process->after_exec || !(task->group_leader->flags & PF_FORKNOEXEC);
}
