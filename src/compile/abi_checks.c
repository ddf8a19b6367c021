/*
 * What the BPF side packs into few bits, and what a pinned set of format 1 keeps in the kernel byte
 * for byte. If a check of the second kind fails, add to the end instead, or start a new format.
 */
#include <stddef.h>

#include "arch/arch.h"
#include "base/limits.h"
#include "bpf/abi/config.h"

#define MAX_OF(type, member) ((1ull << 8 * sizeof(((type *)0)->member)) - 1)
#define LIES_AT(type, member, offset)                                                              \
	_Static_assert(offsetof(struct type, member) == (offset), #type "." #member " of format "  \
									"1")
#define HAS_SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type " of format 1")

_Static_assert(VREG_COUNT <= MAX_OF(struct insn, vreg) && !(VREG_COUNT & (VREG_COUNT - 1)),
	       "a slot's number is a byte, and is masked");
_Static_assert(FIXED_RECORD_MAX <= MAX_OF(struct insn, offset),
	       "any place in a record's fixed part");
_Static_assert(SITE_COUNT_MAX <= COOKIE_MASK && SPEC_COUNT_MAX + SITE_COUNT_MAX <= COOKIE_MASK &&
		       3 * COOKIE_BITS < 64,
	       "a cookie holds a site, an event, a plan and a flag");
_Static_assert(SITE_COUNT_MAX < 1 << RECORD_ACTION_SHIFT &&
		       RECORD_ACTION_COUNT << RECORD_ACTION_SHIFT <= RECORD_IS_UNCOUNTED,
	       "a header holds a site, an action and a flag");
_Static_assert(MARK_KEY_COUNT_MAX <= sizeof(uint64_t), "the states of a key are read as one word");
_Static_assert(AGGREGATE_COUNT <= VREG_COUNT && MARK_KEY_COUNT_MAX <= VREG_COUNT,
	       "each takes a slot");
_Static_assert(REGISTER_COUNT <= CONTEXT_WORD_COUNT, "the context has every register");
_Static_assert(REGISTER_NONE < 8 * sizeof(register_set), "a set has a bit for every register");
_Static_assert(sizeof(enum opcode) == 1 && sizeof(enum builtin) == 1 && sizeof(enum alu) == 1 &&
		       sizeof(enum action) == 1 && sizeof(enum accumulator_kind) == 1 &&
		       sizeof(enum value_state) == 1,
	       "a packed enum grows unasked when a value needs it");

HAS_SIZE(insn, 24);
LIES_AT(insn, vreg, 1);
LIES_AT(insn, space, 2);
LIES_AT(insn, alu, 3);
LIES_AT(insn, builtin, 4);
LIES_AT(insn, saved, 5);
LIES_AT(insn, offset, 6);
LIES_AT(insn, size, 8);
LIES_AT(insn, state_offset, 12);
LIES_AT(insn, operand, 16);

HAS_SIZE(plan, 536);
LIES_AT(plan, insn_count, 4);
LIES_AT(plan, fixed_size, 8);
LIES_AT(plan, capacity, 12);
LIES_AT(plan, action, 16);
LIES_AT(plan, any_task, 17);
LIES_AT(plan, needs_time, 18);
LIES_AT(plan, is_off, 19);
LIES_AT(plan, accumulators, 24);

HAS_SIZE(accumulator, 32);
LIES_AT(accumulator, is_signed, 1);
LIES_AT(accumulator, step_count, 4);
LIES_AT(accumulator, low, 8);
LIES_AT(accumulator, high, 16);
LIES_AT(accumulator, step, 24);

HAS_SIZE(record_header, 56);
LIES_AT(record_header, address, 8);
LIES_AT(record_header, caller, 16);
LIES_AT(record_header, site, 24);
LIES_AT(record_header, cpu, 28);
LIES_AT(record_header, pid, 32);
LIES_AT(record_header, tid, 36);

HAS_SIZE(counters, 48);
HAS_SIZE(chunk, 64);
HAS_SIZE(control, 72);
HAS_SIZE(accumulator_value, 24);
HAS_SIZE(bucket_key, 16);
LIES_AT(bucket_group, heat, 128);
