#include "dwarf/location/inferred.h"

#include "dwarf/line/line.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"
#include "lang/rust/representation.h"

#define NOT_SHOWN "the code does not show where it is returned"
#define DROPPED "the compiler may have dropped the result"
#define REGISTER_PAIR_SIZE (2ull * WORD_SIZE)

/* Whether the caller passes the address for the result, before all arguments. */
enum evidence {
	ADDRESS_IS_PASSED,
	ADDRESS_IS_NOT_PASSED,
	ADDRESS_IS_IN_DOUBT,
};

static bool is_first_register(const struct expr *expr)
{
	return argument_position(expr) == 0;
}

static bool is_second_register(const struct expr *expr)
{
	return argument_position(expr) == 1;
}

static bool uses_first_register(const struct value *value)
{
	for (size_t index = 0; index < value->piece_count; index++)
		if (uses_first_register(&value->pieces[index].value))
			return true;
	return value->place != VALUE_IN_PIECES && expr_contains(value->expr, is_first_register);
}

static bool starts_in_second_register(const struct value *value)
{
	if (value->place != VALUE_IN_PIECES)
		return expr_contains(value->expr, is_second_register);
	return value->piece_count && !value->pieces->bit_offset &&
	       starts_in_second_register(&value->pieces->value);
}

/* A #[track_caller] function has a hidden argument too, but neither writes there nor returns it. */
static bool is_used_as_result(const struct point *entry)
{
	enum reg reg = REGISTER_RESULT_ADDRESS;
	struct instruction each;

	for (uint64_t at = entry->address;
	     instruction_at(entry->debug, at, &each) && each.flow == FLOW_NEXT &&
	     !(each.writes & REGISTER_BIT(reg));
	     at += each.length)
		if (each.stores ? each.base == reg
				: each.reads == REGISTER_BIT(reg) &&
					  each.writes == REGISTER_BIT(REGISTER_RESULT) &&
					  each.base == REGISTER_NONE)
			return true;
	return false;
}

/* For a function with no argument that could be in that register. */
static enum evidence by_use_of_register(const struct point *entry)
{
	Dwarf_Die function = entry->function;
	register_set bit = REGISTER_BIT(REGISTER_RESULT_ADDRESS);
	struct instruction each;
	Dwarf_Addr end = 0;
	uint64_t at;

	if (is_rust(function)
		    ? is_used_as_result(entry)
		    : reads_register(entry->debug, entry->address, REGISTER_RESULT_ADDRESS))
		return ADDRESS_IS_PASSED;
	dwarf_highpc(&function, &end);
	for (at = entry->address; at < end && instruction_at(entry->debug, at, &each);
	     at += each.length) {
		bool leaves =
			each.flow == FLOW_LEAVE
				? each.is_indirect
				: each.flow != FLOW_NEXT && each.flow != FLOW_CALL &&
					  (each.target < entry->address || each.target >= end);

		/* GCC keeps the address over a call, since it has to return it. */
		if (each.reads & bit || leaves ||
		    (each.flow == FLOW_CALL && !(RETURNS_RESULT_ADDRESS && is_by_gcc(function))))
			return ADDRESS_IS_IN_DOUBT;
		if (each.writes & bit)
			return ADDRESS_IS_NOT_PASSED;
	}
	return end && at >= end ? ADDRESS_IS_NOT_PASSED : ADDRESS_IS_IN_DOUBT;
}

static enum evidence find_evidence(const struct point *point)
{
	enum evidence evidence = ADDRESS_IS_IN_DOUBT;
	struct point entry = *point;
	die_vec declared = point_declared(point);
	bool is_first = true;

	if (!die_entry(&entry.function, &entry.address))
		return evidence;
	entry.view = 0;
	if (REGISTER_RESULT_ADDRESS != argument_register(0))
		return stores_through(entry.debug, entry.address, REGISTER_RESULT_ADDRESS)
			       ? ADDRESS_IS_PASSED
			       : by_use_of_register(&entry);
	vec_each(each, &declared) {
		const struct type *type = type_of(point->debug, each);
		struct value value = value_unavailable(point->debug->arena, type, NOT_SHOWN);
		Dwarf_Die concrete;

		if (!type_size(type) || type_is(type, TYPE_FLOAT))
			continue;
		if (concrete_child(&entry.copy, each, &concrete)) {
			value = variable_first_value(&entry, &concrete);
			find_before_spill(&entry, &concrete, &value);
		}
		if (uses_first_register(&value))
			return ADDRESS_IS_NOT_PASSED;
		if (is_first && starts_in_second_register(&value))
			evidence = ADDRESS_IS_PASSED;
		is_first = false;
	}
	return is_first ? by_use_of_register(&entry) : evidence;
}

