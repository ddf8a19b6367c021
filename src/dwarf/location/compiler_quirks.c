/*
 * Expressions that the compilers are known to get wrong. A debugger prints a wrong value for each;
 * tests/fixtures/source/generated_values.py finds them.
 */
#include "dwarf/location/values.h"
#include "dwarf/unit/die.h"

static bool is_constant(const Dwarf_Op *operation)
{
	return (operation->atom >= DW_OP_lit0 && operation->atom <= DW_OP_lit31) ||
	       (operation->atom >= DW_OP_const1u && operation->atom <= DW_OP_consts);
}

static bool is_typed(const Dwarf_Op *operation)
{
	return (operation->atom >= DW_OP_const_type && operation->atom <= DW_OP_convert &&
		operation->number) ||
	       (operation->atom >= DW_OP_GNU_const_type && operation->atom <= DW_OP_GNU_convert &&
		operation->number);
}

static bool has_stray_bits(const Dwarf_Op *operation)
{
	return operation->atom == DW_OP_neg || operation->atom == DW_OP_not ||
	       operation->atom == DW_OP_plus || operation->atom == DW_OP_plus_uconst ||
	       operation->atom == DW_OP_minus || operation->atom == DW_OP_mul ||
	       (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31);
}

/*
 * GCC computes in the source's narrow type without saying so. A division or a right shift then
 * brings stray upper bits into the result.
 */
static bool uses_upper_bits(const struct type *type, const Dwarf_Op *operations, size_t index)
{
	unsigned atom = operations[index].atom;

	if (atom == DW_OP_div || atom == DW_OP_mod)
		return !index || !is_typed(&operations[index - 1]);
	return (atom == DW_OP_shr || atom == DW_OP_shra) && index >= 2 &&
	       is_constant(&operations[index - 1]) && has_stray_bits(&operations[index - 2]) &&
	       (!type || type_size(type) < WORD_SIZE);
}

static bool is_in_frame(const struct point *point, const Dwarf_Op *operation)
{
	Dwarf_Die function = point->function;
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;

	if (operation->atom != DW_OP_breg0 + DWARF_FRAME_POINTER)
		return operation->atom == DW_OP_breg0 + DWARF_STACK_POINTER;
	return dwarf_attr(&function, DW_AT_frame_base, &attribute) &&
	       !dwarf_getlocation(&attribute, &base, &count) && count == 1 &&
	       base->atom == DW_OP_reg0 + DWARF_FRAME_POINTER;
}

/* When Clang spills an operand, it can go on to compute with the slot's address. */
static bool forgets_to_load(const struct point *point, const struct type *type,
			    const Dwarf_Op *operation)
{
	unsigned next = operation[1].atom;

	return is_in_frame(point, operation) && next != DW_OP_deref && next != DW_OP_deref_size &&
	       !type_is(type, TYPE_POINTER) &&
	       (next != DW_OP_stack_value || (type && type_size(type) < WORD_SIZE));
}

bool is_misdescribed(const struct point *point, const struct type *type, const Dwarf_Op *operations,
		     size_t count)
{
	bool is_gcc = point->function.addr && is_by_gcc(point->function);

	for (size_t index = 0; point->function.addr && index + 1 < count; index++)
		if (is_gcc ? uses_upper_bits(type, operations, index)
			   : forgets_to_load(point, type, &operations[index]))
			return true;
	return false;
}
