/* Appends UTF-16 or UTF-32 as UTF-8, so that tests and keys treat it as any other text. */
#pragma once

#include "bpf/vm/memory.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define HIGH_SURROGATES 0xd800
#define LOW_SURROGATES 0xdc00
#define SURROGATE_BITS 10

/* The bytes in the low half, and their number in the high one. */
GLOBAL_FUNCTION __u64 encode_utf8(__u32 character)
{
	__u64 groups;

	if (character > 0x10ffff || character - HIGH_SURROGATES < 2 << SURROGATE_BITS)
		character = REPLACEMENT_CHARACTER;
	groups = (character >> 18 | (character >> 4 & 0x3f00) | (character << 10 & 0x3f0000) |
		  (character & 0x3f) << 24 | 0x80808080);
	if (character < 0x80)
		return make_span(character, 1);
	if (character < 0x800)
		return make_span(groups >> 16 | 0xc0, 2);
	return character < 0x10000 ? make_span(groups >> 8 | 0xe0, 3) : make_span(groups | 0xf0, 4);
}

struct wide_loop {
	const struct run *run;
	insn_ref insn;
};

/* A piece never crosses a page, so text that ends at the end of its mapping can be read. */
static __always_inline bool read_wide_piece(struct wide_text_state *wide, insn_ref insn)
{
	__u64 skipped = wide->from % WIDE_PIECE_SIZE;

	wide->piece_end = wide->from - skipped + WIDE_PIECE_SIZE;
	return !read_memory(wide->piece, WIDE_PIECE_SIZE, wide->from - skipped, insn->space);
}

static long append_wide_character(__u32 done, const struct wide_loop *loop)
{
	struct vm_state *vm = loop->run->vm;
	struct wide_text_state *wide = &vm->loop.wide;
	__u64 vreg = vreg_of(loop->insn, 0), encoded;
	__u32 unit = 0;

	if (wide->left && wide->from >= wide->piece_end && !read_wide_piece(wide, loop->insn)) {
		vm->state[vreg] = done || wide->from ? STATE_FAULT : STATE_NULL;
		return 1;
	}
	if (wide->left)
		unit = *(__u32 *)(wide->piece + wide->from % WIDE_PIECE_SIZE);
	if (loop->insn->unit_size == sizeof(__u16))
		unit = (__u16)unit;
	if (wide->high_surrogate && unit - LOW_SURROGATES >= 1 << SURROGATE_BITS) {
		unit = REPLACEMENT_CHARACTER;
	} else if (!unit) {
		return 1;
	} else {
		wide->from += loop->insn->unit_size;
		wide->left--;
		if (wide->high_surrogate)
			unit += 0x10000 - LOW_SURROGATES +
				((wide->high_surrogate - HIGH_SURROGATES) << SURROGATE_BITS);
	}
	wide->high_surrogate = unit - HIGH_SURROGATES < 1 << SURROGATE_BITS ? unit : 0;
	if (wide->high_surrogate)
		return 0;
	encoded = encode_utf8(unit);
	if (wide->length + (encoded >> 32) > wide->room) {
		vm->state[vreg] = STATE_CUT;
		return 1;
	}
	*(__u32 *)record_at(loop->run, vm->used + wide->length) = encoded;
	wide->length += encoded >> 32;
	return 0;
}

static __noinline bool append_wide_text(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	volatile struct wide_text_state *wide = &vm->loop.wide;
	__u64 vreg = vreg_of(insn, 0), next = vreg_of(insn, 1);
	struct wide_loop loop = {.run = run, .insn = insn};

	vm->state[vreg] = worse_state(vm->state[vreg], vm->state[next]);
	/* A character that is not aligned could lie in two pieces. */
	if (vm->vreg[vreg] & (insn->unit_size - 1))
		vm->state[vreg] = worse_state(vm->state[vreg], STATE_UNAVAILABLE);
	if (is_unknown(vm->state[vreg]))
		return goes_on();
	wide->from = vm->vreg[vreg];
	wide->left = vm->vreg[next];
	wide->room = room_for(run, insn->size);
	wide->length = wide->piece_end = wide->high_surrogate = 0;
	bpf_loop(2 * wide->room + 3, append_wide_character, &loop, 0);
	if (!is_unknown(vm->state[vreg]))
		close_span(vm, vreg, wide->room, wide->length);
	return goes_on();
}
