/*
 * A plan is a list of instructions and one final action. The action sends the record to the ring,
 * saves it for a later hit, or uses it as the key of an aggregate. Any other action, and each of
 * several, is an OP_ACT among the instructions.
 */
#pragma once

#include "bpf/abi/agg.h"
#include "bpf/abi/insn.h"

enum ONE_BYTE action {
	ACTION_EMIT = 0,
	ACTION_AGGREGATE = 1,
	ACTION_MARK = 2,	  /* the key is in the first vregs */
	ACTION_SAVE_ENTRY = 3,	  /* the same, for a return probe; such hits are not counted */
	ACTION_WATCH_ENTRY = 4,	  /* only notes returns that the kernel is going to miss */
	ACTION_SAVE_FOR_EXIT = 5, /* saves an entry for the probes on the function's exits */
	ACTION_FOLLOW = 6,	  /* only notes a waypoint */
	ACTION_PUSH = 7,
	ACTION_UNMARK = 8,
	ACTION_EXIT = 9,
	ACTION_NONE = 10, /* the instructions have done it all */
};

/*
 * Whether the action only serves a later return, and gives no event. Such plans also run before the
 * probes are armed, for the returns that come afterwards.
 */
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
	case ACTION_PUSH:
	case ACTION_UNMARK:
	case ACTION_EXIT:
	case ACTION_NONE:
		break;
	}
	return false;
}

/* Whether probes on the function's exits see the return, so that the kernel counts no miss. */
ALWAYS_INLINE bool serves_exit_probes(enum action action)
{
	switch (action) {
	case ACTION_SAVE_FOR_EXIT:
	case ACTION_FOLLOW:
		return true;
	case ACTION_EMIT:
	case ACTION_AGGREGATE:
	case ACTION_MARK:
	case ACTION_PUSH:
	case ACTION_UNMARK:
	case ACTION_EXIT:
	case ACTION_NONE:
	case ACTION_SAVE_ENTRY:
	case ACTION_WATCH_ENTRY:
		break;
	}
	return false;
}

struct plan {
	__u32 first_insn;
	__u32 insn_count;
	__u32 fixed_size; /* the record without its variable part */
	__u32 capacity;
	enum action action;
	__u8 any_task; /* the scope does not apply */
	__u8 needs_time;
	__u8 is_off; /* in a pinned set: hits do not count, but entries are still kept and taken */
	struct accumulator accumulators[AGGREGATE_COUNT]; /* of each aggregation in turn */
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
