/* AAPCS64, which the kernel's C code follows too. */
#include "arch/arch.h"

#include <sys/param.h>

#define PAIR_SIZE ((uint64_t)2 * WORD_SIZE)
#define HOMOGENEOUS_COUNT_MAX 4

/* How many vector registers a float takes, or up to four of one kind with no gap; else 0. */
static size_t vector_count(const struct abi_type *type)
{
	uint64_t size = type->scalar_count ? type->scalars[0].size : 0;
	unsigned covered = 0;

	if (!size || type->size % size || type->size / size > HOMOGENEOUS_COUNT_MAX)
		return 0;
	for (const struct abi_scalar *each = type->scalars;
	     each < type->scalars + type->scalar_count; each++) {
		if (each->class == SCALAR_INTEGER || each->size != size ||
		    each->offset >= type->size)
			return 0;
		covered |= 1u << each->offset / size;
	}
	return covered + 1 == 1u << type->size / size ? type->size / size : 0;
}

/* Only its members' alignment counts for an argument, and not one that is stated for the whole. */
static bool has_wide_scalar(const struct abi_type *type)
{
	for (size_t index = 0; index < type->scalar_count; index++)
		if (type->scalars[index].size > WORD_SIZE)
			return !type->is_misaligned;
	return false;
}

struct abi_location abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	*call = (struct abi_call){0};
	if (vector_count(type))
		return (struct abi_location){.words = {REGISTER_NONE, REGISTER_NONE}};
	return (struct abi_location){.in_memory = type->size > PAIR_SIZE,
				     .words = {REGISTER_RESULT, REGISTER_SECOND_RESULT}};
}

struct abi_location abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	size_t vectors = vector_count(type);
	struct abi_location location = {.is_indirect = !vectors && type->size > PAIR_SIZE,
					.words = {REGISTER_NONE, REGISTER_NONE}};
	size_t words = location.is_indirect ? 1 : howmany(type->size, WORD_SIZE);
	bool is_wide = !location.is_indirect && has_wide_scalar(type);

	/* Once an argument has not fitted, no later one of its kind goes into a register. */
	if (vectors) {
		call->vectors += vectors;
		if (call->vectors <= VECTOR_ARGUMENT_COUNT)
			return location;
	} else {
		call->integers = roundup(call->integers, is_wide ? 2 : 1) + words;
		for (size_t word = 0; word < words; word++)
			location.words[word] = argument_register(call->integers - words + word);
		if (call->integers <= ARGUMENT_REGISTER_COUNT)
			return location;
	}
	location.in_memory = true;
	location.stack_offset = roundup(call->stack, is_wide ? PAIR_SIZE : WORD_SIZE);
	call->stack = location.stack_offset + words * WORD_SIZE;
	return location;
}

/*
 * A stated alignment can be a member's or the whole's, and a struct with a 16-byte member can be
 * packed. An empty member or a bitfield without a name can make floats less than homogeneous.
 */
bool abi_is_in_doubt(const struct abi_type *type, bool is_composite)
{
	bool has_only_floats = type->scalar_count;

	for (size_t index = 0; index < type->scalar_count; index++)
		has_only_floats &= type->scalars[index].class != SCALAR_INTEGER;
	if (type->has_empty_array && vector_count(type))
		return true;
	if (has_only_floats && !vector_count(type) && type->scalar_count <= HOMOGENEOUS_COUNT_MAX &&
	    type->scalars[0].size == type->scalars[type->scalar_count - 1].size)
		return true;
	return is_composite && type->alignment > WORD_SIZE &&
	       (type->size <= PAIR_SIZE || vector_count(type));
}

bool abi_is_homogeneous(const struct abi_type *type)
{
	return vector_count(type);
}
