/*
 * What every part of the program shares: the maps, the settings, and one hit in progress.
 *
 * All that changes during a hit lives in the VM state, which is map memory. The verifier does not
 * track it, so its paths merge after each instruction. It is also the only safe place: 6.1 checks a
 * bpf_loop callback once, and would take a stack variable's first value for its only one.
 */
#pragma once

#include "vmlinux.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include "bpf/abi/config.h"
#include "bpf/abi/module_watch.h"
#include "bpf/abi/state.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch_order.h"

#define PF_FORKNOEXEC 0x40

const volatile struct settings settings;
const volatile struct plan specialised_plan;
const volatile struct insn specialised_insns[SPECIALISED_INSN_COUNT];
/* Here, so that all builds have the same read-only data. */
const volatile struct path_words path_words = {.socket = "socket",
					       .pipe = "pipe",
					       .anon_inode = "anon_inode:",
					       .deleted = " (deleted)",
					       .slash = "/",
					       .colon = ":",
					       .open = ":[",
					       .close = "]"};

/*
 * The lean build has only what simple specialised plans need. It uses
 * no type of the kernel's, so that it loads without a read of the kernel's BTF.
 */
#ifdef LEAN
#define IS_LEAN true
#define GLOBAL_FUNCTION static __noinline
#define LEAN_INLINE __always_inline
#else
#define IS_LEAN false
#define GLOBAL_FUNCTION __noinline
#define LEAN_INLINE __noinline
#endif

/* The verifier spends time on dead code too, so the direct build has no interpreter. */
#ifdef DIRECT
#define HAS_INTERPRETER false
#else
#define HAS_INTERPRETER true
#endif

#define BUILT(lean_set) (IS_LEAN ? (lean_set) : ~(enum_set)0)
#define HAS_BTF (!IS_LEAN && !settings.lacks_btf)
#define IS_SPECIALISED (IS_LEAN || settings.specialised)
#define OUTLIVES_LOADER (!IS_LEAN && settings.outlives_loader)
#define REPLACES_PLANS (!IS_LEAN && settings.replaces_plans)
#define HAS_OP(name) IN_SET(BUILT(LEAN_OPCODES) & settings.opcodes, name)

/* 2^64 divided by the golden ratio. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ull

/* Assembly, because clang would merge the cases into a variable offset, which is refused. */
#define CONTEXT_WORD(context, index)                                                               \
	({                                                                                         \
		__u64 word;                                                                        \
		asm volatile("%0 = *(u64 *)(%1 + %2)"                                              \
			     : "=r"(word)                                                          \
			     : "r"(context), "i"((index)*8));                                      \
		word;                                                                              \
	})

#define MAP(name, kind, key_type, value_type, flags)                                               \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(map_flags, flags);                                                          \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

