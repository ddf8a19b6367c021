/* Values that come from the task and the hit, not from the probed code. */
#pragma once

#include "bpf/vm/context.h"
#include "bpf/vm/exec_id.h"
#include "bpf/vm/scope.h"

#define CGROUP_DEPTH 64

GLOBAL_FUNCTION int is_under_cgroup(__u64 id)
{
	for (int level = 0; level < CGROUP_DEPTH; level++) {
		__u64 ancestor = bpf_get_current_ancestor_cgroup_id(level);

		if (!ancestor || ancestor == id)
			return ancestor != 0;
	}
	return false;
}

#define IS_BUILTIN(name)                                                                           \
	(IN_SET(BUILT(LEAN_BUILTINS) & settings.builtins, name) && insn->builtin == (name))

static __always_inline __u64 builtin_value(const struct run *run, insn_ref insn)
{
	struct task_struct *task;

	if (IS_BUILTIN(BUILTIN_TIME))
		return run->vm->time;
	if (IS_BUILTIN(BUILTIN_SITE))
		return COOKIE_SITE(run->cookie);
	if (IS_BUILTIN(BUILTIN_SITE_ADDRESS))
		return site_address(run);
	if (IS_BUILTIN(BUILTIN_CONTEXT_ADDRESS))
		return (__u64)run->context;
	if (IS_BUILTIN(BUILTIN_UID))
		return (__u32)bpf_get_current_uid_gid();
	if (IS_BUILTIN(BUILTIN_CPU))
		return bpf_get_smp_processor_id();
	if (IS_BUILTIN(BUILTIN_CGROUP))
		return bpf_get_current_cgroup_id();
	if (IS_BUILTIN(BUILTIN_UNDER_CGROUP))
		return is_under_cgroup(insn->operand);
	if (IS_BUILTIN(BUILTIN_PID))
		return current_pid();
	if (IS_LEAN)
		return (__u32)bpf_get_current_pid_tgid();

	task = bpf_get_current_task_btf();
	if (IS_BUILTIN(BUILTIN_TID))
		return tid_of(task);
	if (IS_BUILTIN(BUILTIN_PPID))
		return pid_of(task->real_parent);
	if (IS_BUILTIN(BUILTIN_EXEC_ID))
		return pid_of(task) | exec_tag_of(run, insn);
	if (IS_BUILTIN(BUILTIN_CALLER) && settings.hook == HOOK_EXIT)
		return caller_address(run);
	if (IS_BUILTIN(BUILTIN_COMM_ADDRESS))
		return bpf_get_current_task() + bpf_core_field_offset(task->comm);
	return bpf_get_current_task();
}
