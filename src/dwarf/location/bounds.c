/* The length of a variable-length array, which DWARF gives as a variable or an expression. */
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

/* NULL for a constant, or for none at all. */
static const struct expr *bound_of(const struct point *point, Dwarf_Die *range, unsigned name,
				   unsigned depth)
{
	struct arena *arena = point->debug->arena;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	struct value value;
	Dwarf_Die variable;
	size_t count;

	if (!dwarf_attr(range, name, &attribute) || !dwarf_formudata(&attribute, &(Dwarf_Word){0}))
		return NULL;
	if (dwarf_formref_die(&attribute, &variable))
		value = variable_value(point, &variable, depth + 1);
	else if (location_at(point, &attribute, &operations, &count))
		value = value_in_expr(NULL,
				      compute(point, &attribute, operations, count, depth + 1));
	else
		return NULL;
	value = value_in_expr(NULL, value_number(arena, &value));
	return is_at_entry(point) && (needs_prologue(&value) || !point_is_optimised(point))
		       ? expr_unavailable(arena, "not yet stored by the prologue")
		       : value.expr;
}

static const struct expr *count_of(const struct point *point, Dwarf_Die *range, unsigned depth)
{
	const struct expr *last = bound_of(point, range, DW_AT_upper_bound, depth);

	return last ? expr_offset(point->debug->arena, last, 1)
		    : bound_of(point, range, DW_AT_count, depth);
}

static struct type *copy_of(const struct point *point, const struct type *type)
{
	return arena_copy(point->debug->arena, type, sizeof(*type));
}

static bool leads_to_open_array(const struct type *type)
{
	for (int depth = 0; type && type->kind != TYPE_FUNCTION && depth < DIMENSION_MAX;
	     depth++, type = type->target)
		if (type->kind == TYPE_ARRAY && !type->count)
			return true;
	return false;
}

const struct type *type_at(const struct point *point, Dwarf_Die *variable, unsigned depth)
{
	const struct type *type = type_of(point->debug, variable);
	struct type *whole, *part;
	Dwarf_Die die = *variable;

	if (!point->function.addr || depth >= REFERENCE_DEPTH_MAX || !leads_to_open_array(type) ||
	    !is_c_or_cxx(die))
		return type;
	whole = part = copy_of(point, type);
	/* One DIE stands for one type, or for all dimensions of an array. */
	for (int level = 0; level < DIMENSION_MAX && leads_to_open_array(part) &&
			    die_reference(&die, DW_AT_type, &die);
	     level++) {
		if (dwarf_tag(&die) != DW_TAG_array_type) {
			part = (struct type *)(part->target = copy_of(point, part->target));
			continue;
		}
		each_child(range, &die) {
			if (part->kind != TYPE_ARRAY)
				break;
			part->dynamic_count = count_of(point, &range, depth);
			part = (struct type *)(part->target = copy_of(point, part->target));
		}
	}
	return whole;
}
