/* What the BPF programs need to know of x86-64, beside its registers and its trampolines. */
#pragma once

#include "arch_registers.h"
#include "bpf/vm/run.h"

#define ARITHMETIC_FLAGS 0x8d5
#define USER_CODE_SEGMENT 0x33
#define REGISTER_OF_MODE REGISTER_CS

/* Whether a task runs 64-bit code, by its REGISTER_OF_MODE. */
static __always_inline bool is_native_mode(__u64 word)
{
	return (__u16)word == USER_CODE_SEGMENT;
}

#define HASHED(hash, reg) (((hash) ^ CONTEXT_WORD(context, reg)) * HASH_MULTIPLIER)

/*
 * A signal handler can abandon a call right after its jump. So a jump's token is a hash of the
 * registers, which the jump leaves alone. Only those that the dynamic linker preserves are hashed.
 */
static __noinline __u64 register_hash(void *context)
{
	__u64 hash = HASHED(HASHED(HASHED(0, REGISTER_AX), REGISTER_BX), REGISTER_CX);

	hash = HASHED(HASHED(HASHED(HASHED(hash, REGISTER_DX), REGISTER_SI), REGISTER_DI),
		      REGISTER_BP);
	hash = HASHED(HASHED(HASHED(hash, REGISTER_R8), REGISTER_R9), REGISTER_R12);
	return HASHED(HASHED(HASHED(hash, REGISTER_R13), REGISTER_R14), REGISTER_R15);
}

static __always_inline __u64 with_flags(void *context, __u64 hash)
{
	return hash + ((CONTEXT_WORD(context, REGISTER_FLAGS) & ARITHMETIC_FLAGS) << 2 | 2);
}

/* For a perf event's program: the address that a watchpoint watches. */
static __always_inline __u64 sampled_address(void *context)
{
	return CONTEXT_WORD(context, CONTEXT_WORD_COUNT + 1);
}

/* Whether a watchpoint's hit can make its instruction fail. Here the access is over by then. */
static __always_inline bool may_be_exclusive_access(void *context)
{
	(void)context;
	return false;
}

/* Only for HAS_LINK_REGISTER. */
static __always_inline __u64 kernel_link_register(void *context)
{
	(void)context;
	return 0;
}
