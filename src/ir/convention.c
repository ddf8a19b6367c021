/* Turns a function's type into the places of its arguments and its result. */
#include "ir/value.h"

#include <sys/param.h>

#include "base/limits.h"
#include "base/text.h"

#define ABI_VISIT_MAX 4096

struct flattening {
	struct abi_type abi;
	unsigned visits;
	bool is_oddly_packed; /* in a way that GCC and Clang classify differently */
};

static void add_scalar(struct abi_type *abi, const struct type *type, uint64_t offset,
		       uint64_t size)
{
	enum scalar_class class = type->kind != TYPE_FLOAT ? SCALAR_INTEGER
				  : type->name && strstr(type->name, "long double")
					  ? SCALAR_EXTENDED_FLOAT
					  : SCALAR_FLOAT;

	if (abi->scalar_count < ABI_SCALAR_MAX)
		abi->scalars[abi->scalar_count++] =
			(struct abi_scalar){.offset = offset, .size = size, .class = class};
}

static bool states_alignment(const struct type *type)
{
	for (int depth = 0; depth < NESTING_MAX && !type->alignment; depth++)
		if (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED)
			type = type->target;
	return type->alignment;
}

/* A struct is aligned for the declared types of its bitfields, unless it is packed. */
static bool is_odd_member(const struct member *member, uint64_t offset)
{
	uint64_t size = type_size(member->type);

	if (!size || !type_is_number(member->type))
		return false;
	return member->bits
		       ? offset % size
		       : (offset + member->bit_offset / 8) % size && states_alignment(member->type);
}

static void flatten(struct flattening *state, const struct type *type, uint64_t offset,
		    unsigned depth)
{
	struct abi_type *abi = &state->abi;

	type = type_plain(type);
	abi->alignment = MAX(abi->alignment, type->alignment);
	if (depth > NESTING_MAX || ++state->visits > ABI_VISIT_MAX)
		return;
	if (type->kind == TYPE_ARRAY) {
		abi->has_empty_array |= !type->count;
		for (uint64_t index = 0; index < MIN(type->count, 16); index++)
			flatten(state, type->target, offset + index * type_size(type->target),
				depth + 1);
	} else if (type_is_composite(type)) {
		vec_each(member, type_members(type)) {
			uint64_t at = offset + member->bit_offset / 8;

			state->is_oddly_packed |= is_odd_member(member, offset);
			if (member->bits)
				add_scalar(abi, type_integer(1, false), at,
					   (member->bit_offset % 8 + member->bits + 7) / 8);
			else
				flatten(state, member->type, at, depth + 1);
		}
	} else if (type->size) {
		abi->is_misaligned |= offset % type->size != 0;
		abi->alignment = MAX(abi->alignment, MIN(type->size, 16));
		add_scalar(abi, type, offset, type->size);
	}
}

static bool holds_unmovable(const struct type *type, unsigned depth, unsigned *visits)
{
	type = type_plain(type);
	if (depth > NESTING_MAX || ++*visits > ABI_VISIT_MAX)
		return false;
	if (type->kind == TYPE_ARRAY)
		return holds_unmovable(type->target, depth + 1, visits);
	if (type_is_composite(type))
		vec_each(member, type_members(type))
			if (holds_unmovable(member->type, depth + 1, visits))
				return true;
	return type->is_passed_by_address;
}

bool convention_passes_address(const struct type *type)
{
	return holds_unmovable(type, 0, &(unsigned){0});
}

static struct abi_type describe(const struct type *type)
{
	struct flattening state = {.abi.size = type_size(type)};

	flatten(&state, type, 0, 0);
	if (state.abi.is_misaligned)
		state.abi.alignment = MAX(type_plain(type)->alignment, 1);
	return state.abi;
}

bool convention_is_indirect(const struct type *type)
{
	struct abi_type abi = describe(type);

	return convention_passes_address(type) ||
	       abi_place_argument(&(struct abi_call){0}, &abi).is_indirect;
}