/* One map for each slot. See bpf/vm/slots.h. */
#define FOUR_MAPS(name, ...)                                                                       \
	MAP(name##0, HASH, __VA_ARGS__, BPF_F_NO_PREALLOC);                                        \
	MAP(name##1, HASH, __VA_ARGS__, BPF_F_NO_PREALLOC);                                        \
	MAP(name##2, HASH, __VA_ARGS__, BPF_F_NO_PREALLOC);                                        \
	MAP(name##3, HASH, __VA_ARGS__, BPF_F_NO_PREALLOC)

/* How often the kernel has skipped a program, and when that number was first seen. */
struct known_misses {
	__u64 count, since;
};

#define RULE_CACHE_BITS 10

/* A preempted task can leave an entry half written, so `check` is its key XOR its rule. */
struct rule_cache {
	struct cached_rule {
		__u64 check, rule;
	} entries[1 << RULE_CACHE_BITS];
};

/*
 * The loader sets the maps' sizes. It creates those declared with `char` itself, to fit the plans.
 */
MAP(bprobe_control, ARRAY, __u32, struct control, BPF_F_MMAPABLE);
MAP(bprobe_counters, ARRAY, __u32, struct counters, BPF_F_MMAPABLE);
MAP(bprobe_costs, ARRAY, __u32, struct cost, BPF_F_MMAPABLE);
MAP(bprobe_traced, HASH, __u32, struct traced_process, 0);
MAP(bprobe_plans, ARRAY, __u32, struct plan, 0);
MAP(bprobe_ops, ARRAY, __u32, struct insn, 0);
MAP(bprobe_patterns, ARRAY, __u32, struct pattern, 0);
MAP(module_symbols, HASH, __u64, struct module_symbol, BPF_F_NO_PREALLOC);
MAP(cpu_scratch, ARRAY, __u32, char, 0);
MAP(spare_scratch, HASH, __u64, char, BPF_F_NO_PREALLOC);
MAP(entries, HASH, char, char, BPF_F_NO_PREALLOC);
MAP(own_misses, ARRAY, __u32, __u64, 0);
MAP(known_misses, HASH, __u64, struct known_misses, BPF_F_NO_PREALLOC);
MAP(bprobe_updating, PERCPU_ARRAY, __u32, __u64, 0);
MAP(bprobe_lanes, ARRAY, __u32, struct lanes, BPF_F_MMAPABLE);
MAP(bprobe_files, HASH, struct file_key, struct known_file, BPF_F_NO_PREALLOC);
MAP(bprobe_unwind, HASH, struct node_key, struct unwind_node, BPF_F_NO_PREALLOC);
MAP(bprobe_rules, PERCPU_ARRAY, __u32, struct rule_cache, 0);
MAP(bprobe_identity, ARRAY, __u32, struct mapping_search, 0);
/* Allocated up front: with interrupts off, a hit could get only one element of this size. */
MAP(bprobe_python, HASH, struct python_text, __u32, 0);
FOUR_MAPS(read_marks, char, char);
FOUR_MAPS(read_tops, char, char);
FOUR_MAPS(changed_marks, char, char);
FOUR_MAPS(changed_tops, char, char);
/* An aggregation has one set of maps for each buffer. */
FOUR_MAPS(rows0, char, char);
FOUR_MAPS(rows1, char, char);
FOUR_MAPS(bprobe_bucket0, struct bucket_key, struct bucket_group);
FOUR_MAPS(bprobe_bucket1, struct bucket_key, struct bucket_group);
FOUR_MAPS(bprobe_chunks0, struct chunk, __u64);
FOUR_MAPS(bprobe_chunks1, struct chunk, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} bprobe_ring SEC(".maps");

enum outcome {
	OUTCOME_PASSED,
	OUTCOME_FILTERED,
	OUTCOME_LOST_RING,
	OUTCOME_LOST_TABLE,
	OUTCOME_OUT_OF_SCOPE,
	OUTCOME_MISSED, /* a call that cannot be paired with its entry */
};

typedef const volatile struct insn *insn_ref;

/* Set up once a hit, and constant from then on. */
struct run {
	void *context;
	const volatile struct plan *plan;
	struct vm_state *vm;
	struct control *control;
	struct counters *counts;
	__u64 cookie;
	__u32 cpu;
};

static __always_inline bool in_user_space(void)
{
	return is_user_hook(settings.hook);
}

static __always_inline __u64 vreg_of(insn_ref insn, __u64 further)
{
	return (insn->vreg + further) & (VREG_COUNT - 1);
}

static __always_inline void set_vreg(struct vm_state *vm, __u64 vreg, __u64 value, __u8 state)
{
	vm->vreg[vreg] = value;
	vm->state[vreg] = state;
}

/*
 * Clamps a value for the verifier, in assembly so that clang cannot drop the check. The loader
 * already keeps within the limits.
 */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(limit));
	return value;
}

/*
 * A `false` that clang has to return. It drops a constant result, and the verifier refuses a
 * function that happens to end with a stack pointer in its place.
 */
static __always_inline bool goes_on(void)
{
	__u64 ends = false;

	barrier_var(ends);
	return ends;
}

static __always_inline __u8 *record_at(const struct run *run, __u64 offset)
{
	return (__u8 *)(run->vm + 1) + at_most(offset, settings.record_room);
}

static __always_inline __u64 make_span(__u64 offset, __u64 length)
{
	return offset | length << 32;
}

/* Counts the hit as one with a value that could not be read, if the state says so. */
static __always_inline void note_unknown(struct vm_state *vm, __u8 state)
{
	if (is_unknown(state) && state != STATE_ABSENT &&
	    (state != STATE_NULL || !settings.shows_null))
		vm->unknown = true;
}

static __always_inline __u64 new_id(const struct run *run)
{
	return __sync_fetch_and_add(&run->control->last_id, 1) + 1;
}

/* So that the keys of several lookups take one place on the stack. */
static __always_inline void *array_entry(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* Inserts unless the key exists, and returns the entry of whoever inserted first. */
static __always_inline void *insert_once(void *map, const void *key, const void *value)
{
	bpf_map_update_elem(map, key, value, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}
