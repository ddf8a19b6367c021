/* A function's parameters, as its debug information declares and places them. */
#include "dwarf/line/rows.h"
#include "dwarf/location/changes.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/stale.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"
#include "lang/rust/representation.h"

bool concrete_child(Dwarf_Die *parent, Dwarf_Die *abstract, Dwarf_Die *concrete)
{
	each_child(child, parent) {
		*concrete = child;
		if (die_origin(child).addr == abstract->addr)
			return true;
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		each_child(packed, &child) {
			*concrete = packed;
			if (die_origin(packed).addr == abstract->addr)
				return true;
		}
	}
	return false;
}

/* GCC declares the hidden parameters of all variants of a constructor, and each has only some. */
static bool is_of_other_variant(Dwarf_Die copy, Dwarf_Die *parameter)
{
	const char *name = dwarf_diename(parameter);
	Dwarf_Die concrete;

	return (same(name, "__in_chrg") || same(name, "__vtt_parm")) &&
	       !concrete_child(&copy, parameter, &concrete);
}

die_vec point_declared(const struct point *point)
{
	Dwarf_Die origin = die_origin(point->copy);
	die_vec all = parameters_of(point->debug, &origin), declared = {0};

	vec_each(each, &all)
		if (!is_of_other_variant(point->copy, each))
			vec_push(point->debug->arena, &declared, *each);
	return declared;
}

static const struct type *of_this_variant(const struct point *point, const struct type *type)
{
	die_vec declared = point_declared(point);
	struct type *variant;

	if (declared.count == type_members(type)->count)
		return type;
	variant = arena_copy(point->debug->arena, type, sizeof(*type));
	variant->members = (member_vec){0};
	vec_each(each, &declared)
		vec_push(point->debug->arena, &variant->members,
			 {.name = dwarf_diename(each), .type = type_of(point->debug, each)});
	return variant;
}

const struct type *point_prototype(const struct point *point)
{
	Dwarf_Die origin = die_origin(point->copy);
	const struct type *type = type_from(point->debug, &origin);
	Dwarf_Die unit = die_unit(origin);

	/* An assembler describes no parameters, and nor does a compiler under -g1. */
	if (type->kind != TYPE_FUNCTION || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler ||
	    (!type_members(type)->count && type->target == &type_void && !is_go(origin) &&
	     !die_flag(&origin, DW_AT_prototyped)))
		return NULL;
	return of_this_variant(point, type);
}

static bool is_in_frame(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	return dwarf_attr(variable, DW_AT_location, &attribute) &&
	       !dwarf_getlocation(&attribute, &operations, &count) && count &&
	       (operations->atom == DW_OP_fbreg ||
		operations->atom == DW_OP_breg0 + DWARF_FRAME_POINTER ||
		operations->atom == DW_OP_breg0 + DWARF_STACK_POINTER);
}

static bool is_register_variable(const struct point *point, Dwarf_Die *variable)
{
	return optimisation_level(point->function) == '0' &&
	       dwarf_hasattr(variable, DW_AT_location) && !has_location_list(variable);
}

/* An optimising compiler says that it has described the function's calls. */
bool point_is_optimised(const struct point *point)
{
	Dwarf_Die function = point->function;
	die_vec parameters = parameters_of(point->debug, &function);

	vec_each(parameter, &parameters)
		if (!is_in_frame(parameter) && !is_register_variable(point, parameter))
			return true;
	if (is_by_gcc(function))
		return line_table_of(point->debug, function)->has_markers ||
		       optimisation_level(function) > '0' || is_link_time_optimised(function);
	return die_flag(&function, DW_AT_call_all_calls) ||
	       die_flag(&function, DW_AT_GNU_all_call_sites);
}

/* Whether the expression reads the stack anywhere but where the caller put the arguments. */
static bool is_own_frame(const struct expr *address)
{
	uint64_t offset;
	const struct expr *base = expr_split_offset(address, &offset);

	if (!base || base->kind != EXPR_CONTEXT || argument_position(base) >= 0)
		return false;
	return base->number == REGISTER_SP ? (int64_t)offset < 0
					   : base->number == REGISTER_FRAME_POINTER;
}

