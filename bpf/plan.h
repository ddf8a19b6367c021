/*
 * What the loader and the BPF programs agree on.
 *
 * A plan is a straight list of instructions on a few 64-bit vregs, and one final action. Each vreg
 * has a state beside its value, so a failed read travels to the output instead of turning into 0.
 * The instructions build one record in a scratch area; the action sends it to the ring, saves it
 * for a later hit, or uses it as the key of an aggregate.
 *
 * Pinned sets keep plans, records and rows in the kernel from one release to the next, so a change
 * to a number or a layout here needs a new MANIFEST_VERSION (src/pinned/format/manifest.h).
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "arch_registers.h"

#define VREG_COUNT 32
#define SPECIALISED_INSN_COUNT 64
#define AGGREGATE_COUNT 16
#define COMM_SIZE 16

/* A scratch area can be allocated during a hit, where much larger blocks are hard to come by. */
#define SCRATCH_SIZE_MAX 130000
/* Strings are read in pieces: the verifier wants room for a whole piece past any offset. */
#define PIECE_SIZE 4097
#define PIECE_SLACK (PIECE_SIZE + 7)
#define STACK_DEPTH_MAX 512

#define ONE_BYTE __attribute__((packed))

/* One bit for each value of an enum. */
typedef __u64 enum_set;
#define BIT(value) ((enum_set)1 << (value))
/* For a constant, which it proves to fit. */
#define IN_SET(set, value)                                                                         \
	({                                                                                         \
		_Static_assert((value) < 8 * sizeof(enum_set),                                     \
			       #value " does not fit an enum_set");                                \
		((set)&BIT(value)) != 0;                                                           \
	})

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Numbered by severity: a result takes the worst state of its operands. */
enum ONE_BYTE value_state {
	STATE_OK = 0,
	STATE_CUT = 1,
	STATE_UNAVAILABLE = 2,
	STATE_FAULT = 3,
};

ALWAYS_INLINE __u8 worse_state(__u8 left, __u8 right)
{
	return left > right ? left : right;
}

/* Whether the value beside this state means nothing. */
ALWAYS_INLINE bool is_unknown(__u8 state)
{
	return state >= (__u8)STATE_UNAVAILABLE;
}

/* "Span" is an offset (low half) and a length (high half) in the variable part of the record. */
enum ONE_BYTE opcode {
	OP_CONSTANT = 0,    /* vreg = operand */
	OP_CONTEXT = 1,	    /* vreg = word `operand` of the context: a register or a raw argument */
	OP_BUILTIN = 2,	    /* vreg = builtin */
	OP_UNAVAILABLE = 3, /* vreg has no value */
	OP_LOAD = 4,	    /* vreg = `size` bytes at vreg + operand */
	OP_BITS = 5, /* vreg = `bits` bits of vreg from `first_bit`, extended as `is_signed` says */
	OP_COMPUTE = 6,		 /* vreg = vreg OPERATOR next vreg */
	OP_COMPUTE_CONSTANT = 7, /* vreg = vreg OPERATOR operand */
	OP_TEXT = 8,		 /* vreg = span of the string at vreg, cut after `size` bytes */
	OP_BOUNDED_TEXT = 9,	 /* the same, ending after the number of bytes in the next vreg */
	OP_BYTES = 10,		 /* vreg = span of as many bytes at vreg as the next vreg says */
	OP_TEXT_LIST = 11, /* vreg = span of the strings that the NULL-ended array at vreg lists */
	OP_KERNEL_STACK = 12, /* vreg = span of up to `depth` frames */
	OP_USER_STACK = 13,   /* the same, by frame pointers */
	OP_MATCH = 14,	      /* vreg = whether the span in vreg matches pattern `operand` */
	OP_SAME_TEXT = 15,    /* vreg = whether the spans in vreg and the next are equal */
	/* Takes the record whose key is in the first vregs out of `saved`. */
	OP_RECALL = 16,
	OP_SAVED_VALUE = 17,	/* vreg = word at `offset` of the record recalled from `saved` */
	OP_SAVED_SPAN = 18,	/* vreg, next vreg = address and length of a span in that record */
	OP_SAVED_ADDRESS = 19,	/* vreg = address of `offset` in that record */
	OP_SCOPE = 20,		/* the hit is none of ours unless vreg is true */
	OP_FILTER = 21,		/* the hit is filtered unless vreg is true */
	OP_STORE = 22,		/* record[offset] = vreg */
	OP_STORE_MEMORY = 23,	/* record[offset] = `size` bytes at vreg + operand */
	OP_STORE_COMM = 24,	/* record[offset] = the task's name */
	OP_STORE_INTERNED = 25, /* record[offset] = the head chunk of the span in vreg */
	OP_MODULE_SYMBOL = 26,	/* vreg = where the module's symbol with the key `operand` is now */
	OP_STACK_COPY = 27,	/* vreg = span of a stack_copy of up to `size` bytes */
	/* Notes that a call passed `waypoint`, and puts the key of its entry into the first vregs.
	 */
	OP_WAYPOINT = 28,
};

/* What becomes of a return that finds no entry. */
enum without_entry {
	WITHOUT_ENTRY_LOST = 0,
	WITHOUT_ENTRY_IGNORED = 1,
	/* Both ignore it too, unless a new child returns from a call that its parent made. */
	WITHOUT_ENTRY_LOST_IN_CHILD = 2,
	WITHOUT_ENTRY_PASSED_IN_CHILD = 3,
};

/* The instructions that `ret` probes to follow a call without touching its return address. */
enum ONE_BYTE waypoint_kind {
	WAYPOINT_ENTRY = 0,
	WAYPOINT_RETURN = 1,
	WAYPOINT_JUMP = 2,	/* a tail call of a function whose returns are probed too */
	WAYPOINT_ARRIVAL = 3,	/* the start of such a function */
	WAYPOINT_LOOP = 4,	/* a jump back to the entry, from the function itself */
	WAYPOINT_OPEN_JUMP = 5, /* one that stays in probed code only if vreg STAYS_VREG says so */
	WAYPOINT_CALL = 6,	/* in a caller */
	WAYPOINT_RESUME = 7,	/* the instruction after that call */
	WAYPOINT_BYPASS = 8,	/* a jump to that instruction */
};

#define STAYS_VREG 3
#define WAYPOINT_IN_GOROUTINE 1
#define WAYPOINT_IS_CHAINED 2  /* the site has waypoints other than its entry and returns */
#define WAYPOINT_THROUGH_GOT 4 /* the dynamic linker may run on the way, and change the flags */

enum ONE_BYTE address_space {
	SPACE_BY_ADDRESS = 0,
	SPACE_USER = 1,
	SPACE_KERNEL = 2,
};

enum ONE_BYTE builtin {
	BUILTIN_PID = 0,
	BUILTIN_TID = 1,
	BUILTIN_PPID = 2,
	BUILTIN_UID = 3,
	BUILTIN_CPU = 4,
	BUILTIN_CGROUP = 5,
	BUILTIN_UNDER_CGROUP = 6, /* whether the task is in cgroup `operand` or below it */
	BUILTIN_TASK = 7,
	BUILTIN_COMM_ADDRESS = 8,
	BUILTIN_EXEC_ID = 9, /* the pid, and above it a tag of its code; see `tag` */
	BUILTIN_TIME = 10,
	BUILTIN_SITE = 11,
	BUILTIN_SITE_ADDRESS = 12,
	BUILTIN_CONTEXT_ADDRESS = 13,
	BUILTIN_ADDRESS_SPACE = 14, /* only in the programs of sets that the first release pinned */
	BUILTIN_CALLER = 15,
};

/* What the tag covers, beside how often the process has called exec. */
enum exec_tag {
	TAG_EXEC_ONLY = 0,
	TAG_FILES_OF_SPAN = 1, /* the files behind the addresses of the span that is in the vreg */
	TAG_FILES_OF_WORDS =
		2, /* those behind the `word_count` addresses at `offset` in the record */
};

/* Set in an exec id whose tag covers the files, so that all hits of a row had the same ones. */
#define EXEC_ID_COVERS_FILES (1ull << 63)

enum ONE_BYTE alu {
	ALU_ADD = 0,
	ALU_SUBTRACT = 1,
	ALU_MULTIPLY = 2,
	ALU_DIVIDE = 3,
	ALU_DIVIDE_SIGNED = 4,
	ALU_REMAINDER = 5,
	ALU_REMAINDER_SIGNED = 6,
	ALU_AND = 7,
	ALU_OR = 8,
	ALU_XOR = 9,
	ALU_SHIFT_LEFT = 10,
	ALU_SHIFT_RIGHT = 11,
	ALU_SHIFT_RIGHT_SIGNED = 12,
	ALU_SWAP_BYTES = 13, /* of the low `right` bits */
	ALU_EQUAL = 14,
	ALU_NOT_EQUAL = 15,
	ALU_LESS = 16,
	ALU_LESS_SIGNED = 17,
	ALU_GREATER = 18,
	ALU_GREATER_SIGNED = 19,
	ALU_BOTH = 20,
	ALU_EITHER = 21,
};

enum ONE_BYTE saved_map {
	SAVED_AT_ENTRY = 0,
	SAVED_BY_MARK = 1,
	SAVED_MAP_COUNT,
};

enum stack_top {
	TOP_UNKNOWN = 0,
	TOP_AT_ENTRY = 1, /* a return address, as at a function's first instruction */
	TOP_AT_EXIT = 2,  /* the same, and the function counts as having returned */
};

struct stack_copy_head {
	__u32 moved; /* how far the probe is past its site */
	__u32 top;   /* an enum stack_top */
};

/* The first member of each union is what most opcodes use. The others name their opcode. */
struct insn {
	enum opcode code;
	__u8 vreg;
	enum address_space space;
	enum alu alu;
	enum builtin builtin;
	enum saved_map saved;
	union {
		__u16 offset;	      /* in a record */
		__u16 first_bit;      /* OP_BITS */
		__u16 moved_bytes;    /* OP_USER_STACK: how far the probe is past its site */
		__u16 waypoint_flags; /* OP_WAYPOINT */
	};
	union {
		__u32 size;	      /* in bytes */
		__u32 bits;	      /* OP_BITS */
		__u32 depth;	      /* OP_KERNEL_STACK, OP_USER_STACK */
		__u32 word_count;     /* BUILTIN_EXEC_ID */
		__s32 entry_distance; /* OP_RECALL: how far the entry's probe is before this one */
		__u32 waypoint;	      /* OP_WAYPOINT: an enum waypoint_kind */
	};
	union {
		__u32 state_offset; /* where the record keeps the state of the value at `offset` */
		__u32 moved_stack;  /* OP_USER_STACK: how far the stack has grown since the site */
	};
	union {
		__u64 operand;
		__u64 is_signed;     /* OP_BITS */
		__u64 tag;	     /* BUILTIN_EXEC_ID: an enum exec_tag */
		__u64 without_entry; /* OP_RECALL of an entry: an enum without_entry */
		/* OP_USER_STACK: 1 + how far up the stack the direct caller is; 0 if unknown. */
		__u64 caller_offset;
		/* OP_WAYPOINT: to the return address, in a caller from the probe, and elsewhere
		 * from the top of the stack. */
		__u64 return_distance;
		struct stack_copy_head copy_head; /* OP_STACK_COPY */
	};
};

enum ONE_BYTE action {
	ACTION_EMIT = 0,
	ACTION_AGGREGATE = 1,
	ACTION_MARK = 2,	  /* the key is in the first vregs */
	ACTION_SAVE_ENTRY = 3,	  /* the same, for a return probe; such hits are not counted */
	ACTION_WATCH_ENTRY = 4,	  /* only notes returns that the kernel is going to miss */
	ACTION_SAVE_FOR_EXIT = 5, /* saves an entry for the probes on the function's exits */
	ACTION_FOLLOW = 6,	  /* only notes a waypoint */
};

/* Such a hit is no event of its own. It runs before the start too, for the returns after it. */
ALWAYS_INLINE bool prepares_return(enum action action)
{
	switch (action) {
	case ACTION_SAVE_ENTRY:
	case ACTION_WATCH_ENTRY:
	case ACTION_SAVE_FOR_EXIT:
	case ACTION_FOLLOW:
		return true;
	case ACTION_EMIT:
	case ACTION_AGGREGATE:
	case ACTION_MARK:
		break;
	}
	return false;
}

/* The return is seen by probes on the function's exits, so the kernel counts no miss for it. */
ALWAYS_INLINE bool serves_exit_probes(enum action action)
{
	switch (action) {
	case ACTION_SAVE_FOR_EXIT:
	case ACTION_FOLLOW:
		return true;
	case ACTION_EMIT:
	case ACTION_AGGREGATE:
	case ACTION_MARK:
	case ACTION_SAVE_ENTRY:
	case ACTION_WATCH_ENTRY:
		break;
	}
	return false;
}

enum ONE_BYTE accumulator_kind {
	ACCUMULATOR_COUNT = 0,
	ACCUMULATOR_SUM = 1,
	ACCUMULATOR_MIN = 2,
	ACCUMULATOR_MAX = 3,
	ACCUMULATOR_POWERS = 4, /* buckets by power of two */
	ACCUMULATOR_LINEAR = 5, /* buckets of `step` from `low` */
	ACCUMULATOR_SKETCH = 6, /* buckets narrow enough for percentiles */
};

/* Accumulator N takes its value from vreg N. */
struct accumulator {
	enum accumulator_kind kind;
	__u8 is_signed;
	__u32 step_count;
	__u64 low;
	__u64 high;
	__u64 step;
};

struct plan {
	__u32 first_insn;
	__u32 insn_count;
	__u32 fixed_size; /* the record without its variable part */
	__u32 capacity;
	enum action action;
	__u8 any_task; /* the scope does not apply */
	__u8 needs_time;
	__u8 is_off; /* in a pinned set: hits do not count, but entries are still kept and taken */
	struct accumulator accumulators[AGGREGATE_COUNT];
};

/* The attach cookie tells a program which site fired. */
#define COOKIE_BITS 21
#define COOKIE_MASK ((1u << COOKIE_BITS) - 1)
#define COOKIE(site, event, plan)                                                                  \
	((__u64)(site) | (__u64)(event) << COOKIE_BITS | (__u64)(plan) << 2 * COOKIE_BITS)
#define COOKIE_SITE(cookie) ((__u32)(cookie)&COOKIE_MASK)
#define COOKIE_EVENT(cookie) ((__u32)((cookie) >> COOKIE_BITS) & COOKIE_MASK)
#define COOKIE_PLAN(cookie) ((__u32)((cookie) >> 2 * COOKIE_BITS) & COOKIE_MASK)
#define COOKIE_IS_STEPPED (1ull << 3 * COOKIE_BITS) /* the kernel single-steps the instruction */

enum ONE_BYTE hook {
	HOOK_KPROBE = 0,
	HOOK_KRETPROBE = 1,
	HOOK_UPROBE = 2,
	HOOK_URETPROBE = 3,
	HOOK_RESUME = 4, /* a uprobe on the instruction that a call returns to */
	HOOK_EXIT =
		5, /* a uprobe on the last instruction of a call: the return address is on top */
	HOOK_TRACEPOINT = 6,
	HOOK_RAW_TRACEPOINT = 7,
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
	case HOOK_COUNT:
		break;
	}
	return false;
}

