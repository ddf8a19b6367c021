/*
 * What the loader and the BPF programs agree on.
 *
 * A plan is a straight list of operations on a few 64-bit slots, and one final action. Each slot
 * has a state beside its value, so a failed read travels to the output instead of turning into 0.
 * The operations build one record in a scratch area; the action sends it to the ring, saves it for
 * a later hit, or uses it as the key of an aggregate.
 *
 * Pinned sets keep plans, records and rows in the kernel from one release to the next, so a change
 * to a number or a layout here needs a new DESCRIPTION_VERSION (src/plan/description.h).
 */
#pragma once

#include <linux/types.h>

#define SLOT_COUNT 32
#define FROZEN_OP_COUNT 64
#define AGGREGATE_COUNT 16
#define CONTEXT_WORD_COUNT 21
#define COMM_SIZE 16

/* A scratch area can be allocated during a hit, where much larger blocks are hard to come by. */
#define SCRATCH_SIZE_MAX 130000
/* Strings are read in pieces: the verifier wants room for a whole piece past any offset. */
#define PIECE_SIZE 4097
#define PIECE_SLACK (PIECE_SIZE + 7)
#define STACK_DEPTH_MAX 512

#define ONE_BYTE __attribute__((packed))

/* In order of severity: a result takes the worst state of its operands. */
enum ONE_BYTE value_state {
	STATE_OK,
	STATE_CUT,
	STATE_UNAVAILABLE,
	STATE_FAULT,
};

/* "Span" is an offset (low half) and a length (high half) in the variable part of the record. */
enum ONE_BYTE opcode {
	OP_CONSTANT,	/* slot = operand */
	OP_CONTEXT,	/* slot = word `operand` of the context: a register or a raw argument */
	OP_BUILTIN,	/* slot = builtin */
	OP_UNAVAILABLE, /* slot has no value */
	OP_LOAD,	/* slot = `size` bytes at slot + operand */
	OP_BITS,	/* slot = `size` bits of slot from bit `offset`; signed if operand is set */
	OP_COMPUTE,	/* slot = slot OPERATOR next slot */
	OP_COMPUTE_CONSTANT, /* slot = slot OPERATOR operand */
	OP_TEXT,	     /* slot = span of the string at slot, cut after `size` bytes */
	OP_BOUNDED_TEXT,     /* the same, ending after the number of bytes in the next slot */
	OP_BYTES,	     /* slot = span of as many bytes at slot as the next slot says */
	OP_TEXT_LIST,	 /* slot = span of the strings that the NULL-ended array at slot lists */
	OP_KERNEL_STACK, /* slot = span of up to `size` frames */
	/* The same. The direct caller is operand - 1 bytes up, if that is set. The probe is
	 * `offset` bytes past its site, with `state_offset` bytes more on the stack. */
	OP_USER_STACK,
	OP_MATCH,     /* slot = whether the span in slot matches pattern `operand` */
	OP_SAME_TEXT, /* slot = whether the spans in slot and the next are equal */
	/* Takes the record whose key is in the first slots out of `table`. For an entry, `operand`
	 * is an enum without_entry, and the entry's probe is `size` bytes before this one. */
	OP_RECALL,
	OP_SAVED_VALUE,	   /* slot = word at `offset` of the record recalled from `table` */
	OP_SAVED_SPAN,	   /* slot, next slot = address and length of a span in that record */
	OP_SAVED_ADDRESS,  /* slot = address of `offset` in that record */
	OP_SCOPE,	   /* the hit is none of ours unless slot is true */
	OP_FILTER,	   /* the hit is filtered unless slot is true */
	OP_STORE,	   /* record[offset] = slot */
	OP_STORE_MEMORY,   /* record[offset] = `size` bytes at slot + operand */
	OP_STORE_COMM,	   /* record[offset] = the task's name */
	OP_STORE_INTERNED, /* record[offset] = the head link of the span in slot */
	OP_MODULE_SYMBOL,  /* slot = where the module's symbol with the key `operand` is now */
	OP_STACK_COPY, /* slot = span of a stack_copy of up to `size` bytes; `operand` starts it */
	/* Notes that a call passed a waypoint of kind `size`, with the flags in `offset`, and puts
	 * the key of its entry into the first slots. `operand` is the distance to the return
	 * address: in the caller from the probe, and elsewhere from the top of the stack. */
	OP_WAYPOINT,
};

/* What becomes of a return that finds no entry. */
enum without_entry {
	WITHOUT_ENTRY_LOST,
	WITHOUT_ENTRY_IGNORED,
	/* Both ignore it too, unless a new child returns from a call that its parent made. */
	WITHOUT_ENTRY_LOST_IN_CHILD,
	WITHOUT_ENTRY_PASSED_IN_CHILD,
};

