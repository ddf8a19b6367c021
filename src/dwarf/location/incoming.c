/*
 * What the caller passed. At the very entry DWARF often says something else: a place that the
 * prologue has yet to fill, or the value that the first statements assign without any instruction.
 * So the calling convention comes first, wherever the compiler cannot have departed from it.
 */
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/location/changes.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "elf/symtab.h"

#define USE_DISTANCE 48

static bool is_passed_plainly(const struct type *type, unsigned depth, unsigned *visits)
{
	type = type_plain(type);
	if (depth > NESTING_MAX || ++*visits > TYPE_VISIT_MAX)
		return false;
	if (type_is_composite(type))
		vec_each(member, type_members(type))
			if (!is_passed_plainly(member->type, depth + 1, visits))
				return false;
	return !type->has_own_convention && !type->is_incomplete &&
	       (type->kind != TYPE_ARRAY || is_passed_plainly(type->target, depth + 1, visits));
}

bool has_known_passing(const struct type *type)
{
	return convention_passes_address(type) ||
	       (is_passed_plainly(type, 0, &(unsigned){0}) && !convention_is_in_doubt(type));
}

const struct symbol *symbol_of(const struct point *point)
{
	Dwarf_Die function = point->function;
	uint64_t entry;

	return die_entry(&function, &entry)
		       ? function_symbol_at(binary_symbols(point->debug->binary), entry)
		       : NULL;
}

