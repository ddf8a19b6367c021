/* What DWARF leaves unsaid of C++ classes: how they are passed, and the layout of std::string. */
#include "base/text.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

bool takes_reference(struct debug *debug, Dwarf_Die *function)
{
	die_vec parameters = parameters_of(debug, function);

	vec_each(parameter, &parameters)
		if (type_plain(type_of(debug, parameter))->is_reference)
			return true;
	return false;
}

static bool may_copy_or_move(struct debug *debug, const struct type *class, Dwarf_Die *method)
{
	const char *name = dwarf_diename(method) ?: "", *own = class->name ?: "";
	size_t length = strcspn(own, "<");

	return (same(name, "operator=") ||
		(strcspn(name, "<") == length && !strncmp(name, own, length))) &&
	       takes_reference(debug, method);
}

static void note_method(struct debug *debug, struct type *class, Dwarf_Die *method)
{
	if (die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return;
	if (!starts_with(dwarf_diename(method) ?: "", "~"))
		class->has_own_convention |= may_copy_or_move(debug, class, method);
	else if (die_flag(method, DW_AT_artificial) || die_flag(method, DW_AT_deleted))
		class->has_own_convention = true;
	else
		class->is_passed_by_address = true;
}

/* Clang states how a class is passed. With GCC, that follows from the special members. */
void note_class_convention(struct debug *debug, struct type *class, Dwarf_Die *die)
{
	uint64_t stated = die_number(die, DW_AT_calling_convention, 0);

	class->is_passed_by_address = stated == DW_CC_pass_by_reference;
	if (stated)
		return;
	each_child(child, die) {
		class->is_passed_by_address |= die_number(&child, DW_AT_virtuality, 0) != 0;
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			note_method(debug, class, &child);
	}
}

static bool is_within(Dwarf_Die *die, size_t levels, const char *name)
{
	struct scope_chain chain;

	die_surroundings(*die, &chain);
	return chain.count >= levels && same(scope_name(&chain.items[levels - 1]), name);
}

/* Clang only declares what libstdc++ instantiates itself. That library's ABI fixes the layout. */
void complete_standard_class(struct debug *debug, struct type *class, Dwarf_Die *die)
{
	bool is_string = starts_with(class->name ?: "", "basic_string<char, ") &&
			 ends_with(class->name, "std::allocator<char> >") &&
			 is_within(die, 1, "__cxx11");

	if (!is_string && !(same(class->name, "_Alloc_hider") && is_within(die, 2, "__cxx11")))
		return;
	vec_push(debug->arena, &class->members,
		 {.name = is_string ? "_M_dataplus" : "_M_p",
		  .type = type_pointer_to(debug->arena, type_builtin("char"))});
	if (is_string)
		vec_push(debug->arena, &class->members,
			 {.name = "_M_string_length",
			  .type = type_integer(WORD_SIZE, false),
			  .bit_offset = WORD_SIZE * 8ull});
	class->size = (is_string ? 4ull : 1ull) * WORD_SIZE;
	class->is_incomplete = false;
	class->is_passed_by_address = true;
}
