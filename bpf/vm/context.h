/* The registers, or a raw tracepoint's arguments. */
#pragma once

#include "arch_hooks.h"
#include "arch_trampoline.h"
#include "bpf/stack/return_address.h"

#define WORD_CASE(index)                                                                           \
	case index:                                                                                \
		return (index) < CONTEXT_WORD_COUNT ? CONTEXT_WORD(context, index) : 0;
#define WORD_CASES(first) WORD_CASE(first) WORD_CASE((first) + 1) WORD_CASE((first) + 2)

static __always_inline __u64 word_of(void *context, __u64 index)
{
	_Static_assert(CONTEXT_WORD_COUNT <= 36, "one case a word");
	switch (index) {
		WORD_CASES(0)
		WORD_CASES(3)
		WORD_CASES(6)
		WORD_CASES(9)
		WORD_CASES(12)
		WORD_CASES(15)
		WORD_CASES(18)
		WORD_CASES(21)
		WORD_CASES(24)
		WORD_CASES(27)
		WORD_CASES(30)
		WORD_CASES(33)
	}
	return 0;
}

static __always_inline __u64 context_word(void *context, __u64 index)
{
	if (settings.in_trampoline)
		return trampoline_word(context, index);
	/* The kernel refuses a program that could read more arguments than its tracepoint has. */
	if (settings.hook == HOOK_RAW_TRACEPOINT && index >= settings.word_count)
		return 0;
	return word_of(context, index);
}

static __always_inline __u64 user_register(const struct run *run, enum reg reg)
{
	__u64 value;

	if (in_user_space())
		return context_word(run->context, reg);
	bpf_probe_read_kernel(&value, 8,
			      (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + reg);
	return value;
}

static __always_inline __u64 caller_address(const struct run *run)
{
	if (!IS_LEAN && settings.hook == HOOK_EXIT)
		return return_address_at(run->context, CONTEXT_WORD(run->context, REGISTER_SP) +
							       run->vm->return_distance);
	if (settings.hook == HOOK_RESUME)
		return CONTEXT_WORD(run->context, REGISTER_IP);
	if (settings.hook != HOOK_KRETPROBE && settings.hook != HOOK_URETPROBE)
		return 0;
	return settings.in_trampoline ? trampoline_caller(run->context)
				      : CONTEXT_WORD(run->context, REGISTER_IP);
}

/*
 * The address of a user-space probe or a watched variable in this process. The loader knows those
 * of kernel probes.
 */
static __always_inline __u64 site_address(const struct run *run)
{
	struct uprobe_dispatch_data *dispatch;

	if (settings.hook == HOOK_UPROBE || settings.hook == HOOK_RESUME ||
	    settings.hook == HOOK_EXIT)
		return CONTEXT_WORD(run->context, REGISTER_IP);
	if (!IS_LEAN && settings.hook == HOOK_WATCHPOINT)
		return sampled_address(run->context);
	if (IS_LEAN || settings.hook != HOOK_URETPROBE)
		return 0;
	if (bpf_core_field_exists(struct bpf_trace_run_ctx, is_uprobe))
		return bpf_get_func_ip(run->context);
	dispatch = (void *)bpf_get_current_task_btf()->utask->vaddr;
	return BPF_CORE_READ(dispatch, bp_addr);
}
