/* The operations that push a constant, an address, a register or the base of the frame. */
#include <sys/param.h>

#include "dwarf/location/addresses.h"
#include "dwarf/location/evaluator.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

/* A location that is not a list describes the body, after the prologue has set up the frame. */
static const struct expr *dwarf_register(struct evaluator *evaluator, uint64_t number)
{
	enum reg reg = register_by_dwarf_number(number);
	const Dwarf_Attribute *attribute = evaluator->attribute;
	const struct point *point = evaluator->point;

	if ((reg != REGISTER_SP && reg != REGISTER_FRAME_POINTER) || !attribute ||
	    attribute->code != DW_AT_location || !point->function.addr)
		return point_register(point, reg);
	/*
	 * GCC uses %sp only where it realigns the stack, and even in a list means the body's %sp.
	 */
	if (reg == REGISTER_SP && is_by_gcc(point->function) && is_at_entry(point))
		return expr_unavailable(evaluator->arena, "its frame is not set up here");
	return attribute->form == DW_FORM_exprloc ? frame_register(point, reg)
						  : point_register(point, reg);
}

bool names_register(const Dwarf_Op *operation, enum reg *reg)
{
	bool is_short = operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;

	*reg = register_by_dwarf_number(is_short ? (uint64_t)operation->atom - DW_OP_reg0
						 : operation->number);
	return is_short || operation->atom == DW_OP_regx;
}

/* The base type that an operation names. Only integers of up to a word can be computed with. */
const struct type *operand_type(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	const struct type *type = NULL;
	Dwarf_Die die;

	if (evaluator->attribute && !dwarf_getlocation_die(evaluator->attribute, operation, &die))
		type = type_plain(type_from(evaluator->point->debug, &die));
	if (!type || type->kind != TYPE_INTEGER || type->size > WORD_SIZE || !type->size) {
		fail(evaluator,
		     type_is(type, TYPE_FLOAT) ? "computed in floating point" : TOO_COMPLEX);
		return NULL;
	}
	return type;
}

static const struct expr *frame_base(struct evaluator *evaluator)
{
	Dwarf_Die function = evaluator->point->function;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	enum reg reg;

	if (!function.addr || evaluator->depth > REFERENCE_DEPTH_MAX ||
	    !dwarf_attr(&function, DW_AT_frame_base, &attribute) ||
	    !location_at(evaluator->point, &attribute, &operations, &count) || !count)
		return expr_unavailable(evaluator->arena, "its frame is not described");
	if (count == 1 && names_register(operations, &reg))
		return frame_register(evaluator->point, reg);
	return compute(evaluator->point, &attribute, operations, count, evaluator->depth + 1);
}

static const struct expr *entry_value(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	Dwarf_Attribute inner;
	Dwarf_Op *operations;
	size_t count;
	enum reg reg;

	if (!evaluator->attribute ||
	    dwarf_getlocation_attr(evaluator->attribute, operation, &inner) ||
	    dwarf_getlocation(&inner, &operations, &count) || count != 1 ||
	    !names_register(operations, &reg))
		return expr_unavailable(evaluator->arena, "overwritten since the function's entry");
	return register_at_entry(evaluator->point, reg);
}

static const struct expr *dropped_parameter(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	struct passed wanted = {.reg = REGISTER_NONE};
	const struct expr *expr = NULL;

	if (evaluator->attribute &&
	    !dwarf_getlocation_die(evaluator->attribute, operation, &wanted.parameter))
		expr = passed_by_caller(evaluator->point, &wanted);
	return expr ?: expr_unavailable(evaluator->arena, "not passed to this clone");
}

static void push_recovered(struct evaluator *evaluator, const struct expr *expr)
{
	push(evaluator, (struct item){.expr = expr,
				      .type = NULL,
				      .weight = expr->kind == EXPR_ALU ? WEIGHT_MAX / 3 : 1});
}

/* An address, or a constant, that is kept in .debug_addr. */
static void push_indexed(struct evaluator *evaluator, const Dwarf_Op *operation, bool is_address)
{
	Dwarf_Attribute found;
	uint64_t number;

	if (!evaluator->attribute ||
	    dwarf_getlocation_attr(evaluator->attribute, operation, &found) ||
	    (is_address ? dwarf_formaddr(&found, &number) : dwarf_formudata(&found, &number)))
		fail(evaluator, "its location is damaged");
	else
		push_expr(evaluator,
			  is_address ? binary_address_expr(evaluator->point->debug->binary, number)
				     : expr_constant(evaluator->arena, number));
}

static void push_typed_constant(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	const struct type *type = operand_type(evaluator, operation);
	Dwarf_Attribute found;
	Dwarf_Block block;
	uint64_t number = 0;

	if (!type || dwarf_getlocation_attr(evaluator->attribute, operation, &found) ||
	    dwarf_formblock(&found, &block))
		return fail(evaluator, TOO_COMPLEX);
	memcpy(&number, block.data, MIN(block.length, sizeof(number)));
	push(evaluator, (struct item){.expr = expr_constant(evaluator->arena, number),
				      .type = type,
				      .weight = 1});
}

bool run_operand(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	struct arena *arena = evaluator->arena;
	unsigned atom = operation->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push_expr(evaluator, expr_constant(arena, atom - DW_OP_lit0));
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push_expr(evaluator, expr_constant(arena, operation->number));
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push_expr(evaluator,
			  expr_offset(arena, dwarf_register(evaluator, atom - DW_OP_breg0),
				      operation->number));
	else if (atom == DW_OP_bregx)
		push_expr(evaluator,
			  expr_offset(arena, dwarf_register(evaluator, operation->number),
				      operation->number2));
	else if (atom == DW_OP_fbreg)
		push_expr(evaluator, expr_offset(arena, frame_base(evaluator), operation->number));
	else if (atom == DW_OP_call_frame_cfa && evaluator->point->function.addr)
		push_expr(evaluator, cfa_at(evaluator->point));
	else if (atom == DW_OP_addr)
		push_expr(evaluator,
			  binary_address_expr(evaluator->point->debug->binary, operation->number));
	else if (atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index)
		push_indexed(evaluator, operation, true);
	else if (atom == DW_OP_constx || atom == DW_OP_GNU_const_index)
		push_indexed(evaluator, operation, false);
	else if (atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value)
		push_recovered(evaluator, entry_value(evaluator, operation));
	else if (atom == DW_OP_GNU_parameter_ref)
		push_recovered(evaluator, dropped_parameter(evaluator, operation));
	else if (atom == DW_OP_const_type || atom == DW_OP_GNU_const_type)
		push_typed_constant(evaluator, operation);
	else if (atom == DW_OP_regval_type || atom == DW_OP_GNU_regval_type)
		push(evaluator, (struct item){.expr = dwarf_register(evaluator, operation->number),
					      .type = operand_type(evaluator, operation),
					      .weight = 1});
	else
		return false;
	return true;
}
