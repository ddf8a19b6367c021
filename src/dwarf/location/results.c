/* A function's result. DWARF gives only its type, so the calling convention has to place it. */
#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/location/inferred.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "lang/languages.h"
#include "lang/sequence.h"

/* A compiler drops the result of a local function only if no caller uses it. */
static bool is_result_used(const struct point *point)
{
	Dwarf_Die unit = die_unit(point->function);
	struct instruction each;
	Dwarf_Addr base, start, end;

	vec_each(caller, unit_functions(point->debug, &unit))
		for (ptrdiff_t at = 0; (at = dwarf_ranges(caller, at, &base, &start, &end)) > 0;)
			for (; start < end && instruction_at(point->debug, start, &each);
			     start += each.length)
				if (each.flow == FLOW_CALL && each.target == point->address &&
				    reads_register(point->debug, start + each.length,
						   REGISTER_RESULT))
					return true;
	return false;
}

static bool keeps_result(const struct point *point, const struct type *type)
{
	const struct symbol *symbol = symbol_of(point);

	if (is_rust(point->function))
		return !may_drop_result(point, REGISTER_RESULT) &&
		       (type_size(type) <= WORD_SIZE ||
			!may_drop_result(point, REGISTER_SECOND_RESULT));
	if (keeps_signature(point) || !is_c_or_cxx(point->function) ||
	    (symbol && is_by_gcc(point->function) && !symbol_may_drop_result(symbol->name)))
		return true;
	return type_size(type) <= WORD_SIZE && is_result_used(point);
}

/* Rust returns a &str or a slice in the two registers that C would. */
static bool is_wide_pointer(const struct type *type)
{
	return language_of_type(type)->returns_slices_in_registers && type_is_sequence(type) &&
	       type_size(type) == 2ull * WORD_SIZE;
}

/* With ms_abi, the address of a struct result comes in System V's fourth argument register. */
static bool follows_convention(const struct point *point, const struct type *type)
{
	size_t count = point_declared(point).count;

	if (!has_usual_convention(point) || !has_known_passing(type))
		return false;
	if (!is_by_gcc(point->function) || !keeps_signature(point))
		return true;
	return count ? !departs_from_convention(point)
		     : !reads_register(point->debug, point->address, argument_register(3));
}

struct value point_result(const struct point *point, bool *is_inferred)
{
	const struct type *prototype = point_prototype(point), *type = prototype->target;
	struct arena *arena = point->debug->arena;

	if (type_is(type, TYPE_VOID))
		return convention_result(arena, prototype);
	*is_inferred = (!type_is_number(type) ||
			(type_size(type) > WORD_SIZE && is_by_gcc(point->function))) &&
		       !is_wide_pointer(type) && !follows_convention(point, type);
	if (*is_inferred)
		return (is_rust(point->function) ? rust_result : class_result)(point, type);
	if (!keeps_result(point, type))
		return value_unavailable(arena, type, "the compiler may have dropped the result");
	return convention_result(arena, prototype);
}
