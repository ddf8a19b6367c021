/* The VM's state during one hit. The loader needs only its size, for the scratch area. */
#pragma once

#include "bpf/abi/insn.h"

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

/* What a loop within one instruction keeps between its rounds. */
union loop_state {
	struct append_state append;
	struct frame_walk_state walk;
	struct stack_copy_state copy;
	struct restore_state restore;
	struct tagging tagging;
	struct path_state path;
	struct nesting_state nesting;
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
	__u16 repeats;		  /* another call has ended at this same hit */
	__u32 skipping;		  /* how many more instructions */
	__u32 outcome_of_actions; /* the first failure of an OP_ACT */
	__u64 is_taken;
	__u64 last_deferred;	/* where the key has its last text that is yet to be interned */
	__u64 dice, sampled_at; /* for struct cost */
				/* The record follows, and after it the recalled ones. */
};