/* Its context is a record or raw arguments, and not the registers. */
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
	case HOOK_COUNT:
		break;
	}
	return false;
}

/* What an event's probes cost, from one firing in 2^COST_SAMPLE_BITS. */
#define COST_SAMPLE_BITS 4
#define COST_SAMPLE_MAX 200000 /* nanoseconds: a program that took longer was preempted */
struct cost {
	__u64 firings[HOOK_COUNT];
	__u64 stepped;
	__u64 nanoseconds; /* in the program, without the trap */
	__u64 is_stopped;
};

/* Frozen before the load, so that the verifier drops whatever a program does not use. */
struct settings {
	enum hook hook;
	__u8 specialised;     /* the one plan is in read-only data */
	__u8 in_trampoline;   /* fentry or fexit stands in for the kprobe */
	__u8 has_one_probe;   /* whose cookie is here */
	__u8 double_buffer;   /* aggregates are read while they are updated */
	__u8 by_process;      /* only the processes in the `traced` map */
	__u8 follows;	      /* and their descendants */
	__u8 replaces_plans;  /* there are two generations of plans, and `buffer` chooses one */
	__u8 outlives_loader; /* so `self_pid` means nothing, and no guard reads the costs */
	__u8 ends_chains;     /* one hit can end several calls */
	__u8 can_stop;	      /* --max-overhead can switch an event off */
	__u8 checks_misses;   /* the kernel can skip an entry, and run its return */
	__u32 cpu_count;
	__u64 load_time;
	enum_set opcodes, builtins, actions, saved_maps, accumulators; /* what the plans use */
	__u32 accumulator_count;
	__u32 word_count; /* of the context, up to the last that is read */
	__u32 only_pid;	  /* the one traced process, for the lean build */
	__u32 self_pid;
	__u32 pid_namespace; /* its inode, or 0 for the initial one */
	__u32 ring_size;
	__u32 piece_count;
	__u32 record_room; /* the largest capacity; PIECE_SLACK follows it */
	__u32 saved_offset[SAVED_MAP_COUNT];
	__u32 saved_size[SAVED_MAP_COUNT];
	__u64 per_cpu_offsets, preempt_count; /* their addresses, or 0 */
	__u64 cookie;			      /* for a raw tracepoint, whose link carries none */
};

