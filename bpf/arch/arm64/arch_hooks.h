/* What the BPF programs need to know of arm64, beside its registers and its trampolines. */
#pragma once

#include "arch_registers.h"
#include "bpf/vm/run.h"

#define REGISTER_OF_MODE REGISTER_FLAGS
#define MODE_32_BIT 0x10
#define CONDITION_SHIFT 28
#define KRETPROBES_AT_ONCE 8

/* Whether a task runs 64-bit code, by its REGISTER_OF_MODE. */
static __always_inline bool is_native_mode(__u64 word)
{
	return !(word & MODE_32_BIT);
}

#define HASHED(hash, reg) (((hash) ^ CONTEXT_WORD(context, reg)) * HASH_MULTIPLIER)
#define FOUR_HASHED(hash, first)                                                                   \
	HASHED(HASHED(HASHED(HASHED(hash, first), (first) + 1), (first) + 2), (first) + 3)

/*
 * A signal handler can abandon a call right after its jump. So a jump's token is a hash of the
 * registers, which the jump leaves alone. Only those that the dynamic linker preserves are hashed.
 */
static __noinline __u64 register_hash(void *context)
{
	__u64 hash = FOUR_HASHED(FOUR_HASHED(0, REGISTER_X0), REGISTER_X0 + 4);

	hash = FOUR_HASHED(FOUR_HASHED(hash, REGISTER_X19), REGISTER_X19 + 4);
	return HASHED(HASHED(HASHED(hash, REGISTER_X27), REGISTER_X28), REGISTER_X29);
}

static __always_inline __u64 with_flags(void *context, __u64 hash)
{
	return hash + ((CONTEXT_WORD(context, REGISTER_FLAGS) >> CONDITION_SHIFT & 15) << 2 | 2);
}

/* For a perf event's program: the address that a watchpoint watches. */
static __always_inline __u64 sampled_address(void *context)
{
	return CONTEXT_WORD(context, CONTEXT_WORD_COUNT + 1);
}

/* The return from any exception makes the next exclusive store fail. */
static __always_inline bool may_be_exclusive_access(void *context)
{
	void *address = (void *)CONTEXT_WORD(context, REGISTER_IP);
	__u32 word;

	if ((__s64)address < 0 ? bpf_probe_read_kernel(&word, sizeof(word), address)
			       : bpf_probe_read_user(&word, sizeof(word), address))
		return true;
	return !is_native_mode(CONTEXT_WORD(context, REGISTER_OF_MODE)) || IS_EXCLUSIVE(word);
}

struct llist_node___returns {
	struct llist_node___returns *next;
} __attribute__((preserve_access_index));

struct kretprobe_instance___returns {
	struct llist_node___returns llist;
	void *ret_addr, *fp;
} __attribute__((preserve_access_index));

struct task_struct___returns {
	struct {
		struct llist_node___returns *first;
	} kretprobe_instances;
} __attribute__((preserve_access_index));

/*
 * The return address at a kernel function's entry. A kretprobe that has just replaced it is at the
 * head of the task's list, with the same frame pointer.
 */
static __always_inline __u64 kernel_link_register(void *context)
{
	struct task_struct___returns *task = (void *)bpf_get_current_task();
	__u64 address = CONTEXT_WORD(context, REGISTER_LINK);
	void *node;

	if (!bpf_core_field_exists(task->kretprobe_instances))
		return address;
	node = BPF_CORE_READ(task, kretprobe_instances.first);
#pragma nounroll
	for (int count = 0; count < KRETPROBES_AT_ONCE; count++) {
		struct kretprobe_instance___returns *each =
			node - bpf_core_field_offset(struct kretprobe_instance___returns, llist);

		if (!node || (__u64)BPF_CORE_READ(each, fp) != CONTEXT_WORD(context, REGISTER_X29))
			break;
		address = (__u64)BPF_CORE_READ(each, ret_addr);
		node = BPF_CORE_READ(each, llist.next);
	}
	return address;
}
