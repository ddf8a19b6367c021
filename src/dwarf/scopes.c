/* The locals of a point: which are in scope, and which hide others. */
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

struct locals {
	const struct point *point;
	variable_vec found, strays;
};

static bool is_local(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable && dwarf_diename(die) &&
	       !die_flag(die, DW_AT_declaration) && !die_flag(die, DW_AT_artificial);
}

/* A probe fires before its line runs. The line of an arbitrary address says nothing of order. */
static bool is_declared_later(const struct point *point, Dwarf_Die *variable, unsigned margin)
{
	return point->starts_call ||
	       (point->view != VIEW_LAST &&
		die_number(variable, DW_AT_decl_line, 0) + margin > point->line);
}

/* A stack slot is the variable's from the start, and holds leftovers until it is set. */
static struct value value_of_local(const struct point *point, Dwarf_Die *variable)
{
	struct value value = variable_value(point, variable, 0);

	if (value.place != VALUE_IN_MEMORY && awaits_store(point, &value))
		return value_unavailable(point->debug->arena, value.type,
					 "not yet stored by the prologue");
	if (value_is_static(&value) || value_unavailable_reason(&value))
		return value;
	if (has_location_list(variable))
		return while_kept(point, variable, &value);
	if (is_declared_later(point, variable, 1) || (is_at_entry(point) && needs_prologue(&value)))
		return value_unavailable(point->debug->arena, value.type, "not set yet");
	if (point->is_outside_copy)
		return value_unavailable(point->debug->arena, value.type, "not kept at this point");
	return while_kept(point, variable, &value);
}

static struct variable *named(const variable_vec *variables, const char *name)
{
	vec_each(variable, variables)
		if (same(variable->name, name))
			return variable;
	return NULL;
}

static void add_local(struct locals *locals, Dwarf_Die *die)
{
	struct variable variable = {.name = dwarf_diename(die),
				    .value = value_of_local(locals->point, die)};
	struct variable *hidden = named(&locals->found, variable.name);

	if (!hidden)
		vec_push(locals->point->debug->arena, &locals->found, variable);
	else if (!is_declared_later(locals->point, die, 1))
		*hidden = variable;
}

/*
 * A statement's marker can lie outside the code of its block. Then a location list that covers the
 * point shows that the variable is live, but not whether it hides another of its name.
 */
static void add_stray(struct locals *locals, Dwarf_Die *die)
{
	struct variable variable;

	if (!has_location_list(die) || is_declared_later(locals->point, die, 0))
		return;
	variable = (struct variable){.name = dwarf_diename(die),
				     .value = value_of_local(locals->point, die)};
	if (!value_unavailable_reason(&variable.value))
		vec_push(locals->point->debug->arena, &locals->strays, variable);
}

/* A block without code of its own does not say which statements at its address are in it. */
static void doubt_hidden(struct locals *locals, Dwarf_Die *block)
{
	const struct point *point = locals->point;
	Dwarf_Addr low, high;

	if (dwarf_lowpc(block, &low) || dwarf_highpc(block, &high) || low != high ||
	    low != point->address)
		return;
	each_child(child, block) {
		struct variable *hidden =
			is_local(&child) ? named(&locals->found, dwarf_diename(&child)) : NULL;

		if (hidden && !is_declared_later(point, &child, 1))
			hidden->value = value_unavailable(point->debug->arena, hidden->value.type,
							  "another of its name may hide it here");
	}
}

static void add_scope(struct locals *locals, Dwarf_Die *scope, bool holds_point, unsigned depth)
{
	Dwarf_Die origin = die_origin(*scope), concrete;

	if (!holds_point)
		doubt_hidden(locals, scope);
	each_child(child, scope)
		if (is_local(&child))
			(holds_point ? add_local : add_stray)(locals, &child);
	/* A copy leaves out its function's statics, and the locals that it has no use for. */
	if (holds_point && origin.addr != scope->addr)
		each_child(child, &origin)
			if (is_local(&child) && !concrete_child(scope, &child, &concrete))
				add_local(locals, &child);
	each_child(child, scope)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < NESTING_MAX)
			add_scope(locals, &child,
				  holds_point && dwarf_haspc(&child, locals->point->address) > 0,
				  depth + 1);
}

struct value point_own_value(const struct point *point, struct value value)
{
	if (!point->lacks_locations)
		return value;
	return value_unavailable(point->debug->arena, value.type,
				 "the function was folded into another");
}

variable_vec point_variables(const struct point *point)
{
	struct locals locals = {.point = point, .found = point_parameters(point)};
	Dwarf_Die copy = point->copy;

	add_scope(&locals, &copy, true, 0);
	vec_each(stray, &locals.strays)
		if (!named(&locals.found, stray->name))
			vec_push(point->debug->arena, &locals.found, *stray);
	vec_each(each, &locals.found)
		each->value = point_own_value(point, each->value);
	return locals.found;
}

bool point_find_local(const struct point *point, const char *name, struct value *value)
{
	variable_vec variables = point_variables(point);
	const struct variable *variable = named(&variables, name);

	if (variable)
		*value = variable->value;
	return variable;
}

static const struct type *find_in_blocks(struct debug *debug, Dwarf_Die *scope, const char *name,
					 unsigned depth)
{
	const struct type *type = NULL;

	each_child(child, scope) {
		if (is_local(&child) && same(dwarf_diename(&child), name))
			return type_of(debug, &child);
		if (!type && dwarf_tag(&child) == DW_TAG_lexical_block && depth < NESTING_MAX)
			type = find_in_blocks(debug, &child, name, depth + 1);
	}
	return type;
}

const struct type *point_find_elsewhere(const struct point *point, const char *name)
{
	Dwarf_Die origin = die_origin(point->copy);

	return find_in_blocks(point->debug, &origin, name, 0);
}