static bool loads_own_frame(const struct expr *expr)
{
	return expr->kind == EXPR_LOAD && is_own_frame(expr->left);
}

bool needs_prologue(const struct value *value)
{
	for (size_t index = 0; index < value->piece_count; index++)
		if (needs_prologue(&value->pieces[index].value))
			return true;
	return value->place != VALUE_IN_PIECES &&
	       ((value->place == VALUE_IN_MEMORY && is_own_frame(value->expr)) ||
		expr_contains(value->expr, loads_own_frame));
}

static struct value at_start(const struct point *point, Dwarf_Die *parameter)
{
	struct value value = variable_value(point, parameter, 0);
	struct point later = *point;

	if (!value_unavailable_reason(&value) || value.pointee)
		return value;
	/* A description that starts a moment later can be of what a first statement assigns. */
	if (is_by_gcc(*parameter) && first_assignment(point, parameter) != ASSIGNMENT_NONE)
		return value;
	value = variable_first_value(point, parameter);
	later.view = 0;
	while (!point->is_inlined && value_unavailable_reason(&value) && !value.pointee &&
	       (later.address = next_entry_address(&later)) && is_at_entry(&later))
		value = variable_first_value(&later, parameter);
	return value;
}

static bool is_bool(const struct type *type)
{
	return same(type_plain(type)->name, "_Bool") || same(type_plain(type)->name, "bool");
}

static struct value where_stored(const struct point *point, Dwarf_Die *variable,
				 const struct value *value)
{
	struct arena *arena = point->debug->arena;
	struct value kept;

	/* Unoptimised GCC assigns to a copy of a bool that came on the stack, and describes the
	 * original. */
	if (is_bool(value->type) && is_by_gcc(*variable) && is_stack_argument(point, value) &&
	    !point_is_optimised(point) && assignments_before(point, variable, point->line).count)
		return value_unavailable(arena, value->type, "not kept at this point");
	if (value->place == VALUE_IN_MEMORY)
		return is_c_or_cxx(*variable) && point_is_optimised(point)
			       ? stored_parts(point, variable, value)
			       : *value;
	if (value->place == VALUE_IN_PIECES)
		return after_assignment(point, variable, value);
	/* Unoptimised GCC names one register for a `register` variable, even where it is dead. */
	if (value->expr->kind == EXPR_CONTEXT && is_register_variable(point, variable) &&
	    !reads_register(point->debug, point->address, value->expr->number))
		return value_unavailable(arena, value->type, "not kept at this point");
	kept = before_assignment(point, variable, value);
	/* Optimised code keeps only the lowest bit of a bool right. */
	if (is_bool(kept.type) && !value_unavailable_reason(&kept) &&
	    kept.expr->kind != EXPR_CONSTANT)
		return value_in_expr(kept.type, expr_bits(arena, kept.expr, 0, 1, false));
	return kept;
}

struct value while_kept(const struct point *point, Dwarf_Die *variable, const struct value *value)
{
	struct value kept = where_stored(point, variable, value);

	return without_stale_parts(point, variable, &kept);
}

/* GCC's DWARF does not say how a class with its own constructors is passed. */
static bool is_unknown_class(const struct point *point, const struct value *value)
{
	return is_by_gcc(point->function) && !point_is_optimised(point) &&
	       type_is_composite(value->type) && !has_known_passing(value->type);
}

/* Rust passes an address on the stack only when no register is left. A parameter takes at most two.
 */
static bool may_be_past_registers(const struct point *point, Dwarf_Die *parameter)
{
	die_vec declared = point_declared(point);
	size_t taken = REGISTER_RESULT_ADDRESS == argument_register(0);

	vec_each(each, &declared) {
		if (each->addr == die_origin(*parameter).addr)
			break;
		taken += type_is_composite(type_of(point->debug, each)) ||
					 type_size(type_of(point->debug, each)) > WORD_SIZE
				 ? 2
				 : 1;
	}
	return taken >= ARGUMENT_REGISTER_COUNT;
}

