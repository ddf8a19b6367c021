/* Who the current task is, as bprobe's PID namespace sees it, and whether it is traced. */
#pragma once

#include "bpf/vm/run.h"

#define PID_NAMESPACE_DEPTH 32

/* Global, so that the loop is verified once. 0 stands for a task outside our namespace. */
GLOBAL_FUNCTION __u32 number_in_namespace(__u64 pid_address)
{
	struct pid *pid = (void *)pid_address;
	struct upid *upid;
	__u32 deepest;

	if (!settings.pid_namespace)
		return 0;
	upid = __builtin_preserve_access_index(&pid->numbers[0]);
	deepest = BPF_CORE_READ(pid, level);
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
	return HAS_BTF ? pid_of(bpf_get_current_task_btf()) : bpf_get_current_pid_tgid() >> 32;
}

/* The lean build asks for the task's ids once a hit, since a call is most of what it costs. */
static __always_inline __u32 pid_in(__u64 ids)
{
	return IS_LEAN ? ids >> 32 : current_pid();
}

static __always_inline __u32 current_tid(void)
{
	return HAS_BTF ? tid_of(bpf_get_current_task_btf()) : bpf_get_current_pid_tgid();
}

static __always_inline __u64 per_cpu_address(__u64 address, __u32 cpu)
{
	__u64 offset;

	bpf_probe_read_kernel(&offset, sizeof(offset), (__u64 *)settings.per_cpu_offsets + cpu);
	return address + offset;
}

static __always_inline bool in_interrupt(void)
{
	const volatile struct interrupt_layout *layout = &settings.interrupts;
	__u32 counts[2] = {0};
	__u64 task;

	if (!layout->hard_shift)
		return false;
	task = bpf_get_current_task();
	bpf_probe_read_kernel(&counts[0], sizeof(*counts),
			      (void *)(layout->per_cpu_address
					       ? per_cpu_address(layout->per_cpu_address,
								 bpf_get_smp_processor_id())
					       : task + layout->task_offset));
	if (layout->soft_task_offset)
		bpf_probe_read_kernel(&counts[1], sizeof(*counts),
				      (void *)task + layout->soft_task_offset);
	return interrupt_level(counts[0], counts[1], layout->hard_shift) != LEVEL_TASK;
}

/* Whether the task is bprobe. A pinned set outlives its loader, so it goes by the task's name. */
static __always_inline bool is_own(__u64 ids)
{
	const char name[8] = "bprobe";
	__u64 wanted, found;

	if (!OUTLIVES_LOADER)
		return pid_in(ids) == settings.self_pid;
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

/* Without BTF, only its new name tells that a command has started. It can take the old one later.
 */
static __noinline bool awaits_exec(void)
{
	struct traced_process *process =
		bpf_map_lookup_elem(&bprobe_traced, &(__u32){settings.only_pid});
	__u64 name[2] = {0};

	if (!process || !process->after_exec)
		return false;
	bpf_get_current_comm(name, sizeof(name));
	process->after_exec =
		name[0] == settings.name_before_exec[0] && name[1] == settings.name_before_exec[1];
	return process->after_exec;
}

static __always_inline bool in_scope(const volatile struct plan *plan, __u64 ids)
{
	const struct traced_process *process;
	struct task_struct *task;

	if (plan->any_task)
		return true;
	/* An interrupt that happens to land on bprobe is not bprobe's activity. */
	if (!settings.by_process)
		return !is_own(ids) || in_interrupt();
	if (IS_LEAN || settings.has_simple_scope)
		return pid_in(ids) == settings.only_pid;
	if (!HAS_BTF)
		return pid_in(ids) == settings.only_pid && !awaits_exec();
	task = bpf_get_current_task_btf();
	process = find_traced(task);
	if (!process)
		return settings.follows && is_descendant(plan, task);
	/* The entry of the exec itself is kept for its return. */
	if (plan->action == ACTION_SAVE_ENTRY)
		return true;
	return !process->after_exec || !(task->group_leader->flags & PF_FORKNOEXEC);
}