static bool holds(const struct type *type, bool (*test)(const struct type *), unsigned *visits)
{
	type = type_plain(type);
	if (++*visits > TYPE_VISIT_MAX || test(type))
		return true;
	if (type_is_composite(type))
		vec_each(member, type_has_variants(type) ? &type->variants : type_members(type))
			if (holds(member->type, test, visits))
				return true;
	return type->kind == TYPE_ARRAY && holds(type->target, test, visits);
}

static bool is_float(const struct type *type)
{
	return type->kind == TYPE_FLOAT;
}

static bool is_vector_or_unknown(const struct type *type)
{
	return type_is_composite(type) ? type_members(type) && type->is_incomplete
				       : type->has_own_convention;
}

struct value class_result(const struct point *point, const struct type *type)
{
	struct arena *arena = point->debug->arena;
	struct value in_memory = convention_result_in_memory(arena, type);
	enum evidence evidence;

	if (!has_usual_convention(point) || !keeps_signature(point) || !is_by_gcc(point->function))
		return value_unavailable(arena, type, "not returned by C's calling convention");
	evidence = find_evidence(point);
	if (holds(type, is_vector_or_unknown, &(unsigned){0}) || has_known_passing(type))
		return value_unavailable(arena, type, "not returned by C's calling convention");
	if (convention_returns_in_memory(type) || evidence == ADDRESS_IS_PASSED)
		return in_memory;
	return evidence == ADDRESS_IS_NOT_PASSED && !convention_is_in_doubt(type)
		       ? convention_result(arena, point_prototype(point))
		       : value_unavailable(arena, type, NOT_SHOWN);
}

static struct value in_scalars(const struct point *point, const struct type *type,
			       const struct representation *parts)
{
	static const enum reg registers[] = {REGISTER_RESULT, REGISTER_SECOND_RESULT};
	struct arena *arena = point->debug->arena;
	struct piece *pieces = NEW_ARRAY(arena, struct piece, 2);
	size_t used = 0;

	for (size_t index = 0; index < parts->count; index++) {
		const struct scalar *scalar = &parts->scalars[index];
		enum reg reg = scalar->is_float ? REGISTER_NONE : registers[used++];

		if (reg != REGISTER_NONE && may_drop_result(point, reg))
			return value_unavailable(arena, type, DROPPED);
		pieces[index] = (struct piece){
			.bit_offset = scalar->offset * 8,
			.bits = scalar->size * 8,
			.value =
				value_in_expr(NULL, expr_bits(arena, expr_register(arena, reg), 0,
							      scalar->is_one_bit ? 1 : 64, false))};
	}
	return (struct value){.type = type,
			      .place = VALUE_IN_PIECES,
			      .pieces = pieces,
			      .piece_count = parts->count};
}

static bool is_packed(const struct type *type)
{
	if (type_is_composite(type))
		vec_each(member, type_members(type))
			if (member->bit_offset / 8 % type_alignment(member->type))
				return true;
	return false;
}

/*
 * The function can be extern "C", which DWARF does not say. So only what both conventions agree on
 * is taken from the type: C puts floats of a struct elsewhere, and a small pair into one register.
 */
struct value rust_result(const struct point *point, const struct type *type)
{
	struct arena *arena = point->debug->arena;
	struct representation parts = representation_of(type);
	uint64_t size = type_size(type);
	bool is_certain_pair = parts.count == 2 && !parts.is_doubtful;
	bool can_be_in_memory =
		(size > WORD_SIZE && !is_certain_pair) || holds(type, is_packed, &(unsigned){0});
	enum evidence evidence = can_be_in_memory ? find_evidence(point) : ADDRESS_IS_NOT_PASSED;
	struct value value;

	if (!size)
		return value_in_memory(type, expr_constant(arena, 0));
	/* LLVM does not make a local function return that address. */
	if (size > REGISTER_PAIR_SIZE ? evidence != ADDRESS_IS_NOT_PASSED
				      : evidence == ADDRESS_IS_PASSED)
		return value_in_memory(
			type, expr_at_entry(arena, expr_register(arena, REGISTER_RESULT_ADDRESS)));
	if (size > REGISTER_PAIR_SIZE || evidence != ADDRESS_IS_NOT_PASSED)
		return value_unavailable(arena, type, NOT_SHOWN);
	if (holds(type, is_float, &(unsigned){0}) &&
	    !(size > WORD_SIZE ? is_certain_pair
			       : type_has_variants(type) && !parts.scalars[0].is_float))
		return value_unavailable(arena, type, "it can be in a vector register");
	if (!parts.count || parts.scalars[0].size > WORD_SIZE)
		parts = (struct representation){
			.count = size > WORD_SIZE ? 2 : 1,
			.scalars = {{.size = WORD_SIZE}, {.offset = WORD_SIZE, .size = WORD_SIZE}}};
	value = in_scalars(point, type, &parts);
	if (value.piece_count == 2 && size <= WORD_SIZE &&
	    !returns_in_register(point, REGISTER_SECOND_RESULT))
		value.piece_count = 1;
	return value;
}
