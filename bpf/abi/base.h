/*
 * This folder is what the loader and the BPF programs agree on.
 *
 * Pinned sets keep programs, plans, records and rows in the kernel from one release to the next. So
 * each enum here states its numbers, and a new value takes the next. A change to a released number,
 * or to a layout that src/compile/abi_checks.c asserts, needs a new MANIFEST_VERSION.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define ONE_BYTE __attribute__((packed))

/* One bit for each value of an enum. */
typedef __u64 enum_set;
#define BIT(value) ((enum_set)1 << (value))
/* A set with one constant in it. Fails to compile if the constant does not fit. */
#define IN_SET(set, value)                                                                         \
	({                                                                                         \
		_Static_assert((value) < 8 * sizeof(enum_set),                                     \
			       #value " does not fit an enum_set");                                \
		((set)&BIT(value)) != 0;                                                           \
	})

#define ALWAYS_INLINE static inline __attribute__((always_inline))