/* The instructions that `ret` probes to follow a call without touching its return address. */
enum ONE_BYTE waypoint_kind {
	WAYPOINT_ENTRY,
	WAYPOINT_RETURN,
	WAYPOINT_JUMP,	    /* a tail call of a function whose returns are probed too */
	WAYPOINT_ARRIVAL,   /* the start of such a function */
	WAYPOINT_LOOP,	    /* a jump back to the entry, from the function itself */
	WAYPOINT_OPEN_JUMP, /* one that stays in probed code only if slot STAYS_SLOT says so */
	WAYPOINT_CALL,	    /* in a caller */
	WAYPOINT_RESUME,    /* the instruction after that call */
	WAYPOINT_BYPASS,    /* a jump to that instruction */
};

#define STAYS_SLOT 3
#define WAYPOINT_IN_GOROUTINE 1
#define WAYPOINT_IS_CHAINED 2  /* the site has waypoints other than its entry and returns */
#define WAYPOINT_THROUGH_GOT 4 /* the dynamic linker may run on the way, and change the flags */

enum ONE_BYTE address_space {
	SPACE_BY_ADDRESS,
	SPACE_USER,
	SPACE_KERNEL,
};

enum ONE_BYTE builtin {
	BUILTIN_PID,
	BUILTIN_TID,
	BUILTIN_PPID,
	BUILTIN_UID,
	BUILTIN_CPU,
	BUILTIN_CGROUP,
	BUILTIN_UNDER_CGROUP, /* whether the task is in cgroup `operand` or below it */
	BUILTIN_TASK,
	BUILTIN_COMM_ADDRESS,
	BUILTIN_IMAGE, /* the pid, and above it a tag of its code; `operand` is an enum image_tag */
	BUILTIN_TIME,
	BUILTIN_SITE,
	BUILTIN_SITE_ADDRESS,
	BUILTIN_CONTEXT_ADDRESS,
	BUILTIN_ADDRESS_SPACE, /* only in the programs of sets that the first release pinned */
	BUILTIN_CALLER,
};

/* What the tag covers, beside how often the process has called exec. */
enum image_tag {
	TAG_EXEC_ONLY,
	TAG_FILES_OF_SPAN,  /* the files behind the addresses of the span that is in the slot */
	TAG_FILES_OF_WORDS, /* those behind the `size` addresses at `offset` in the record */
};

/* Set in an image whose tag covers the files, so that all hits of a row had the same ones. */
#define IMAGE_COVERS_FILES (1ull << 63)

enum ONE_BYTE alu {
	ALU_ADD,
	ALU_SUBTRACT,
	ALU_MULTIPLY,
	ALU_DIVIDE,
	ALU_DIVIDE_SIGNED,
	ALU_REMAINDER,
	ALU_REMAINDER_SIGNED,
	ALU_AND,
	ALU_OR,
	ALU_XOR,
	ALU_SHIFT_LEFT,
	ALU_SHIFT_RIGHT,
	ALU_SHIFT_RIGHT_SIGNED,
	ALU_SWAP_BYTES, /* of the low `right` bits */
	ALU_EQUAL,
	ALU_NOT_EQUAL,
	ALU_LESS,
	ALU_LESS_SIGNED,
	ALU_GREATER,
	ALU_GREATER_SIGNED,
	ALU_BOTH,
	ALU_EITHER,
};

enum ONE_BYTE saved_table {
	SAVED_AT_ENTRY,
	SAVED_BY_MARK,
	SAVED_TABLE_COUNT,
};

struct op {
	enum opcode code;
	__u8 slot;
	enum address_space space;
	enum alu alu;
	enum builtin builtin;
	enum saved_table table;
	__u16 offset;
	__u32 size;
	__u32 state_offset; /* where the record keeps the state of the value at `offset` */
	__u64 operand;
};

enum ONE_BYTE action {
	ACTION_EMIT,
	ACTION_AGGREGATE,
	ACTION_MARK,	      /* the key is in the first slots */
	ACTION_SAVE_ENTRY,    /* the same, for a return probe; such hits are not counted */
	ACTION_WATCH_ENTRY,   /* only notes returns that the kernel is going to miss */
	ACTION_SAVE_FOR_EXIT, /* saves an entry for the probes on the function's exits */
	ACTION_FOLLOW,	      /* only notes a waypoint */
};

enum ONE_BYTE tally_kind {
	TALLY_COUNT,
	TALLY_SUM,
	TALLY_MIN,
	TALLY_MAX,
	TALLY_POWERS, /* buckets by power of two */
	TALLY_LINEAR, /* buckets of `step` from `low` */
	TALLY_SKETCH, /* buckets narrow enough for percentiles */
};

/* Tally N takes its value from slot N. */
struct tally {
	enum tally_kind kind;
	__u8 is_signed;
	__u32 step_count;
	__u64 low;
	__u64 high;
	__u64 step;
};

