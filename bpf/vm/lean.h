/*
 * Straight code for what most plans do. A jump that is taken costs more than the work between two,
 * and the verifier removes those around unused code here, which it cannot do in a loop.
 */
#pragma once

#include "bpf/abi/alu.h"
#include "bpf/vm/memory.h"

/* Only a copy of the context can be read at a varying offset. */
static __always_inline void copy_context(const struct run *run)
{
	__u64 used = settings.in_trampoline ? 0 : settings.used_words;

#pragma unroll
	for (__u32 index = 0; index < CONTEXT_WORD_COUNT; index++)
		if (used & BIT(index))
			run->vm->words[index] = word_of(run->context, index);
}

static __always_inline __u64 read_context(const struct run *run, __u64 index)
{
	return IS_LEAN && !settings.in_trampoline
		       ? run->vm->words[at_most(index, CONTEXT_WORD_COUNT - 1)]
		       : context_word(run->context, index);
}

/* Returns whether it could be read. If not, the value is 0. */
static __always_inline bool read_term(struct vm_state *vm, const volatile struct term *term,
				      __u64 *value)
{
	__u64 word = vm->words[term->word];

	if (term->other_factor)
		word += term->other_factor * vm->words[term->other_word];
	if (term->load_size &&
	    read_word(&word, term->load_size, word + term->distance, term->space)) {
		*value = 0;
		vm->unknown = true;
		return false;
	}
	*value = extract_bits(word, term->first_bit, term->bits, term->is_signed);
	return true;
}

static __always_inline bool passes_direct_tests(struct vm_state *vm)
{
#pragma unroll
	for (__u32 index = 0; index < DIRECT_TEST_COUNT; index++) {
		const volatile struct direct_test *test = &settings.direct_tests[index];

		if (!test->term.bits)
			break;
		if (!read_term(vm, &test->term, vm->vreg) ||
		    (vm->vreg[0] - test->low <= test->span) == test->is_negated)
			return false;
	}
	return true;
}

static __always_inline void store_direct_fields(struct vm_state *vm)
{
	__u8 *record = (__u8 *)(vm + 1);

#pragma unroll
	for (__u32 index = 0; index < DIRECT_FIELD_COUNT; index++) {
		const volatile struct direct_field *field = &settings.direct_fields[index];

		if (!field->term.bits)
			break;
		record[field->state_offset] =
			read_term(vm, &field->term, (__u64 *)(record + field->offset))
				? STATE_OK
				: STATE_FAULT;
	}
}

static __always_inline void store_direct_text(const struct run *run)
{
	const volatile struct direct_text *text = &settings.direct_text;
	struct vm_state *vm = run->vm;
	__u8 *record = (__u8 *)(vm + 1);
	__u64 limit;
	long length;

	if (!text->field.term.bits)
		return;
	vm->state[0] = STATE_FAULT;
	if (read_term(vm, &text->field.term, vm->vreg)) {
		limit = room_for(run, text->size);
		length = read_string(record_at(run, vm->used), at_most(limit + 1, PIECE_SIZE),
				     vm->vreg[0], text->space);
		if (length >= 0) {
			vm->state[0] = STATE_OK;
			close_span(vm, 0, limit, length);
		} else {
			set_vreg(vm, 0, 0, vm->vreg[0] ? STATE_FAULT : STATE_NULL);
			note_unknown(vm, vm->state[0]);
		}
	}
	*(__u64 *)(record + text->field.offset) = vm->vreg[0];
	record[text->field.state_offset] = vm->state[0];
}