bool has_usual_convention(const struct point *point)
{
	Dwarf_Die function = point->function;

	return !point->is_inlined && is_c_or_cxx(function) &&
	       die_number(&function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
}

/* GCC renames a function whose signature it changes. Clang changes a local one in silence,
 * and link-time optimisation can make any function local. */
bool keeps_signature(const struct point *point)
{
	Dwarf_Die function = point->function;
	const struct symbol *symbol = symbol_of(point);

	if (!symbol || symbol_is_clone(symbol->name))
		return false;
	return is_by_gcc(function) || !point_is_optimised(point) ||
	       (die_flag(&function, DW_AT_external) && symbol->is_global);
}

/* Which of the argument registers the expression is, from 0; or -1. */
int argument_position(const struct expr *expr)
{
	for (int index = 0; index < ARGUMENT_REGISTER_COUNT; index++)
		if (expr->kind == EXPR_CONTEXT && expr->number == argument_register(index))
			return index;
	return -1;
}

/* The argument register that holds the start of the value, or -1. */
static int first_position(const struct value *value)
{
	if (value->place == VALUE_IN_PIECES)
		return value->piece_count && !value->pieces->bit_offset
			       ? first_position(&value->pieces->value)
			       : -1;
	return value->place == VALUE_IN_EXPR ? argument_position(value->expr) : -1;
}

/* A bitfield without a name, which DWARF leaves out, can send such a struct to other registers. */
static bool has_struct_of_floats(const struct point *point)
{
	vec_each(each, type_members(point_prototype(point)))
		if (convention_is_homogeneous(each->type))
			return true;
	return false;
}

/*
 * Whether DWARF's location contradicts the convention. That is the only trace of GCC's ms_abi, or
 * of an unnamed bitfield.
 */
static bool contradicts(const struct point *point, Dwarf_Die *abstract,
			const struct value *expected)
{
	Dwarf_Die copy = point->copy, concrete;
	struct value found;
	int64_t homes[2];

	if (!concrete_child(&copy, abstract, &concrete))
		return false;
	found = variable_first_value(point, &concrete);
	if (expected->place != VALUE_IN_MEMORY && is_stack_argument(point, &found))
		return is_by_gcc(copy);
	if (is_stack_argument(point, &found) && is_stack_argument(point, expected) &&
	    (is_by_gcc(copy) || !point_is_optimised(point) || type_is_composite(found.type)))
		return home_of(point, &found, &homes[0]) && home_of(point, expected, &homes[1]) &&
		       homes[0] != homes[1];
	if (point_is_optimised(point) ? !is_by_gcc(copy) && !has_struct_of_floats(point)
				      : !find_before_spill(point, &concrete, &found))
		return false;
	return first_position(&found) >= 0 && expected->place != VALUE_IN_MEMORY &&
	       first_position(&found) != first_position(expected);
}

/* Clang before 18 puts half of an __int128 in the last register, and misaligns it on the stack. */
static bool may_be_split(const struct point *point, const struct type *prototype, size_t index)
{
	const struct type *type = type_members(prototype)->items[index].type;

	return type_is(type, TYPE_INTEGER) && type_size(type) > WORD_SIZE &&
	       !is_by_gcc(point->function) &&
	       convention_argument(point->debug->arena, prototype, index).place == VALUE_IN_MEMORY;
}

static size_t count_known(const struct point *point)
{
	const struct type *prototype = point_prototype(point);
	size_t count = 0;

	if (!prototype || !has_usual_convention(point) || !keeps_signature(point) ||
	    (REGISTER_RESULT_ADDRESS == argument_register(0) &&
	     !has_known_passing(prototype->target)))
		return 0;
	while (count < type_members(prototype)->count &&
	       has_known_passing(type_members(prototype)->items[count].type) &&
	       !may_be_split(point, prototype, count))
		count++;
	return count;
}

bool departs_from_convention(const struct point *point)
{
	die_vec declared = point_declared(point);

	for (size_t index = count_known(point); index--;) {
		struct value expected =
			convention_argument(point->debug->arena, point_prototype(point), index);

		if (contradicts(point, &declared.items[index], &expected))
			return true;
	}
	return false;
}

/* How many parameters, from the first, the convention places for certain. */
static size_t count_conventional(const struct point *point)
{
	return departs_from_convention(point) ? 0 : count_known(point);
}

bool reads_register(struct debug *debug, uint64_t address, enum reg reg)
{
	struct instruction each;

	for (int count = 0; count < USE_DISTANCE && instruction_at(debug, address, &each);
	     count++) {
		if (each.reads & REGISTER_BIT(reg))
			return true;
		if (each.writes & REGISTER_BIT(reg) || each.flow == FLOW_LEAVE ||
		    (each.flow == FLOW_CALL && preserved_register_number(reg) < 0))
			break;
		address = each.flow == FLOW_JUMP ? each.target : address + each.length;
	}
	return false;
}

/* With optimising Clang, callers pass nothing for an unused parameter, or an unused half of one. */
static bool is_surely_passed(const struct point *point, const struct value *value)
{
	if (is_by_gcc(point->function) || !point_is_optimised(point))
		return true;
	for (size_t index = 0; index < value->piece_count; index++)
		if (!is_surely_passed(point, &value->pieces[index].value))
			return false;
	if (value->place == VALUE_IN_PIECES)
		return true;
	/* The register or the slot holds either the value, or its address. */
	if (argument_position(value->expr) >= 0)
		return reads_register(point->debug, point->address, value->expr->number);
	if (value->place == VALUE_IN_MEMORY && value->expr->kind == EXPR_LOAD)
		return !is_untouched_argument(
			point, (struct value[]){value_in_memory(type_integer(WORD_SIZE, false),
								value->expr->left)});
	return !is_untouched_argument(point, value);
}

struct arrival {
	const struct point *point;
	unsigned line;		  /* of the code that is about to run */
	unsigned assignment;	  /* as first_assignment gives it, for the current parameter */
	bool is_one_constant;	  /* DWARF gives that parameter one constant value */
	bool has_lost_struct;	  /* whose members can come in registers that nothing claims */
	bool is_out_of_order;	  /* as it is once parameters have been exchanged */
	int position;		  /* of the last argument register so far */
	register_set seen, twice; /* the registers that the parameters are in */
};

static const struct expr *without_extension(const struct expr *expr)
{
	return expr->kind == EXPR_BITS && !expr->number ? expr->left : expr;
}

static register_set register_bit(const struct value *value)
{
	const struct expr *expr =
		value->place == VALUE_IN_EXPR ? without_extension(value->expr) : NULL;

	return expr && expr->kind == EXPR_CONTEXT && expr->number < REGISTER_COUNT
		       ? REGISTER_BIT(expr->number)
		       : 0;
}

static void count_registers(struct arrival *arrival, const struct value *value)
{
	for (size_t index = 0; index < value->piece_count; index++)
		count_registers(arrival, &value->pieces[index].value);
	arrival->twice |= arrival->seen & register_bit(value);
	arrival->seen |= register_bit(value);
}

/* Whatever a compiler does to a signature, the parameters that are left keep their order. */
static void note_parameter(struct arrival *arrival, const struct value *value)
{
	register_set bit = register_bit(value);
	int position = bit ? argument_position(without_extension(value->expr)) : -1;

	if (position >= 0 && !(arrival->seen & bit) && !arrival->point->is_inlined) {
		arrival->is_out_of_order |= position < arrival->position;
		arrival->position = position;
	}
	count_registers(arrival, value);
}

static bool is_scratch_register(const struct expr *expr)
{
	return expr->kind == EXPR_CONTEXT && expr->number != REGISTER_SP &&
	       argument_position(expr) < 0;
}

/*
 * Location views tell the entry from the statements that share its address. GCC's link-time
 * optimisation drops most of them.
 */
bool point_has_views(const struct point *point)
{
	return line_table_of(point->debug, point->function)->has_markers;
}

static bool can_be_passed(const struct arrival *arrival, const struct value *value)
{
	const struct point *point = arrival->point;

	if (!point->is_inlined && expr_contains(value->expr, is_scratch_register))
		return false;
	/* GCC can lose the first value, and then give the assigned one for the whole function. */
	if (arrival->is_one_constant && arrival->assignment != ASSIGNMENT_NONE &&
	    arrival->assignment != ASSIGNMENT_UNKNOWN)
		return false;
	if (point_has_views(point) || !point_is_optimised(point))
		return true;
	/* LLVM narrows a computation to the bits in use, but not its DWARF expression. */
	if (!is_by_gcc(point->function) && value->place == VALUE_IN_EXPR &&
	    without_extension(value->expr)->kind == EXPR_ALU && !type_is(value->type, TYPE_POINTER))
		return false;
	if (arrival->assignment == ASSIGNMENT_NONE)
		return true;
	if (value->place == VALUE_IN_MEMORY && !point->is_inlined)
		return argument_position(value->expr) >= 0 || is_stack_argument(point, value);
	if (arrival->assignment != ASSIGNMENT_UNKNOWN && point->is_inlined &&
	    arrival->assignment <= arrival->line)
		return false;
	if (arrival->is_out_of_order || (arrival->has_lost_struct && !point->is_inlined))
		return false;
	/* A register that two parameters claim was assigned from one to the other. */
	return value->place == VALUE_IN_MEMORY || register_bit(value) & ~arrival->twice;
}

static void keep_passed(const struct arrival *arrival, struct value *value)
{
	struct arena *arena = arrival->point->debug->arena;
	struct piece *pieces;

	if (value->place != VALUE_IN_PIECES) {
		if (!value_unavailable_reason(value) && !can_be_passed(arrival, value))
			*value = value_unavailable(arena, value->type, MAY_BE_ASSIGNED);
		return;
	}
	value->pieces = pieces =
		arena_copy(arena, value->pieces, value->piece_count * sizeof(*pieces));
	for (size_t index = 0; index < value->piece_count; index++)
		keep_passed(arrival, &pieces[index].value);
}

void place_passed(const struct point *point, variable_vec *parameters)
{
	struct arrival arrival = {.point = point};
	Dwarf_Die copy = point->copy, concrete;
	size_t certain = count_conventional(point);
	die_vec declared = point_declared(point);

	if (!debug_source_line(point->debug, point->address, &(const char *){NULL}, &arrival.line))
		arrival.line = UINT_MAX;
	vec_each(each, parameters) {
		note_parameter(&arrival, &each->value);
		arrival.has_lost_struct |= !certain && !is_by_gcc(copy) &&
					   type_is_composite(each->value.type) &&
					   !value_is_whole(&each->value);
	}
	for (size_t index = 0; index < parameters->count; index++) {
		struct value conventional, *value = &parameters->items[index].value;

		if (index < certain) {
			conventional = convention_argument(point->debug->arena,
							   point_prototype(point), index);
			if (is_surely_passed(point, &conventional)) {
				*value = conventional;
				continue;
			}
		}
		arrival.assignment = first_assignment(point, &declared.items[index]);
		arrival.is_one_constant =
			concrete_child(&copy, &declared.items[index], &concrete) &&
			dwarf_hasattr(&concrete, DW_AT_const_value);
		keep_passed(&arrival, value);
	}
}

void drop_reassigned(const struct point *point, variable_vec *parameters)
{
	struct arrival arrival = {.point = point};
	die_vec declared = point_declared(point);

	vec_each(each, parameters)
		note_parameter(&arrival, &each->value);
	for (size_t index = 0; index < parameters->count; index++) {
		struct value *value = &parameters->items[index].value;
		unsigned assignment;

		if (!arrival.is_out_of_order && !(register_bit(value) & arrival.twice))
			continue;
		assignment = first_assignment(point, &declared.items[index]);
		/* An inlined copy can be passed the same value for two parameters. */
		if (assignment != ASSIGNMENT_NONE &&
		    (assignment != ASSIGNMENT_UNKNOWN || !point->is_inlined))
			*value = value_unavailable(point->debug->arena, value->type,
						   MAY_BE_ASSIGNED);
	}
}

void fill_in_passed(const struct point *point, variable_vec *parameters)
{
	size_t certain = count_conventional(point);

	for (size_t index = 0; index < certain; index++) {
		struct value *value = &parameters->items[index].value;
		struct value conventional =
			convention_argument(point->debug->arena, point_prototype(point), index);

		/* GCC gives a value in pieces the registers that the prologue moves it to. */
		if ((!value_is_whole(value) || value->place == VALUE_IN_PIECES) &&
		    is_surely_passed(point, &conventional) &&
		    (value_is_whole(&conventional) || !value_is_whole(value)))
			*value = conventional;
	}
}