bool convention_is_homogeneous(const struct type *type)
{
	struct abi_type abi = describe(type);

	return type_is_composite(type) && abi_is_homogeneous(&abi);
}

bool convention_is_in_doubt(const struct type *type)
{
	struct flattening state = {.abi.size = type_size(type)};

	flatten(&state, type, 0, 0);
	return (state.is_oddly_packed && state.abi.size <= (uint64_t)2 * WORD_SIZE) ||
	       abi_is_in_doubt(&state.abi, type_is_composite(type));
}

static struct abi_location place_result(struct abi_call *call, const struct type *type)
{
	struct abi_type abi = describe(type);

	/* Give it a size too large for any registers. */
	if (convention_passes_address(type))
		abi = (struct abi_type){.size = UINT32_MAX};
	return abi_place_result(call, &abi);
}

static struct value in_registers(struct arena *arena, const struct type *type,
				 const struct abi_location *location)
{
	struct piece *pieces;

	if (type_size(type) <= WORD_SIZE)
		return value_in_expr(type, expr_register(arena, location->words[0]));
	pieces = NEW_ARRAY(arena, struct piece, 2);
	for (size_t word = 0; word < 2; word++)
		pieces[word] = (struct piece){
			.bit_offset = word * 64,
			.bits = 64,
			.value = value_in_expr(NULL, expr_register(arena, location->words[word]))};
	return (struct value){
		.type = type, .place = VALUE_IN_PIECES, .pieces = pieces, .piece_count = 2};
}

static struct value on_stack(struct arena *arena, const struct type *type, uint64_t offset)
{
	return value_in_memory(type, expr_offset(arena, expr_register(arena, REGISTER_SP), offset));
}

struct value convention_argument(struct arena *arena, const struct type *function, size_t index)
{
	const member_vec *parameters = type_members(function);
	struct abi_call call;
	struct abi_location location = place_result(&call, function->target);
	const struct type *declared = parameters->items[index].type, *passed = NULL;
	struct value value;

	for (size_t each = 0; each <= index; each++) {
		struct abi_type abi;

		passed = parameters->items[each].type;
		if (convention_passes_address(passed))
			passed = type_pointer_to(arena, passed);
		abi = describe(passed);
		location = abi_place_argument(&call, &abi);
	}
	passed = location.is_indirect ? type_pointer_to(arena, passed) : passed;
	value = location.in_memory ? on_stack(arena, passed, location.stack_offset)
				   : in_registers(arena, passed, &location);
	return passed == declared ? value : value_in_memory(declared, value_number(arena, &value));
}

bool convention_returns_in_memory(const struct type *type)
{
	struct abi_type abi = describe(type);

	return abi.size > (uint64_t)2 * WORD_SIZE &&
	       abi_place_result(&(struct abi_call){0}, &abi).in_memory;
}

struct value convention_result_in_memory(struct arena *arena, const struct type *type)
{
	return value_in_memory(
		type,
		RETURNS_RESULT_ADDRESS
			? expr_register(arena, REGISTER_RESULT)
			: expr_at_entry(arena, expr_register(arena, REGISTER_RESULT_ADDRESS)));
}

struct value convention_result(struct arena *arena, const struct type *function)
{
	struct abi_location location = place_result(&(struct abi_call){0}, function->target);

	if (location.in_memory)
		return convention_result_in_memory(arena, function->target);
	return in_registers(arena, function->target, &location);
}

struct value convention_word(struct arena *arena, size_t index)
{
	if (index < ARGUMENT_REGISTER_COUNT)
		return value_in_expr(NULL, expr_register(arena, argument_register(index)));
	return on_stack(arena, NULL,
			(index - ARGUMENT_REGISTER_COUNT) * WORD_SIZE + RETURN_ADDRESS_SIZE);
}
