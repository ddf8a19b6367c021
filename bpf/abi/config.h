/* How the loader sets a program up, and what it reads back about the program's work. */
#pragma once

#include "bpf/abi/interrupts.h"
#include "bpf/abi/path.h"
#include "bpf/abi/plan.h"

#define SPECIALISED_INSN_COUNT 64
/* So many keys of pushed marks stay in their map when they have no mark left. */
#define KEPT_TOP_MAX 1024

enum ONE_BYTE hook {
	HOOK_KPROBE = 0,
	HOOK_KRETPROBE = 1,
	HOOK_UPROBE = 2,
	HOOK_URETPROBE = 3,
	HOOK_RESUME = 4, /* a uprobe on the instruction that a call returns to */
	HOOK_EXIT = 5,	 /* a uprobe on the last instruction of a call */
	HOOK_TRACEPOINT = 6,
	HOOK_RAW_TRACEPOINT = 7,
	HOOK_SAMPLE = 8, /* a timer or a counter, in whatever runs */
	HOOK_WATCHPOINT = 9,
	HOOK_COUNT,
};

ALWAYS_INLINE bool is_user_hook(enum hook hook)
{
	switch (hook) {
	case HOOK_UPROBE:
	case HOOK_URETPROBE:
	case HOOK_RESUME:
	case HOOK_EXIT:
		return true;
	case HOOK_KPROBE:
	case HOOK_KRETPROBE:
	case HOOK_TRACEPOINT:
	case HOOK_RAW_TRACEPOINT:
	case HOOK_SAMPLE:
	case HOOK_WATCHPOINT:
	case HOOK_COUNT:
		break;
	}
	return false;
}

/* Whether the hook's context is a tracepoint's record or raw arguments, and not the registers. */
ALWAYS_INLINE bool is_tracepoint_hook(enum hook hook)
{
	switch (hook) {
	case HOOK_TRACEPOINT:
	case HOOK_RAW_TRACEPOINT:
		return true;
	case HOOK_KPROBE:
	case HOOK_KRETPROBE:
	case HOOK_UPROBE:
	case HOOK_URETPROBE:
	case HOOK_RESUME:
	case HOOK_EXIT:
	case HOOK_SAMPLE:
	case HOOK_WATCHPOINT:
	case HOOK_COUNT:
		break;
	}
	return false;
}

/* With a scope, the events of these hooks are those of the traced threads themselves. */
ALWAYS_INLINE bool is_sampling_hook(enum hook hook)
{
	return hook == HOOK_SAMPLE || hook == HOOK_WATCHPOINT;
}

enum stop_reason {
	NOT_STOPPED,
	STOPPED_FOR_OVERHEAD,
	STOPPED_FOR_EXCLUSIVE, /* a watchpoint hit an instruction that would retry for ever */
};

#define CACHE_LINE_SIZE 64

/* What an event's probes cost, in units of 2^COST_SAMPLE_BITS firings. */
#define COST_SAMPLE_BITS 4
#define COST_SAMPLE_MAX 200000 /* nanoseconds: a program that took longer was preempted */
struct cost {
	__u64 firings[HOOK_COUNT];
	__u64 stepped;
	__u64 nanoseconds; /* in the program, without the trap */
	__u64 spilled;	   /* every record of struct spill, and not a sample of them */
	__u64 gap_before[3], stop_reason, gap_after[7];
};

_Static_assert(__builtin_offsetof(struct cost, stop_reason) % CACHE_LINE_SIZE == 0 &&
		       sizeof(struct cost) % CACHE_LINE_SIZE == 0,
	       "each hit reads stop_reason, so no other CPU must be writing beside it");

/*
 * Bits of a word of the context, of the sum or difference of two, or of the memory that this points
 * to. The lean build has straight code for the first fields and tests that are no more than that.
 */
struct term {
	__s32 distance;
	__u8 word, other_word;
	__s8 other_factor; /* 1, -1, or 0 for no other word */
	__u8 load_size;	   /* 0 for no load */
	enum address_space space;
	__u8 first_bit, bits, is_signed; /* 0 bits end a list */
};

#define DIRECT_FIELD_COUNT 6
struct direct_field {
	struct term term;
	__u16 offset, state_offset;
};

/* The last string of a record, if the term is its address and one piece holds it. */
struct direct_text {
	struct direct_field field;
	__u16 size;
	enum address_space space;
};

/* Passes if the term is at most `span` above `low`; or on the opposite. */
#define DIRECT_TEST_COUNT 2
struct direct_test {
	struct term term;
	__u32 is_negated;
	__u64 low, span;
};

