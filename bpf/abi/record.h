/* What a hit builds: an event, a saved entry or mark, or the key of a row. */
#pragma once

#include "arch_registers.h"
#include "bpf/abi/base.h"

#define COMM_SIZE 16
#define STACK_DEPTH_MAX 512

/* Numbered by severity: a result takes the worst state of its operands. */
enum ONE_BYTE value_state {
	STATE_OK = 0,
	STATE_CUT = 1,
	STATE_UNAVAILABLE = 2,
	STATE_FAULT = 3,
	STATE_ABSENT = 4, /* by design, as a field of a mark that `with` did not find is */
	STATE_NULL = 5,	  /* a fault of text at address 0 */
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

/* The time of a saved record that has been taken, and is about to be deleted. */
#define TIME_TAKEN (~0ull)

/* A header's `site` has the site's number, above it the number of its action, and then a flag. */
#define RECORD_ACTION_SHIFT 24
#define RECORD_ACTION_COUNT 8
#define RECORD_SITE(site) ((site) & ((1u << RECORD_ACTION_SHIFT) - 1))
#define RECORD_ACTION(site) ((site) >> RECORD_ACTION_SHIFT & (RECORD_ACTION_COUNT - 1))
/* A hit counts once: another of its records stands for it, or it is counted as lost. */
#define RECORD_IS_UNCOUNTED (1u << 31)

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

/*
 * A stream holds a value whose shape only the hit knows, as one node. A node is this header and
 * `size` bytes, padded to a word: a number, text, an object's own bytes, or more nodes.
 */
struct node_header {
	__u32 size;
	__u16 tag;
	__u16 state;
};

/* Set in an exec id whose tag covers the files, so that all hits of a row had the same ones. */
#define EXEC_ID_COVERS_FILES (1ull << 63)

enum stack_top {
	TOP_UNKNOWN = 0,
	TOP_AT_ENTRY = 1, /* a return address, as at a function's first instruction */
	TOP_AT_EXIT = 2,  /* the same, and the function counts as having returned */
};

struct stack_copy_head {
	__u32 moved; /* how far the probe is past its site */
	__u32 top;   /* an enum stack_top */
};

/*
 * What the reader needs to unwind a stack. A list of Python's runs follows, and then the stack's
 * bytes, from the stack pointer up.
 */
struct stack_copy {
	struct stack_copy_head head;
	__u32 python_length; /* in words */
	__u32 is_python_cut;
	__u64 registers[CONTEXT_WORD_COUNT];
	__u64 word_below; /* the stack pointer. With a link register, Go saves the frame pointer
			     there. */
};
