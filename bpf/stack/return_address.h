/* Return addresses on a user stack, as the program wrote them. */
#pragma once

#include "arch_registers.h"
#include "bpf/vm/run.h"

/* The kernel keeps this many returns pending for a thread, and drops the rest unannounced. */
#define URETPROBE_DEPTH 64

static __always_inline __u64 without_signature(__u64 address)
{
	return HAS_LINK_REGISTER ? address & settings.code_address_mask : address;
}

/*
 * Finds the return address that a pending uretprobe replaced with its trampoline's. `where` is the
 * stack pointer at that call's entry. With a link register, the end of its slot will do too.
 */
GLOBAL_FUNCTION __u64 original_return_address(__u64 where, __u64 found)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct return_instance *pending =
		HAS_BTF ? BPF_CORE_READ(task, utask, return_instances) : NULL;

#pragma nounroll
	for (int depth = 0; depth < URETPROBE_DEPTH && pending; depth++) {
		__u64 stack = BPF_CORE_READ(pending, stack);

		if (HAS_LINK_REGISTER ? stack >= where : stack == where)
			return BPF_CORE_READ(pending, orig_ret_vaddr);
		pending = BPF_CORE_READ(pending, next);
	}
	return found;
}

/*
 * As without_signature() leaves it. The kernel puts it at the very top of the address space, which
 * can have more bits than any other code's address.
 */
static __always_inline __u64 uretprobe_trampoline(void)
{
	return without_signature(bpf_get_current_task_btf()->mm->uprobes_state.xol_area->vaddr);
}

/*
 * The return address of the call that begins or ends with that stack pointer. Another tracer's
 * uretprobe on the same call may have replaced it.
 */
static __always_inline __u64 return_address_at(void *context, __u64 where)
{
	__u64 address;

	if (HAS_LINK_REGISTER)
		address = without_signature(CONTEXT_WORD(context, REGISTER_LINK));
	else
		bpf_probe_read_user(&address, sizeof(address), (void *)where);
	return address == uretprobe_trampoline() ? original_return_address(where, address)
						 : address;
}
