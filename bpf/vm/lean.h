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

	*value = 0;
	if (term->load_size) {
		if (read_memory(value, term->load_size, word + term->distance, term->space)) {
			vm->unknown = true;
			return false;
		}
		word = *value;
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
