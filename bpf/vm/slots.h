/*
 * A spec can have several marks and aggregations, and the maps of each take a slot of the program.
 * The loader creates only those in use, so the verifier must see a slot's number as a constant. It
 * then checks the code once for each slot in use, and drops the choice where there is only one.
 */
#pragma once

#include "bpf/vm/run.h"

_Static_assert(MARK_SLOT_COUNT == 4 && AGGREGATION_SLOT_COUNT == 4, "one case for each slot");

/* The barrier keeps clang from computing the value, or loading it ahead of its branch. */
#define OPAQUE(type, value)                                                                        \
	({                                                                                         \
		type opaque = (value);                                                             \
		barrier_var(opaque);                                                               \
		opaque;                                                                            \
	})

/* Turns a number from an instruction into a constant. */
static __always_inline __u64 known_slot(__u32 wanted, __u32 count)
{
	return count > 3 && wanted == 3	  ? OPAQUE(__u64, 3)
	       : count > 2 && wanted == 2 ? OPAQUE(__u64, 2)
	       : count > 1 && wanted == 1 ? OPAQUE(__u64, 1)
					  : OPAQUE(__u64, 0);
}

/*
 * The same as the last argument of a call, with one call instruction for each slot. Linux 7.3
 * merges the states that meet at an instruction, and takes many passes to tell them apart again.
 */
#define CALL_IN_SLOT(slot, function, ...)                                                          \
	({                                                                                         \
		__u64 result = function(__VA_ARGS__, slot);                                        \
		asm volatile("" : "+r"(result) : "i"(slot));                                       \
		result;                                                                            \
	})
#define CALL_FOR_SLOT(wanted, count, ...)                                                          \
	((count) > 3 && (wanted) == 3	? CALL_IN_SLOT(3, __VA_ARGS__)                             \
	 : (count) > 2 && (wanted) == 2 ? CALL_IN_SLOT(2, __VA_ARGS__)                             \
	 : (count) > 1 && (wanted) == 1 ? CALL_IN_SLOT(1, __VA_ARGS__)                             \
					: CALL_IN_SLOT(0, __VA_ARGS__))

#define IN_SLOT(name, slot)                                                                        \
	((slot) == 3   ? OPAQUE(void *, &name##3)                                                  \
	 : (slot) == 2 ? OPAQUE(void *, &name##2)                                                  \
	 : (slot) == 1 ? OPAQUE(void *, &name##1)                                                  \
		       : OPAQUE(void *, &name##0))

/* A table is the maps of one aggregation in one buffer. */
#define TABLE(slot, buffer) ((slot)*2 + (buffer))
#define SLOT_OF(table) (IS_LEAN ? 0 : (table) >> 1)
#define BUFFER_OF(table) ((table)&1)
#define IN_TABLE(name, table)                                                                      \
	(BUFFER_OF(table) ? IN_SLOT(name##1, SLOT_OF(table)) : IN_SLOT(name##0, SLOT_OF(table)))
