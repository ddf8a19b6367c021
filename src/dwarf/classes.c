/* What DWARF leaves unsaid of C++ classes: how they are passed, and the layout of std::string. */
#include <sys/param.h>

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

static const struct type *character_of_string(struct arena *arena, const char *name)
{
	static const struct {
		const char *name;
		unsigned size;
	} characters[] = {{.name = "char", .size = 1},
			  {.name = "wchar_t", .size = 4},
			  {.name = "char16_t", .size = 2},
			  {.name = "char32_t", .size = 4}};

	for (size_t index = 0; name && index < COUNT_OF(characters); index++) {
		const char *own = characters[index].name;

		if (starts_with(name, arena_printf(arena, "basic_string<%s, ", own)) &&
		    ends_with(name, arena_printf(arena, "::allocator<%s> >", own)))
			return type_builtin(own)
				       ?: NEW(arena, struct type, .kind = TYPE_INTEGER, .name = own,
					      .size = characters[index].size);
	}
	return NULL;
}

static void add(struct arena *arena, struct type *class, const char *name, const struct type *type,
		uint64_t offset)
{
	vec_push(arena, &class->members, {.name = name, .type = type, .bit_offset = offset * 8});
	class->size = MAX(class->size, offset + type_size(type));
}

static void describe_libcxx_string(struct arena *arena, struct type *class,
				   const struct type *character)
{
	struct type *long_form = NEW(arena, struct type, .kind = TYPE_STRUCT),
		    *short_form = NEW(arena, struct type, .kind = TYPE_STRUCT);

	add(arena, long_form, "__cap_", type_integer(WORD_SIZE, false), 0);
	add(arena, long_form, "__size_", type_integer(WORD_SIZE, false), WORD_SIZE);
	add(arena, long_form, "__data_", type_pointer_to(arena, character), 2ull * WORD_SIZE);
	add(arena, short_form, "__size_", type_integer(1, false), 0);
	add(arena, short_form, "__data_",
	    type_array_of(arena, character, long_form->size / character->size - 1),
	    character->size);
	add(arena, class, "__l", long_form, 0);
	add(arena, class, "__s", short_form, 0);
}

/* Clang only declares the strings that the library instantiates itself. Its ABI fixes them. */
void complete_standard_class(struct debug *debug, struct type *class, Dwarf_Die *die)
{
	struct arena *arena = debug->arena;
	const struct type *character = character_of_string(arena, class->name);

	if (same(class->name, "_Alloc_hider") && is_within(die, 2, "__cxx11")) {
		add(arena, class, "_M_p", type_pointer_to(arena, type_builtin("char")), 0);
	} else if (character && is_within(die, 1, "__cxx11")) {
		add(arena, class, "_M_dataplus", type_pointer_to(arena, character), 0);
		add(arena, class, "_M_string_length", type_integer(WORD_SIZE, false), WORD_SIZE);
		class->size = 4ull * WORD_SIZE;
	} else if (character && is_within(die, 1, "__1")) {
		describe_libcxx_string(arena, class, character);
	} else {
		return;
	}
	class->is_incomplete = false;
	class->is_presumed = class->is_passed_by_address = true;
}
