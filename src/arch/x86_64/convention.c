/* The System V calling convention, which the kernel's C code follows too. */
#include "arch/arch.h"

#include <sys/param.h>

enum word_class {
	WORD_EMPTY,
	WORD_VECTOR,
	WORD_INTEGER
};

/* False if the type goes in memory. */
static bool classify(const struct abi_type *type, enum word_class words[2])
{
	words[0] = words[1] = WORD_EMPTY;
	if (type->size > (uint64_t)2 * WORD_SIZE || type->is_misaligned)
		return false;
	for (size_t index = 0; index < type->scalar_count; index++) {
		const struct abi_scalar *scalar = &type->scalars[index];
		enum word_class class =
			scalar->class == SCALAR_INTEGER ? WORD_INTEGER : WORD_VECTOR;
		/* A 16-byte float or vector takes one register, not two. */
		uint64_t size = class == WORD_VECTOR && scalar->size > WORD_SIZE ? 1 : scalar->size;

		if (scalar->class == SCALAR_EXTENDED_FLOAT)
			return false;
		for (size_t word = scalar->offset / WORD_SIZE;
		     word < 2 && word * WORD_SIZE < scalar->offset + size; word++)
			if (words[word] != WORD_INTEGER)
				words[word] = class;
	}
	return true;
}

static bool is_only_extended_floats(const struct abi_type *type)
{
	return type->scalar_count == 1 && type->scalars[0].class == SCALAR_EXTENDED_FLOAT &&
	       type->scalars[0].size == type->size;
}

struct abi_location abi_place_result(struct abi_call *call, const struct abi_type *type)
{
	struct abi_location location = {.words = {REGISTER_NONE, REGISTER_NONE}};
	enum word_class words[2];

	*call = (struct abi_call){0};
	if (is_only_extended_floats(type))
		return location;
	if (!classify(type, words)) {
		location.in_memory = true;
		call->integers = 1;
		return location;
	}
	if (words[0] == WORD_INTEGER)
		location.words[0] = REGISTER_RESULT;
	if (words[1] == WORD_INTEGER)
		location.words[1] =
			words[0] == WORD_INTEGER ? REGISTER_SECOND_RESULT : REGISTER_RESULT;
	return location;
}

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

struct abi_location abi_place_argument(struct abi_call *call, const struct abi_type *type)
{
	struct abi_location location = {.words = {REGISTER_NONE, REGISTER_NONE}};
	struct abi_call after = *call;
	enum word_class words[2];

	if (classify(type, words)) {
		for (size_t word = 0; word < 2; word++) {
			if (words[word] == WORD_INTEGER)
				location.words[word] = argument_register(after.integers++);
			after.vectors += words[word] == WORD_VECTOR;
		}
		if (after.integers <= ARGUMENT_REGISTER_COUNT &&
		    after.vectors <= VECTOR_ARGUMENT_COUNT) {
			*call = after;
			return location;
		}
	}
	call->stack =
		align_up(call->stack, type->alignment > WORD_SIZE ? type->alignment : WORD_SIZE);
	/* The return address lies below the arguments. */
	location =
		(struct abi_location){.in_memory = true, .stack_offset = call->stack + WORD_SIZE};
	call->stack += align_up(type->size, WORD_SIZE);
	return location;
}

/* A bitfield without a name is not described, and can move a float to an integer register. */
static bool has_unexplained_gap(const struct abi_type *abi)
{
	uint64_t end = 0;

	for (const struct abi_scalar *each = abi->scalars; each < abi->scalars + abi->scalar_count;
	     each++) {
		if (each->offset >= end + each->size)
			return true;
		end = MAX(end, each->offset + each->size);
	}
	return abi->size >= end + abi->alignment;
}

bool abi_is_in_doubt(const struct abi_type *abi, bool is_composite)
{
	bool has_wide_scalar = false;
	unsigned classes = 0;

	for (size_t index = 0; index < abi->scalar_count; index++) {
		classes |= 1u << abi->scalars[index].class;
		has_wide_scalar |= abi->scalars[index].size > WORD_SIZE;
	}
	/* Nothing says whether such a struct is packed, which decides where on the stack it is. */
	if (abi->size > (uint64_t)2 * WORD_SIZE)
		return has_wide_scalar && is_composite;
	return classes & 1u << SCALAR_EXTENDED_FLOAT
		       ? abi->scalar_count > 1
		       : classes & 1u << SCALAR_FLOAT && has_unexplained_gap(abi);
}

/* Each word of a struct is classified by itself. */
bool abi_is_homogeneous(const struct abi_type *type)
{
	(void)type;
	return false;
}