/* Read-only data, set before the load, so that the verifier drops the code that is not used. */
struct settings {
	enum hook hook;
	__u8 specialised;      /* the one plan is in read-only data */
	__u8 in_trampoline;    /* fentry or fexit stands in for the kprobe */
	__u8 has_one_probe;    /* whose cookie is here */
	__u8 double_buffer;    /* aggregates are read while they are updated */
	__u8 by_process;       /* only the processes in the `traced` map */
	__u8 follows;	       /* and their descendants */
	__u8 replaces_plans;   /* there are two generations of plans, and `buffer` chooses one */
	__u8 outlives_loader;  /* so `self_pid` means nothing, and no guard reads the costs */
	__u8 ends_chains;      /* one hit can end several calls */
	__u8 can_stop;	       /* --max-overhead can switch an event off */
	__u8 checks_misses;    /* the kernel can skip an entry, and run its return */
	__u8 shows_null;       /* so a NULL string does not count as a value that was not read */
	__u8 lacks_btf;	       /* the kernel does, so code that reads its structs must be dead */
	__u8 has_simple_scope; /* `only_pid` is all that it takes */
	__u8 has_signed_low;   /* in a signed sum */
	__u8 has_lanes;
	__u8 page_shift;
	__u64 code_address_mask; /* takes the signature off a return address */
	__u32 cpu_count;
	__u32 counter_stride; /* from one CPU's counters to the next; 0 in a per-CPU map */
	__u64 load_time;
	enum_set opcodes, builtins, actions, saved_maps, accumulators; /* what the plans use */
	__u32 aggregation_count, read_mark_count, changed_mark_count;  /* the slots in use */
	__u32 first_accumulator[AGGREGATION_SLOT_COUNT], accumulator_count[AGGREGATION_SLOT_COUNT];
	__u32 interning_slots; /* one bit for each aggregation whose key has text or a stack */
	__u32 bucket_slots;    /* and for each that has buckets */
	__u32 spilling_slots;  /* and for each that can spill */
	/* For a mark that is pushed, the size of its record; else 0. */
	__u32 read_nested_size[MARK_SLOT_COUNT], changed_nested_size[MARK_SLOT_COUNT];
	__u32 kept_top_max;
	__u32 word_count; /* of the context, up to the last that is read */
	__u64 used_words; /* one bit for each */
	struct direct_test direct_tests[DIRECT_TEST_COUNT];
	struct direct_field direct_fields[DIRECT_FIELD_COUNT];
	struct direct_text direct_text;
	__u32 only_pid;		   /* the one traced process, where the task's struct is not read */
	__u64 name_before_exec[2]; /* of that process, if the kernel lacks BTF */
	__u32 self_pid;
	__u32 pid_namespace; /* its inode, or 0 for the initial one */
	__u32 ring_size;
	__u32 piece_count;
	__u32 record_room;	/* the largest capacity; PIECE_SLACK follows it */
	__u32 unwinder_offset;	/* in the scratch area */
	__u32 shortcuts_offset; /* the same; 0 for none */
	__u32 saved_offset[SAVED_MAP_COUNT];
	__u32 saved_size[SAVED_MAP_COUNT];
	__u64 per_cpu_offsets; /* their address, or 0 */
	struct interrupt_layout interrupts;
	__u64 cookie; /* for a raw tracepoint, whose link carries none */
	struct path_offsets paths;
};

struct control {
	__u32 armed;
	/* Which set of aggregate maps takes updates, or which generation of plans runs. */
	__u32 buffer;
	__u64 site_count;	    /* of a pinned set, for its readers */
	__u64 unfollowed;	    /* descendants for which `traced` had no room */
	__u32 has_exited;	    /* by the action `exit` */
	__u32 kept_tops;	    /* see bpf/vm/marks.h */
	__u64 last_file, last_text; /* the ids of struct known_file and struct python_text */
	__u64 lane_words[2];	    /* how many each buffer has given out */
	__u64 last_id;		    /* in a cache line of its own */
};

struct traced_process {
	__u64 started_by; /* a process that started later has only reused the pid */
	__u64 after_exec;
};

/* Every hit in scope ends in exactly one of the first four. */
struct counters {
	__u64 passed;
	__u64 filtered;
	__u64 lost_ring;
	__u64 lost_table;
	__u64 unknown;
	__u64 missed;
};

/* A pinned program has these whatever its plans are, for the predicates of later filters. */
#define PREDICATE_OPCODES                                                                          \
	(BIT(OP_CONSTANT) | BIT(OP_BUILTIN) | BIT(OP_UNAVAILABLE) | BIT(OP_LOAD) | BIT(OP_BITS) |  \
	 BIT(OP_COMPUTE) | BIT(OP_COMPUTE_CONSTANT) | BIT(OP_TEXT) | BIT(OP_BOUNDED_TEXT) |        \
	 BIT(OP_BYTES) | BIT(OP_MATCH) | BIT(OP_SAME_TEXT) | BIT(OP_SAVED_VALUE) |                 \
	 BIT(OP_SAVED_SPAN) | BIT(OP_SAVED_ADDRESS) | BIT(OP_FILTER) | BIT(OP_MODULE_SYMBOL) |     \
	 BIT(OP_HAS_MARK) | BIT(OP_ABSENT) | BIT(OP_SKIP) | BIT(OP_BRANCH) | BIT(OP_PATH) |        \
	 BIT(OP_DENTRY_PATH))

/* What the lean build can run. */
#define LEAN_OPCODES                                                                               \
	(BIT(OP_CONTEXT) | BIT(OP_STORE) | BIT(OP_LOAD) | BIT(OP_BITS) |                           \
	 BIT(OP_COMPUTE_CONSTANT) | BIT(OP_FILTER) | BIT(OP_TEXT) | BIT(OP_CONSTANT) |             \
	 BIT(OP_BUILTIN) | BIT(OP_COMPUTE) | BIT(OP_STORE_COMM) | BIT(OP_STORE_MEMORY))
#define LEAN_BUILTINS (BIT(BUILTIN_PID) | BIT(BUILTIN_TID) | BIT(BUILTIN_SITE) | BIT(BUILTIN_CPU))
#define LEAN_ACCUMULATORS (BIT(ACCUMULATOR_COUNT) | BIT(ACCUMULATOR_SUM))
#define LEAN_HOOKS                                                                                 \
	(BIT(HOOK_KPROBE) | BIT(HOOK_KRETPROBE) | BIT(HOOK_UPROBE) | BIT(HOOK_TRACEPOINT) |        \
	 BIT(HOOK_RAW_TRACEPOINT))
#define LEAN_ACTIONS (BIT(ACTION_EMIT) | BIT(ACTION_AGGREGATE))
