/* Which unit a variable's symbol belongs to. */
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"

static bool describes(struct debug *debug, Dwarf_Die *variable, const struct symbol *symbol)
{
	const char *name = dwarf_diename(variable);
	const struct expr *base;
	struct value value;
	uint64_t offset;

	/* A symbol can be mangled, or have a number added. */
	if (!name || !strstr(symbol->name, name))
		return false;
	if (dwarf_hasattr(variable, DW_AT_declaration))
		return symbol->is_global && die_flag(variable, DW_AT_external) &&
		       same(die_text(variable, DW_AT_linkage_name) ?: name, symbol->name);
	if (has_location_list(variable))
		return false;
	value = variable_value(&(struct point){.debug = debug}, variable, 0);
	base = value.place == VALUE_IN_MEMORY ? expr_split_offset(value.expr, &offset) : NULL;
	return base && base->kind == EXPR_ADDRESS && base->number + offset == symbol->address;
}

static bool has_variable(struct debug *debug, Dwarf_Die *scope, const struct symbol *symbol,
			 unsigned depth)
{
	each_child(child, scope)
		if (dwarf_tag(&child) == DW_TAG_variable
			    ? describes(debug, &child, symbol)
			    : depth < NESTING_MAX && has_variable(debug, &child, symbol, depth + 1))
			return true;
	return false;
}

bool debug_unit_knows(struct debug *debug, uint64_t address, const struct symbol *variable)
{
	Dwarf_Die unit;

	return unit_at(debug, address, &unit) && unit_contents(debug, &unit, &unit) &&
	       has_variable(debug, &unit, variable, 0);
}
