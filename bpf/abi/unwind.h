/*
 * What BPF needs to unwind a user stack by itself, and the form of the stack that it gives.
 *
 * The loader turns a file's CFI into rows, each of which says how to step to the caller from some
 * offset on. The rows of each 64 KiB region of the file lie in leaves, under one directory.
 */
#pragma once

#include "bpf/abi/python.h"

/* A file with the bytes that it has now, as the kernel knows it behind a mapping. */
struct file_key {
	__u64 super_block, inode, size;
	__u32 generation, nanoseconds;
};

struct known_file {
	__u32 id; /* from 1 */
	__u32 is_python;
	struct python_layout python;
};

enum ONE_BYTE step_kind {
	STEP_UNDESCRIBED = 0,
	STEP_TOO_INVOLVED = 1,
	STEP_OUTERMOST = 2,
	STEP_PLAIN = 3,	 /* the CFA is `base` + `offset` */
	STEP_LOADED = 4, /* it is the word there, plus `addend` */
	STEP_PLT = 5,	 /* as STEP_PLAIN, and a word more from byte `addend` of each entry on */
	STEP_SIGNAL = 6,
	/* An interrupted frame is as at an entry. A call from there can have switched stacks. */
	STEP_FRAMELESS = 7,
};

#define SAVED_AT_FRAME_POINTER 127
#define SLOT_OF_BASE 2 /* Go saves a word beyond it */

/*
 * A negative slot counts words from the CFA. With a link register, a large frame can save it at its
 * far end, so a positive slot counts from `base`, where SLOT_OF_BASE is.
 */
struct step_rule {
	__s32 offset;
	enum step_kind kind;
	__u8 base;	    /* an enum reg */
	__s8 frame_pointer; /* the slot of the caller's; 0 if it is unchanged */
	union {
		__u8 addend;
		__s8 return_address; /* with a link register: its slot; 0 if it is still there */
	};
};

#define REGION_BITS 16
/* With this many, a hash map's element just fits 2 KiB. */
#define NODE_LENGTH 192

struct node_key {
	__u32 file, region;
	__u32 index; /* 0 for the directory, whose `starts` are the first of each leaf */
};

struct unwind_node {
	__u64 count;
	__u16 starts[NODE_LENGTH]; /* within the region, in order; the first is 0 in leaf 1 */
	struct step_rule rules[NODE_LENGTH];
};

/* The first word of a stack has these flags, and above them a hash of the files that it passes. */
#define STACK_IS_COPY 1	   /* a struct stack_copy follows, and else the frames */
#define STACK_IS_WHOLE 2   /* it reaches the frame that the CFI calls the outermost */
#define STACK_IS_GUESSED 4 /* it follows frame pointers through a file that had no rows yet */
#define STACK_HAS_JIT 8	   /* it passes code that is in no file */
#define STACK_FLAG_BITS 8

/* A frame is a Python frame, or an address. Unless this is set, that is a return address. */
#define FRAME_IS_EXACT (1ull << 62)