struct plan {
	__u32 first_op;
	__u32 op_count;
	__u32 fixed_size; /* the record without its variable part */
	__u32 capacity;
	enum action action;
	__u8 any_task; /* the scope does not apply */
	__u8 needs_time;
	__u8 is_off; /* in a pinned set: hits do not count, but entries are still kept and taken */
	struct tally tallies[AGGREGATE_COUNT];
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
	HOOK_KPROBE,
	HOOK_KRETPROBE,
	HOOK_UPROBE,
	HOOK_URETPROBE,
	HOOK_RESUME, /* a uprobe on the instruction that a call returns to */
	HOOK_EXIT,   /* a uprobe on the last instruction of a call: the return address is on top */
	HOOK_TRACEPOINT,
	HOOK_RAW_TRACEPOINT,
};

#define HOOK_COUNT (HOOK_RAW_TRACEPOINT + 1)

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
	__u8 frozen;	    /* the one plan is in read-only data */
	__u8 in_trampoline; /* fentry or fexit stands in for the kprobe */
	__u8 has_one_probe; /* whose cookie is here */
	__u8 double_buffer; /* aggregates are read while they are updated */
	__u8 by_process;    /* only the processes in the `traced` map */
	__u8 follows;	    /* and their descendants */
	__u8 pinned;	    /* there are two banks of plans, and `buffer` chooses one */
	__u8 ends_chains;   /* one hit can end several calls */
	__u8 can_stop;	    /* --max-overhead can switch an event off */
	__u8 checks_misses; /* the kernel can skip an entry, and run its return */
	__u32 cpu_count;
	__u64 load_time;
	__u32 opcodes; /* bit sets of what the plans use */
	__u32 builtins;
	__u32 actions;
	__u32 tables;
	__u32 tallies;
	__u32 tally_count;
	__u32 word_count; /* of the context, up to the last that is read */
	__u32 only_pid;	  /* the one traced process, for the lean build */
	__u32 self_pid;
	__u32 pid_namespace; /* its inode, or 0 for the initial one */
	__u32 ring_size;
	__u32 piece_count;
	__u32 record_room; /* the largest capacity; PIECE_SLACK follows it */
	__u32 saved_offset[SAVED_TABLE_COUNT];
	__u32 saved_size[SAVED_TABLE_COUNT];
	__u64 per_cpu_offsets, preempt_count; /* their addresses, or 0 */
	__u64 cookie;			      /* for a raw tracepoint, whose link carries none */
};

struct control {
	__u32 armed;
	__u32 buffer; /* which set of aggregate tables takes updates, or which bank of plans runs */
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

enum stack_top {
	TOP_UNKNOWN,
	TOP_AT_ENTRY, /* a return address, as at a function's first instruction */
	TOP_AT_EXIT,  /* the same, and the function counts as having returned */
};

/* What the reader needs to unwind a stack. The stack's bytes follow, from the stack pointer up. */
struct stack_copy {
	__u32 moved; /* how far the probe is past its site */
	__u32 top;
	__u64 registers[CONTEXT_WORD_COUNT];
};

/* Starts the key of an aggregate's row. */
struct key_header {
	__u32 event;
};

/* Text in a key is a chain of these, so short text is cheap and equal text is the same chain. */
#define LINK_SIZE 48
struct link {
	char bytes[LINK_SIZE];
	__u64 length; /* from here to the end of the chain */
	__u64 next;
};

/* A sum is 128 bits wide. A minimum or maximum is kept so that 0 means none yet. */
struct tally_value {
	__u64 count;
	__u64 low;
	__u64 high;
};

/* The map's value ends after the last tally in use. */
struct row {
	__u64 id;
	__u64 first_time;
	struct tally_value tallies[AGGREGATE_COUNT];
};

#define BUCKET_GROUP_SIZE 16
#define SKETCH_BITS 5
/* Buckets of negative values mirror the others, below this one. */
#define BUCKET_ZERO 4096

struct bucket_key {
	__u64 row;
	__u32 tally;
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

struct machine {
	__u64 slot[SLOT_COUNT];
	__u8 state[SLOT_COUNT];
	__u64 time;
	__u64 work[PATTERN_WORDS + 1]; /* the state of a loop within one operation */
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
#define BIT(n) (1u << (n))
#define LEAN_OPCODES                                                                               \
	(BIT(OP_CONTEXT) | BIT(OP_STORE) | BIT(OP_LOAD) | BIT(OP_BITS) |                           \
	 BIT(OP_COMPUTE_CONSTANT) | BIT(OP_FILTER) | BIT(OP_TEXT) | BIT(OP_CONSTANT) |             \
	 BIT(OP_BUILTIN) | BIT(OP_COMPUTE) | BIT(OP_STORE_COMM) | BIT(OP_STORE_MEMORY))
#define LEAN_BUILTINS (BIT(BUILTIN_PID) | BIT(BUILTIN_TID) | BIT(BUILTIN_SITE) | BIT(BUILTIN_CPU))
#define LEAN_TALLIES (BIT(TALLY_COUNT) | BIT(TALLY_SUM))
#define LEAN_HOOKS (~(BIT(HOOK_URETPROBE) | BIT(HOOK_RESUME) | BIT(HOOK_EXIT)))
#define LEAN_ACTIONS (BIT(ACTION_EMIT) | BIT(ACTION_AGGREGATE))