struct control {
	__u32 armed;
	__u32 buffer;	  /* which set of aggregate maps takes updates, or which generation of plans
			     runs */
	__u64 site_count; /* of a pinned set, for its readers */
	__u64 unfollowed; /* descendants for which `traced` had no room */
	__u64 own_cache_line[5];
	__u64 last_id;
};

struct traced_process {
	__u64 started_by; /* a process that started later has only inherited the number */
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

/* The time of a saved record that has been taken, and is about to be deleted. */
#define TIME_TAKEN (~0ull)

/* Starts an event or a saved record. The values' states follow, then the values. */
struct record_header {
	__u64 time;
	__u64 address;
	__u64 caller;
	__u32 site;
	__u32 cpu;
	__u32 pid;
	__u32 tid;
	char comm[COMM_SIZE];
};

/* What the reader needs to unwind a stack. The stack's bytes follow, from the stack pointer up. */
struct stack_copy {
	struct stack_copy_head head;
	__u64 registers[CONTEXT_WORD_COUNT];
};

/* Starts the key of an aggregate's row. */
struct key_header {
	__u32 event;
};

/* Text in a key is a chain of these, so short text is cheap and equal text is the same chain. */
#define TEXT_CHUNK_SIZE 48
struct chunk {
	char bytes[TEXT_CHUNK_SIZE];
	__u64 length; /* from here to the end of the chain */
	__u64 next;
};

/* A sum is 128 bits wide. A minimum or maximum is kept so that 0 means none yet. */
struct accumulator_value {
	__u64 count;
	__u64 low;
	__u64 high;
};

/* The map's value ends after the last accumulator in use. */
struct row {
	__u64 id;
	__u64 first_time;
	struct accumulator_value accumulators[AGGREGATE_COUNT];
};

#define BUCKET_GROUP_SIZE 16
#define SKETCH_BITS 5
/* Buckets of negative values mirror the others, below this one. */
#define BUCKET_ZERO 4096

struct bucket_key {
	__u64 row;
	__u32 accumulator;
	__u32 group;
};

struct bucket_group {
	__u64 counts[BUCKET_GROUP_SIZE];
};

/* A glob as a bit-parallel automaton: bit N says that the first N tokens have matched. */
#define PATTERN_WORDS 4
#define PATTERN_TOKEN_MAX (PATTERN_WORDS * 64 - 1)
struct pattern {
	__u64 advances[256][PATTERN_WORDS];
	__u64 stays[PATTERN_WORDS];
	__u64 accepts[PATTERN_WORDS];
};

struct append_state {
	__u64 from, room, length;
	__u64 element; /* of a list: the string that is being read */
};

struct frame_walk_state {
	__u64 frame_pointer, length;
	struct frame_record {
		__u64 previous, return_address;
	} frame;
};

struct stack_copy_state {
	__u64 from, to, end; /* `to` is in the record, the others on the stack */
	__u64 copied_end;    /* in the record, after the last page that was there */
};

/* Puts the true return addresses into a stack's copy. */
struct restore_state {
	__u64 pending; /* the next struct return_instance */
	__u64 copy_start, stack_pointer, copied_end;
};

struct tagging {
	__u32 first; /* where the record has the addresses */
	__u32 has_failed;
	__u64 hash;
	__u64 start, end; /* of the mapping that was hashed last */
	__u64 inode;
};

/* What a loop within one instruction keeps between its rounds. */
union loop_state {
	struct append_state append;
	struct frame_walk_state walk;
	struct stack_copy_state copy;
	struct restore_state restore;
	struct tagging tagging;
	__u64 live_tokens[PATTERN_WORDS];
	__u64 text_differs;
	__u64 last_chunk; /* counted from 0 */
};

struct vm_state {
	__u64 vreg[VREG_COUNT];
	__u8 state[VREG_COUNT];
	__u64 time;
	union loop_state loop;
	__u32 used;
	__u8 unknown;
	__u8 outcome;
	__u16 repeats; /* another call has ended at this same hit */
	__u64 is_taken;
	__u64 last_deferred;	/* where the key has its last text that is yet to be interned */
	__u64 dice, sampled_at; /* for struct cost */
				/* The record follows, and after it the recalled ones. */
};

/* What the lean build can run. */
#define LEAN_OPCODES                                                                               \
	(BIT(OP_CONTEXT) | BIT(OP_STORE) | BIT(OP_LOAD) | BIT(OP_BITS) |                           \
	 BIT(OP_COMPUTE_CONSTANT) | BIT(OP_FILTER) | BIT(OP_TEXT) | BIT(OP_CONSTANT) |             \
	 BIT(OP_BUILTIN) | BIT(OP_COMPUTE) | BIT(OP_STORE_COMM) | BIT(OP_STORE_MEMORY))
#define LEAN_BUILTINS (BIT(BUILTIN_PID) | BIT(BUILTIN_TID) | BIT(BUILTIN_SITE) | BIT(BUILTIN_CPU))
#define LEAN_ACCUMULATORS (BIT(ACCUMULATOR_COUNT) | BIT(ACCUMULATOR_SUM))
#define LEAN_HOOKS (~(BIT(HOOK_URETPROBE) | BIT(HOOK_RESUME) | BIT(HOOK_EXIT)))
#define LEAN_ACTIONS (BIT(ACTION_EMIT) | BIT(ACTION_AGGREGATE))
