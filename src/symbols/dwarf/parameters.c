/*
 * A function's parameters and its result. DWARF often says nothing true of a parameter at the very
 * entry: its location starts later, or is a slot that the prologue has yet to fill. The calling
 * convention then answers, but only where the compiler cannot have departed from it.
 */
#include "symbols/dwarf/reader.h"

#include "symbols/sequence.h"

#define TYPE_VISIT_MAX 4096
#define USE_DISTANCE 48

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

const struct type *point_prototype(const struct point *point)
{
	Dwarf_Die origin = die_origin(point->copy);
	const struct type *type = type_from(point->debug, &origin);
	Dwarf_Die unit = die_unit(origin);

	/* An assembler knows no parameters, and nor does a compiler that was asked for lines only.
	 */
	if (type->kind != TYPE_FUNCTION || dwarf_srclang(&unit) == DW_LANG_Mips_Assembler ||
	    (!type_members(type)->count && type->target == &type_void && !is_go(origin) &&
	     !die_flag(&origin, DW_AT_prototyped)))
		return NULL;
	return type;
}

static bool is_in_frame(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	return dwarf_attr(variable, DW_AT_location, &attribute) &&
	       !dwarf_getlocation(&attribute, &operations, &count) && count &&
	       (operations->atom == DW_OP_fbreg || operations->atom == DW_OP_breg6 ||
		operations->atom == DW_OP_breg7);
}

/* An optimising compiler says that it has described the function's calls. */
bool point_is_optimised(const struct point *point)
{
	Dwarf_Die function = point->function;
	die_vec parameters = parameters_of(point->debug, &function);

	vec_each(parameter, &parameters)
		if (!is_in_frame(parameter))
			return true;
	if (is_by_gcc(function))
		return line_table_of(point->debug, function)->has_markers;
	return die_flag(&function, DW_AT_call_all_calls) ||
	       die_flag(&function, DW_AT_GNU_all_call_sites);
}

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

static bool has_known_passing(const struct type *type)
{
	return convention_passes_address(type) || is_passed_plainly(type, 0, &(unsigned){0});
}

static const char *symbol_of(const struct point *point)
{
	Dwarf_Die function = point->function;
	const struct symbol *symbol = NULL;
	uint64_t entry;

	if (die_entry(&function, &entry))
		symbol = function_symbol_at(binary_symbols(point->debug->binary), entry);
	return symbol ? symbol->name : NULL;
}

