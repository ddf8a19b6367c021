/* The VM's state during one hit. The loader needs only its size, for the scratch area. */
#pragma once

#include "bpf/abi/agg.h"
#include "bpf/abi/insn.h"
#include "bpf/abi/unwind.h"

/* A scratch area can be allocated during a hit, where much larger allocations tend to fail. */
#define SCRATCH_SIZE_MAX 130000
/* Strings are read in pieces: the verifier wants room for a whole piece past any offset. */
#define PIECE_SIZE 4097
#define PIECE_SLACK (PIECE_SIZE + 7)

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

/* The loop that puts the true return addresses into a stack's copy. */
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

#define PATH_PIECE_COUNT 4

struct path_state {
	__u64 dentry, mount; /* how far up the walk has come; the mount is 0 if it is not known */
	__u64 root_dentry, root_mount;
	__u64 ancestor, link, mnt_ns; /* while a mount is looked for */
	__u64 start, length;
	__u64 pieces[PATH_PIECE_COUNT]; /* the strings that make up the result, or 0 */
	char digits[24];
};

struct nesting_state {
	__u64 node; /* the key of the record that is pushed or popped */
	__u64 outcome;
};

#define WIDE_PIECE_SIZE 128

struct wide_text_state {
	__u64 from, left; /* `left` is in characters */
	__u64 length, room;
	__u64 piece_end; /* `piece` has the bytes from the last multiple of its size up to here */
	__u64 high_surrogate;
	__u8 piece[WIDE_PIECE_SIZE + sizeof(__u32)];
};

/* What a loop within one instruction keeps between its rounds. */
union loop_state {
	struct append_state append;
	struct frame_walk_state walk;
	struct stack_copy_state copy;
	struct restore_state restore;
	struct tagging tagging;
	struct path_state path;
	struct nesting_state nesting;
	struct wide_text_state wide;
	__u64 live_tokens[PATTERN_WORDS];
	__u64 text_differs;
	__u64 last_chunk; /* counted from 0 */
};

struct walk_state {
	__u32 next_insn;
	__u32 must_finish; /* the hit is out of steps */
	__u32 stream_start, stream_end;
	__u64 is_full; /* the stream is */
	__u64 local[LOCAL_COUNT];
	__u8 state[LOCAL_COUNT];
};

struct vm_state {
	union {
		struct walk_state walk;
		__u64 words[CONTEXT_WORD_COUNT]; /* of the context, in the lean build */
	};
	__u64 vreg[VREG_COUNT];
	__u8 state[VREG_COUNT];
	__u64 time;
	union loop_state loop;
	__u32 used;
	__u8 unknown;
	__u8 outcome;
	__u16 repeats;		  /* another call has ended at this same hit */
	__u32 skipping;		  /* how many more instructions */
	__u32 outcome_of_actions; /* the first failure of an OP_ACT */
	__u64 is_taken;
	__u64 is_spare;
	__u64 last_deferred; /* where the key has its last text that is yet to be interned */
	/* For struct cost. A sample stands for `rarity` + 1 units, which is a power of two. */
	__u64 dice, rarity, sampled_at, last_sampled_at;
	__u64 return_distance; /* from the top of the stack, at an exit */
	__u64 must_spill;
	__u64 ids;	      /* of the process and the thread, in the lean build */
	__u64 unannounced;    /* bytes sent to the ring since it was last looked at */
	char comm[COMM_SIZE]; /* for BUILTIN_COMM_ADDRESS, where the kernel lacks BTF */
	struct spill spill;
	/* The record follows, after it the recalled ones, and then any unwinder or shortcuts. */
};

/* The lean build remembers the lanes of short keys, since a look-up costs more than all else. */
#define SHORTCUT_KEY_WORDS 4
#define SHORTCUT_BITS 6
struct shortcuts {
	struct shortcut {
		__u64 key[SHORTCUT_KEY_WORDS];
		__u64 epoch; /* of the buffer, and below it the buffer's number */
		__u64 lane;
	} entries[1 << SHORTCUT_BITS];
};

struct code_mapping {
	__u64 start, end;
	__u64 base; /* where the start of its file would be */
	__u32 file; /* the id; 0 if the file is not known */
	__u16 has_file;
	__u16 is_memfd; /* which a JIT can generate code into */
};

#define MAPLE_NODE_WORDS 32

struct found_mapping {
	struct code_mapping mapping;
	struct file_key key;
	__u64 inode; /* its address in the kernel, or 0 */
};

struct mapping_search {
	__u64 node[MAPLE_NODE_WORDS];
	struct found_mapping found;
};

#define MAPPINGS_KEPT 8

struct mapping_cache {
	struct mappings_version {
		__u64 cache, mm, start_time, changes;
	} kept, now;
	__u64 count;
	struct found_mapping entries[MAPPINGS_KEPT];
	struct mapping_search search;
};

struct python_walk {
	struct python_layout layout;
	__u64 base; /* the address of layout.loop; 0 until an interpreter is met */
	__u64 interpreter, thread, cframe, frame;
	__u32 is_read, is_cut;
	__u32 length, anchor; /* of `runs`, and where its last anchor is */
	__u32 merged;	      /* so much of `runs` is in the stack */
	__u32 last_file_id;
	__u64 last_file;
	struct line_search {
		__u64 table, next, end;
		__s64 left; /* how many instructions lie before the one that is wanted */
		__s32 line;
		__u32 has_line;
	} lines;
	__u64 object_start, object_end; /* of the part of `object` that could be read */
	__u8 object[PYTHON_OBJECT_SIZE + 8];
	struct python_text text;
	__u64 runs[PYTHON_RUNS_LENGTH];
};

#define WINDOW_SIZE 1024

/* OP_UNWIND's state. Only a program that has the instruction has room for it. */
struct unwinder {
	__u64 registers[CONTEXT_WORD_COUNT];
	__u64 address, stack_pointer, frame_pointer; /* of the frame that is next */
	__u64 flags, hash;
	__u64 trampoline; /* of uretprobes */
	__u32 start, depth, depth_max;
	__u8 top;	     /* an enum stack_top, for the first step */
	__u8 is_interrupted; /* so `address` is exact, and `registers` are this frame's */
	__u8 has_ended, needs_reader;
	__u16 is_off_rules; /* it has followed a frame pointer, so it can be astray */
	__u16 has_rough_stack_pointer;
	__u32 mapping_count;
	struct code_mapping mapping, mappings[MAPPINGS_KEPT]; /* those of this stack */
	struct mapping_cache cache;
	__u64 window_start, window_size; /* of the user memory that was read last */
	__u8 window[WINDOW_SIZE + 8];
	struct python_walk python;
};
