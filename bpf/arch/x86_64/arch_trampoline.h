/* The registers of a kprobe, as far as fentry and fexit have them. */
#pragma once

#include "arch_registers.h"
#include "bpf/vm/run.h"

/* The call to the trampoline ends at most this many bytes into the traced function. */
#define TRAMPOLINE_CALL_END 9

static __always_inline __u64 argument_index(__u64 reg)
{
	switch (reg) {
	case REGISTER_DI:
		return 0;
	case REGISTER_SI:
		return 1;
	case REGISTER_DX:
		return 2;
	case REGISTER_CX:
		return 3;
	case REGISTER_R8:
		return 4;
	default:
		return 5;
	}
}

static __always_inline __u64 trampoline_word(void *context, __u64 reg)
{
	__u64 word = 0;

	/* A stand-in for %sp that only pairs a return with its entry, one word deeper. */
	if (reg == REGISTER_SP)
		return (__u64)context + (settings.hook == HOOK_KRETPROBE ? 8 : 0);
	if (reg == REGISTER_AX)
		bpf_get_func_ret(context, &word);
	else
		bpf_get_func_arg(context, argument_index(reg), &word);
	return word;
}

/* Above the arguments lie the result, a frame pointer, and one return address or two. */
static __always_inline __u64 trampoline_caller(void *context)
{
	__u64 returns[2];

	bpf_probe_read_kernel(returns, sizeof(returns),
			      (__u64 *)context + (__u8)bpf_get_func_arg_cnt(context) + 2);
	return returns[0] - bpf_get_func_ip(context) <= TRAMPOLINE_CALL_END ? returns[1]
									    : returns[0];
}
