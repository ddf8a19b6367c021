/* Values that come from the task and the hit, not from the probed code. */
#pragma once

#include "arch_threads.h"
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

static __always_inline __u64 comm_address(struct vm_state *vm)
{
	if (HAS_BTF)
		return bpf_get_current_task() + bpf_core_field_offset(struct task_struct, comm);
	bpf_get_current_comm(vm->comm, COMM_SIZE);
	return (__u64)vm->comm;
}

#define IS_BUILTIN(name)                                                                           \
	(IN_SET(BUILT(LEAN_BUILTINS) & settings.builtins, name) && insn->builtin == (name))

/* These two return false for a builtin that they do not have. This one needs no kernel type. */
static __always_inline bool builtin_of_hit(const struct run *run, insn_ref insn, __u64 *value)
{
	if (IS_BUILTIN(BUILTIN_TIME))
		*value = run->vm->time;
	else if (IS_BUILTIN(BUILTIN_SITE))
		*value = COOKIE_SITE(run->cookie);
	else if (IS_BUILTIN(BUILTIN_SITE_ADDRESS))
		*value = site_address(run);
	else if (IS_BUILTIN(BUILTIN_CONTEXT_ADDRESS))
		*value = (__u64)run->context;
	else if (IS_BUILTIN(BUILTIN_UID))
		*value = (__u32)bpf_get_current_uid_gid();
	else if (IS_BUILTIN(BUILTIN_CPU))
		*value = bpf_get_smp_processor_id();
	else if (IS_BUILTIN(BUILTIN_CGROUP))
		*value = bpf_get_current_cgroup_id();
	else if (IS_BUILTIN(BUILTIN_UNDER_CGROUP))
		*value = is_under_cgroup(insn->operand);
	else if (IS_BUILTIN(BUILTIN_PID))
		*value = pid_in(run->vm->ids);
	else if (IS_BUILTIN(BUILTIN_TID))
		*value = IS_LEAN ? (__u32)run->vm->ids : current_tid();
	else if (IS_BUILTIN(BUILTIN_TASK))
		*value = bpf_get_current_task();
	else
		return false;
	return true;
}

static __always_inline bool builtin_of_task(const struct run *run, insn_ref insn, __u64 *value)
{
	if (IS_BUILTIN(BUILTIN_PPID))
		*value = pid_of(bpf_get_current_task_btf()->real_parent);
	else if (IS_BUILTIN(BUILTIN_EXEC_ID))
		*value = current_pid() | exec_tag_of(run, insn);
	else if (IS_BUILTIN(BUILTIN_CALLER) && settings.hook == HOOK_EXIT)
		*value = caller_address(run);
	else if (IS_BUILTIN(BUILTIN_THREAD_POINTER))
		*value = thread_pointer();
	else if (IS_BUILTIN(BUILTIN_COMM_ADDRESS))
		*value = comm_address(run->vm);
	else
		return false;
	return true;
}

/* Without BTF, the trampoline cannot be told from any other address. */
static __always_inline void see_past_trampoline(const struct run *run, insn_ref insn,
						__u64 *address)
{
	if (HAS_BTF && without_signature(*address) == uretprobe_trampoline())
		*address = original_return_address(
			CONTEXT_WORD(run->context, REGISTER_SP) + insn->operand, *address);
}

static __always_inline void read_builtin(const struct run *run, insn_ref insn, __u64 vreg)
{
	__u64 value = 0;
	bool is_known;

	if (IS_BUILTIN(BUILTIN_TRUE_RETURN_ADDRESS) && settings.hook == HOOK_UPROBE) {
		see_past_trampoline(run, insn, &run->vm->vreg[vreg]);
		return;
	}
	is_known = builtin_of_hit(run, insn, &value) ||
		   (!IS_LEAN && builtin_of_task(run, insn, &value));
	set_vreg(run->vm, vreg, value, is_known ? STATE_OK : STATE_UNAVAILABLE);
}