/*
 * Where the address of a value comes on the stack, LLVM describes that slot as the value. Rust
 * passes more types that way than C does, and DWARF does not say whether a function is extern "C".
 */
static struct value behind_stack_slot(const struct point *point, Dwarf_Die *parameter,
				      struct value value)
{
	struct arena *arena = point->debug->arena;
	struct representation parts;

	if (!is_go(*parameter) && convention_is_indirect(value.type))
		return value_in_memory(value.type,
				       expr_load(arena, value.expr, WORD_SIZE, value.space));
	if (!is_rust(*parameter) || !type_is_composite(value.type) ||
	    type_size(value.type) <= WORD_SIZE || !may_be_past_registers(point, parameter))
		return value;
	parts = representation_of(value.type);
	return parts.count == 2 && !parts.is_doubtful
		       ? value
		       : value_unavailable(arena, value.type,
					   "the stack has either it or its address");
}

static struct value locate(const struct point *point, Dwarf_Die *parameter, bool at_entry)
{
	struct arena *arena = point->debug->arena;
	struct value value = point->starts_call ? at_start(point, parameter)
						: variable_value(point, parameter, 0);

	if (!point->is_inlined && is_stack_argument(point, &value))
		value = behind_stack_slot(point, parameter, value);
	if (at_entry && !point->is_inlined &&
	    (is_rust(*parameter) || is_unknown_class(point, &value)) &&
	    find_before_spill(point, parameter, &value))
		return value;
	if ((at_entry && needs_prologue(&value)) ||
	    (!point->is_inlined && awaits_store(point, &value)))
		return value_unavailable(arena, value.type, "not yet stored by the prologue");
	if (point->is_outside_copy && !has_location_list(parameter))
		return value_unavailable(arena, value.type, "not kept at this point");
	return at_entry && !point->is_inlined ? without_stale_parts(point, parameter, &value)
					      : while_kept(point, parameter, &value);
}

/* Clang's callers do not fill in a struct that the function never looks at. */
static void drop_unpassed(const struct point *point, variable_vec *parameters)
{
	vec_each(each, parameters)
		if (type_is_composite(each->value.type) && !point->is_inlined &&
		    !is_by_gcc(point->function) && point_is_optimised(point) &&
		    is_untouched_argument(point, &each->value))
			each->value = value_unavailable(point->debug->arena, each->value.type,
							"optimised away");
}

variable_vec point_parameters(const struct point *point)
{
	struct debug *debug = point->debug;
	Dwarf_Die copy = point->copy, concrete;
	die_vec declared = point_declared(point);
	bool at_entry = is_at_entry(point);
	variable_vec parameters = {0};

	vec_each(each, &declared)
		vec_push(debug->arena, &parameters,
			 {.name = dwarf_diename(each),
			  .value = concrete_child(&copy, each, &concrete)
					   ? locate(point, &concrete, at_entry)
					   : value_unavailable(debug->arena, type_of(debug, each),
							       "optimised away")});
	/* Past the first statement, a parameter may have been assigned to with no instruction. */
	if (point->starts_call && (at_entry || point->is_inlined) && is_c_or_cxx(copy))
		place_passed(point, &parameters);
	else if (at_entry && (point->starts_call || point->view <= 1))
		(is_go(copy) ? place_go_parameters : fill_in_passed)(point, &parameters);
	if (point->starts_call && is_rust(copy))
		drop_reassigned(point, &parameters);
	if (is_c_or_cxx(copy))
		drop_unpassed(point, &parameters);
	/* The convention knows only the prototype, in which an array has no length. */
	vec_each(each, &parameters)
		if (is_c_or_cxx(copy) && type_is(each->value.type, TYPE_POINTER) &&
		    type_is(type_plain(each->value.type)->target, TYPE_ARRAY) &&
		    concrete_child(&copy, &declared.items[each - parameters.items], &concrete))
			each->value.type = type_at(point, &concrete, 0);
	return parameters;
}