static bool has_usual_convention(const struct point *point)
{
	Dwarf_Die function = point->function;

	return !point->is_inlined && is_c_or_cxx(function) &&
	       die_number(&function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
}

/* GCC renames a function whose signature it changes. Clang changes a static one in silence. */
static bool keeps_signature(const struct point *point)
{
	Dwarf_Die function = point->function;
	const char *symbol = symbol_of(point);

	if (!symbol || symbol_is_clone(symbol))
		return false;
	return is_by_gcc(function) || die_flag(&function, DW_AT_external) ||
	       !point_is_optimised(point);
}

static bool is_register(const struct value *value)
{
	return value->place == VALUE_IN_TERM && value->term->kind == TERM_CONTEXT;
}

/* An attribute such as ms_abi leaves no trace but the locations. */
static bool contradicts(const struct point *point, Dwarf_Die *abstract,
			const struct value *expected)
{
	Dwarf_Die copy = point->copy, concrete;
	struct value found;

	if (!concrete_child(&copy, abstract, &concrete))
		return false;
	found = variable_first_value(point, &concrete);
	if (is_register(&found) && is_register(expected))
		return !term_equal(found.term, expected->term);
	return expected->place != VALUE_IN_MEMORY && is_stack_argument(point, &found);
}

/* How many parameters, from the first, the convention places for certain. */
static size_t count_conventional(const struct point *point)
{
	const struct type *prototype = point_prototype(point);
	Dwarf_Die origin = die_origin(point->copy);
	die_vec declared = parameters_of(point->debug, &origin);
	size_t count = 0;

	if (!prototype || type_members(prototype)->count != declared.count ||
	    !has_usual_convention(point) || !keeps_signature(point) ||
	    !has_known_passing(prototype->target))
		return 0;
	for (; count < declared.count &&
	       has_known_passing(type_of(point->debug, &declared.items[count]));
	     count++) {
		struct value expected = convention_argument(point->debug->arena, prototype, count);

		if (contradicts(point, &declared.items[count], &expected))
			return 0;
	}
	return count;
}

static bool is_argument_register(const struct term *term)
{
	for (size_t index = 0; index < ARGUMENT_REGISTER_COUNT; index++)
		if (term->kind == TERM_CONTEXT && term->number == argument_register(index))
			return true;
	return false;
}

/* Whether the term reads the stack anywhere but where the caller put the arguments. */
static bool is_own_frame(const struct term *address)
{
	uint64_t offset;
	const struct term *base = term_split_offset(address, &offset);

	if (!base || base->kind != TERM_CONTEXT || is_argument_register(base))
		return false;
	return base->number == REGISTER_SP ? (int64_t)offset < 0 : base->number == REGISTER_BP;
}

static bool loads_own_frame(const struct term *term)
{
	return term->kind == TERM_LOAD && is_own_frame(term->left);
}

bool needs_prologue(const struct value *value)
{
	for (size_t index = 0; index < value->piece_count; index++)
		if (needs_prologue(&value->pieces[index].value))
			return true;
	return value->place != VALUE_IN_PIECES &&
	       ((value->place == VALUE_IN_MEMORY && is_own_frame(value->term)) ||
		term_contains(value->term, loads_own_frame));
}

static struct value at_start(const struct point *point, Dwarf_Die *parameter)
{
	struct value value = variable_first_value(point, parameter);
	struct point later = *point;

	later.view = 0;
	while (!point->is_inlined && value_unavailable_reason(&value) && !value.pointee &&
	       (later.address = next_entry_address(&later)) && is_at_entry(&later))
		value = variable_first_value(&later, parameter);
	return value;
}

static struct value locate(const struct point *point, Dwarf_Die *parameter, bool at_entry)
{
	struct arena *arena = point->debug->arena;
	struct value value = point->starts_call ? at_start(point, parameter)
						: variable_value(point, parameter, 0);

	/* Clang takes the slot of a class's address on the stack for the class. */
	if (!point->is_inlined && is_stack_argument(point, &value) &&
	    convention_passes_address(value.type))
		value = value_in_memory(value.type,
					term_load(arena, value.term, WORD_SIZE, value.space));
	if (at_entry && !point->is_inlined && is_rust(*parameter) &&
	    find_before_spill(point, parameter, &value))
		return value;
	if ((at_entry && needs_prologue(&value)) ||
	    (!point->is_inlined && awaits_store(point, &value)))
		return value_unavailable(arena, value.type, "not yet stored by the prologue");
	if (point->is_outside_copy && !has_location_list(parameter))
		return value_unavailable(arena, value.type, "not kept at this point");
	return value;
}

bool reads_register(struct debug *debug, uint64_t address, enum reg reg)
{
	struct instruction each;

	for (int count = 0; count < USE_DISTANCE && instruction_at(debug, address, &each);
	     count++) {
		if (each.reads & 1u << reg)
			return true;
		if (each.writes & 1u << reg || each.flow == FLOW_CALL || each.flow == FLOW_LEAVE)
			break;
		address = each.flow == FLOW_JUMP ? each.target : address + each.length;
	}
	return false;
}

/* Optimised by Clang, callers pass nothing for a parameter, or a half of one, that is not used. */
static bool is_surely_passed(const struct point *point, const struct value *value)
{
	if (is_by_gcc(point->function) || !point_is_optimised(point))
		return true;
	for (size_t index = 0; index < value->piece_count; index++)
		if (!is_surely_passed(point, &value->pieces[index].value))
			return false;
	if (is_register(value))
		return reads_register(point->debug, point->address, value->term->number);
	return !is_untouched_argument(point, value);
}

static void fall_back(const struct point *point, variable_vec *parameters)
{
	size_t certain = SIZE_MAX;

	for (size_t index = 0; index < parameters->count; index++) {
		struct value conventional, *value = &parameters->items[index].value;

		/* GCC gives a value in pieces the registers that the prologue moves it to. */
		if (value_is_whole(value) && value->place != VALUE_IN_PIECES)
			continue;
		if (certain == SIZE_MAX)
			certain = count_conventional(point);
		if (index >= certain)
			return;
		conventional =
			convention_argument(point->debug->arena, point_prototype(point), index);
		if (is_surely_passed(point, &conventional) &&
		    (value_is_whole(&conventional) || !value_is_whole(value)))
			*value = conventional;
	}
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
	Dwarf_Die copy = point->copy, origin = die_origin(copy), concrete;
	die_vec declared = parameters_of(debug, &origin);
	bool at_entry = is_at_entry(point);
	variable_vec parameters = {0};

	vec_each(each, &declared)
		vec_push(debug->arena, &parameters,
			 {dwarf_diename(each),
			  concrete_child(&copy, each, &concrete)
				  ? locate(point, &concrete, at_entry)
				  : value_unavailable(debug->arena, type_of(debug, each),
						      "optimised away")});
	/* Past the first statement, a parameter may have been assigned to without any instruction.
	 */
	if (at_entry && (point->starts_call || point->view <= 1))
		(is_go(copy) ? place_go_parameters : fall_back)(point, &parameters);
	if (is_c_or_cxx(copy))
		drop_unpassed(point, &parameters);
	return parameters;
}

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
	const char *symbol = symbol_of(point);

	if (is_rust(point->function))
		return !may_drop_result(point, REGISTER_RESULT) &&
		       (type_size(type) <= WORD_SIZE ||
			!may_drop_result(point, REGISTER_SECOND_RESULT));
	if (keeps_signature(point) || !is_c_or_cxx(point->function) ||
	    (symbol && is_by_gcc(point->function) && !symbol_may_drop_result(symbol)))
		return true;
	return type_size(type) <= WORD_SIZE && is_result_used(point);
}

/* Rust returns a &str or a slice in the two registers that C would. */
static bool is_wide_pointer(const struct type *type)
{
	return type_plain(type)->language == LANGUAGE_RUST && type_is_sequence(type) &&
	       type_size(type) == 2ull * WORD_SIZE;
}

struct value point_result(const struct point *point)
{
	const struct type *prototype = point_prototype(point), *type = prototype->target;
	struct arena *arena = point->debug->arena;

	if (type_is(type, TYPE_VOID))
		return convention_result(arena, prototype);
	if (!type_is_number(type) && !is_wide_pointer(type) &&
	    (!has_usual_convention(point) || !has_known_passing(type)))
		return value_unavailable(arena, type, "not returned by C's calling convention");
	if (!keeps_result(point, type))
		return value_unavailable(arena, type, "the compiler may have dropped the result");
	return convention_result(arena, prototype);
}
