/*
 * The instructions of a plan. They run on a few 64-bit virtual registers (vregs). Each vreg has a
 * state beside its value, so a failed read travels to the output instead of turning into 0.
 * Together they build one record in a scratch area. Only the walk of a container goes backwards.
 */
#pragma once

#include "bpf/abi/record.h"

#define VREG_COUNT 32
/* A walk keeps its variables in locals. A hit starts with local 0 at 0. */
#define LOCAL_COUNT 128
/* After so many instructions, a hit takes no more jumps backwards. A uprobe can be preempted. */
#define UPROBE_STEP_MAX 131072
#define ATOMIC_STEP_MAX 8192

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
	OP_UNWIND = 27, /* vreg = span of up to `size` bytes: a user stack as unwind.h has it */
	/* Notes that a call passed `waypoint`, and puts its entry's key in the first vregs. */
	OP_WAYPOINT = 28,
	/* As OP_RECALL for a mark, but it leaves the mark, and the hit goes on if there is none. */
	OP_PEEK = 29,
	OP_HAS_MARK = 30, /* vreg = whether OP_PEEK found a record for `saved` */
	OP_ABSENT = 31,	  /* vreg has no value, and that is no failure */
	OP_SKIP = 32,	  /* skips `skipped` instructions */
	/* The same if vreg is false. If it is unknown, skips `skipped_if_unknown` of them. */
	OP_BRANCH = 33,
	OP_BEGIN_RECORD = 34, /* starts a new record, whose fixed part has `size` bytes */
	OP_ACT = 35,	      /* does `action` with the record and the first vregs */
	OP_PATH = 36,	      /* vreg = span of the path of the `struct path` at vreg */
	OP_DENTRY_PATH = 37,  /* the same for a `struct dentry` */
	OP_FRAME = 38,	      /* vreg = word `operand` of the span in vreg */
	OP_LENGTH = 39,	      /* vreg = the length of the span in vreg */
	/* As OP_BOUNDED_TEXT, for characters of `unit_size` bytes. The span is UTF-8. */
	OP_WIDE_TEXT = 40,
	OP_LOCAL = 41,	   /* vreg = local `operand` */
	OP_SET_LOCAL = 42, /* local `operand` = vreg */
	/* Goes `distance` on from the next instruction; if it `is_conditional`, unless vreg is
	 * true. */
	OP_JUMP = 43,
	OP_BEGIN_STREAM = 44, /* starts a stream of up to `size` bytes; see struct node_header */
	OP_END_STREAM = 45,   /* vreg = its span */
	OP_OPEN_NODE = 46,    /* local `operand` = where a new node starts */
	OP_CLOSE_NODE = 47,   /* ends that node, with the state of vreg, and its value as the tag */
	OP_CLOSE_SPAN = 48,   /* ends that node, whose bytes are the span in vreg */
	OP_PUT_NUMBER = 49,   /* adds a node that holds vreg */
};

/* What becomes of a return that finds no saved entry. */
enum without_entry {
	WITHOUT_ENTRY_LOST = 0,
	WITHOUT_ENTRY_IGNORED = 1,
	/* These two also ignore it, unless a new child returns from a call that its parent made. */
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

#define KEY_CAN_SPILL 1 /* the span follows the head chunk, and its text stays in the record */
#define KEY_IS_UNWOUND 2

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
	BUILTIN_THREAD_POINTER = 16,
	/* Replaces a uretprobe's trampoline in the vreg. `operand` is the stack's growth. */
	BUILTIN_TRUE_RETURN_ADDRESS = 17,
};

#define LAST_BUILTIN BUILTIN_TRUE_RETURN_ADDRESS

/* What the tag covers, beside how often the process has called exec. */
enum exec_tag {
	TAG_EXEC_ONLY = 0,
	TAG_FILES_OF_SPAN = 1, /* the files behind the addresses of the span that is in the vreg */
	/* those behind the `word_count` addresses at `offset` in the record */
	TAG_FILES_OF_WORDS = 2,
	TAG_FILES_IN_STACK = 3, /* none, since an unwound stack has their hash itself */
};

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
	/* A signed integer that orders as the float of `right` bits does. NaN lies past infinity.
	 */
	ALU_FLOAT_ORDER = 22,
};

#define LAST_ALU ALU_FLOAT_ORDER

/* A program has this many slots for the marks that it reads, and as many for those it changes. */
#define MARK_SLOT_COUNT 4

enum ONE_BYTE saved_map {
	SAVED_AT_ENTRY = 0,
	SAVED_BY_MARK = 1, /* of the first slot; those of the others follow */
	SAVED_MAP_COUNT = 1 + MARK_SLOT_COUNT,
};

ALWAYS_INLINE __u32 saved_map_of_slot(__u32 slot)
{
	return (__u32)SAVED_BY_MARK + slot;
}

ALWAYS_INLINE __u32 slot_of_saved_map(__u32 saved)
{
	return saved - (__u32)SAVED_BY_MARK;
}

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
		__u16 frame_count;    /* OP_UNWIND: at most */
		__u16 unit_size;      /* OP_WIDE_TEXT */
		__u16 is_conditional; /* OP_JUMP */
		__u16 slot;	      /* OP_ACT: of the mark's or the aggregation's maps */
	};
	union {
		__u32 size;	      /* in bytes */
		__u32 bits;	      /* OP_BITS */
		__u32 depth;	      /* OP_KERNEL_STACK, OP_USER_STACK */
		__u32 word_count;     /* BUILTIN_EXEC_ID */
		__s32 entry_distance; /* OP_RECALL: how far the entry's probe is before this one */
		__u32 waypoint;	      /* OP_WAYPOINT: an enum waypoint_kind */
		__u32 key_count;      /* OP_PEEK, OP_ACT */
		__u32 skipped;	      /* OP_SKIP, OP_BRANCH */
		__s32 distance;	      /* OP_JUMP */
	};
	union {
		__u32 state_offset; /* where the record keeps the state of the value at `offset` */
		__u32 moved_stack;  /* OP_USER_STACK: how far the stack has grown since the site */
		__u32 record_tag; /* OP_ACT: what the record's header has above the site's number */
	};
	union {
		__u64 operand;
		__u64 is_signed;	  /* OP_BITS */
		__u64 action;		  /* OP_ACT: an enum action */
		__u64 skipped_if_unknown; /* OP_BRANCH */
		__u64 tag;		  /* BUILTIN_EXEC_ID: an enum exec_tag */
		__u64 without_entry;	  /* OP_RECALL of an entry: an enum without_entry */
		/*
		 * OP_USER_STACK: 1 + the place of the direct caller; 0 if unknown. OP_KERNEL_STACK:
		 * whether that is in the link register.
		 */
		__u64 caller_offset;
		/* OP_WAYPOINT: to the return address, in a caller from the probe, and elsewhere
		 * from the top of the stack. */
		__u64 return_distance;
		struct stack_copy_head copy_head; /* OP_UNWIND */
		__u64 key_flags;		  /* OP_STORE_INTERNED */
	};
};

/*
 * The place of a return address is how far up the stack it is. With a link register it is 0 at an
 * entry, this while a function with a frame has not saved it, and else how far up its slot ends.
 */
#define RETURN_IS_LINKED 1

/* A glob as a bit-parallel automaton: bit N says that the first N tokens have matched. */
#define PATTERN_WORDS 4
#define PATTERN_TOKEN_MAX (PATTERN_WORDS * 64 - 1)
struct pattern {
	__u64 advances[256][PATTERN_WORDS];
	__u64 stays[PATTERN_WORDS];
	__u64 accepts[PATTERN_WORDS];
};
