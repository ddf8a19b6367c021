/* Names at file scope: globals, types and the constants of enums. */
#include <inttypes.h>

#include "dwarf/line/rows.h"
#include "dwarf/location/addresses.h"
#include "dwarf/location/values.h"
#include "dwarf/name/search.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"
#include "elf/symtab.h"
#include "ir/namesakes.h"

#define UNITS_SHOWN 3

static struct name_search search_for(struct debug *debug, const char *qualified,
				     enum type_kind kind,
				     bool (*test)(struct name_search *, Dwarf_Die *))
{
	const char *name = unqualified(qualified);

	return (struct name_search){.debug = debug,
				    .name = name,
				    .kind = kind,
				    .test = test,
				    .qualified = qualified,
				    .classes = name == qualified ? NULL : qualified};
}

/* NULL if the name is ambiguous, or a constant's. */
static const char *qualify(struct debug *debug, const struct point *near, enum name_kind kind,
			   const char *name)
{
	meaning_vec meanings = meanings_at(debug, near, kind, name);

	if (!meanings.count)
		return name;
	return meanings.count == 1 && !meanings.items->is_constant
		       ? meanings.items->names[SPELLING_FULL]
		       : NULL;
}

static bool is_named(struct name_search *search, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	if (name && search->suggestion)
		suggest_consider(search->suggestion, name);
	search->found = *die;
	return same(name, search->name) &&
	       (!search->qualified ||
		same(die_qualified_name(search->debug->arena, *die), search->qualified));
}

static bool is_type(struct name_search *search, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	bool is_of_kind = search->kind == TYPE_STRUCT
				  ? tag == DW_TAG_structure_type || tag == DW_TAG_class_type
			  : search->kind == TYPE_UNION ? tag == DW_TAG_union_type
			  : search->kind == TYPE_ENUM  ? tag == DW_TAG_enumeration_type
						       : tag == DW_TAG_typedef;

	return is_of_kind && !dwarf_hasattr(die, DW_AT_declaration) && is_named(search, die);
}

struct definitions {
	struct name_search search;
	struct table seen;
	die_vec found;
};

/* A header's type is defined in every unit that includes it, and counts once. */
static bool collect_definition(struct name_search *search, Dwarf_Die *die)
{
	struct definitions *all = (struct definitions *)search;
	struct arena *arena = search->debug->arena;
	void **seen;

	if (!is_type(search, die))
		return false;
	/* C++, Rust and Go have one definition for each name. */
	if (has_scoped_names(*die) || is_go(*die)) {
		vec_push(arena, &all->found, *die);
		return true;
	}
	seen = table_name_slot(arena, &all->seen,
			       arena_printf(arena, "%s %" PRIu64 " %" PRIu64,
					    die_file(search->debug, die) ?: "",
					    die_number(die, DW_AT_decl_line, 0),
					    die_number(die, DW_AT_byte_size, 0)));
	if (!*seen)
		vec_push(arena, &all->found, *die);
	*seen = die->addr;
	return false;
}

static const die_vec *definitions_of(const struct name_search *search)
{
	struct debug *debug = search->debug;
	struct definitions all = {.search = *search};
	void **slot = table_name_slot(debug->arena, &debug->lookups,
				      arena_printf(debug->arena, "type %d %s", search->kind,
						   search->qualified ?: search->name));

	all.search.test = collect_definition;
	if (!*slot) {
		search_units(&all.search, search->name);
		*slot = arena_copy(debug->arena, &all.found, sizeof(all.found));
	}
	return *slot;
}

static namesake_vec namesakes_among(struct debug *debug, const die_vec *definitions)
{
	namesake_vec namesakes = {0};

	vec_each(die, definitions)
		add_namesake(debug->arena, &namesakes, type_from(debug, die),
			     arena_printf(debug->arena, "at %s:%" PRIu64,
					  die_file(debug, die) ?: "?",
					  die_number(die, DW_AT_decl_line, 0)));
	return namesakes;
}

bool find_type_definition(struct debug *debug, const struct type *declared, Dwarf_Die *die,
			  namesake_vec *namesakes)
{
	struct name_search search = {.debug = debug,
				     .name = declared->name,
				     .kind = declared->kind,
				     .test = is_type,
				     .qualified = die_qualified_name(debug->arena, *die)};
	const die_vec *definitions;
	namesake_vec different;

	search.classes = same(search.qualified, search.name) ? NULL : search.qualified;
	definitions = definitions_of(&search);
	if (!definitions->count)
		return false;
	*die = *definitions->items;
	different = namesakes_among(debug, definitions);
	if (different.count > 1)
		*namesakes = different;
	return true;
}

const struct type *debug_find_type(struct debug *debug, const struct point *near,
				   enum type_kind kind, const char *name)
{
	struct name_search search = {.debug = debug, .name = name, .kind = kind, .test = is_type};
	namesake_vec namesakes;

	if (search_function(&search, near))
		return type_from(debug, &search.found);
	name = qualify(debug, near, NAME_OF_TYPE, name);
	if (!name)
		return NULL;
	search = search_for(debug, name, kind, is_type);
	if (search_near(&search, near))
		return type_from(debug, &search.found);
	namesakes = namesakes_among(debug, definitions_of(&search));
	return one_of_namesakes(debug->arena, &namesakes);
}

void point_suggest_type(const struct point *point, enum type_kind kind,
			struct suggestion *suggestion)
{
	search_near(&(struct name_search){.debug = point->debug,
					  .name = NULL,
					  .kind = kind,
					  .test = is_type,
					  .suggestion = suggestion},
		    point);
}

static bool find_enum_with(struct name_search *search, const struct point *near, const char *typed)
{
	meaning_vec meanings;

	if (search->name == typed && search_function(search, near))
		return true;
	meanings = meanings_at(search->debug, near, NAME_OF_VALUE, typed);
	if (meanings.count) {
		search->found = meanings.items->die;
		return meanings.count == 1 && meanings.items->is_constant;
	}
	return search->name == typed &&
	       (search_near(search, near) || search_everywhere(search, "constant", typed));
}

bool debug_find_enumerator(struct debug *debug, const struct point *near, const char *name,
			   struct member *found)
{
	struct name_search search = {.debug = debug,
				     .name = unqualified(name),
				     .kind = TYPE_ENUM,
				     .test = has_enumerator};
	const struct type *type;

	if (!find_enum_with(&search, near, name))
		return false;
	type = type_from(debug, &search.found);
	if (!type_find_member(type, search.name, found))
		return false;
	found->type = type;
	return true;
}

static bool has_value(Dwarf_Die *variable)
{
	return dwarf_hasattr(variable, DW_AT_location) ||
	       dwarf_hasattr(variable, DW_AT_const_value);
}

/* Once a declaration has been met, only its own definition will do, and no static of that name. */
static bool defines_variable(struct name_search *search, Dwarf_Die *die)
{
	Dwarf_Die *declaration = &search->declaration;

	if ((dwarf_tag(die) != DW_TAG_variable && dwarf_tag(die) != DW_TAG_member) ||
	    !is_named(search, die))
		return false;
	if (!has_value(die)) {
		if (!declaration->addr && search->follows_imports)
			*declaration = *die;
		return false;
	}
	if (!declaration->addr || die_declaration(*die).addr == declaration->addr)
		return true;
	return die_flag(declaration, DW_AT_external) && die_flag(die, DW_AT_external);
}

/* The dynamic linker may bind the name to a copy in the program, leaving the library's stale. */
static struct value value_of_global(struct debug *debug, Dwarf_Die *variable)
{
	const char *name = die_text(variable, DW_AT_linkage_name)
				   ?: die_qualified_name(debug->arena, *variable);
	const struct expr *address = die_flag(variable, DW_AT_external)
					     ? binary_global_address(debug->binary, name)
					     : NULL;

	if (address)
		return value_in_memory(type_of(debug, variable), address);
	if (dwarf_tag(variable) == DW_TAG_member && !die_flag(variable, DW_AT_declaration))
		return value_unavailable(debug->arena, type_of(debug, variable),
					 "a member is read through its object");
	return variable_value(&(struct point){.debug = debug}, variable, 0);
}

/* A declaration with a whole type needs only the symbol table to be as good as the definition. */
static bool is_enough(struct debug *debug, Dwarf_Die *declaration)
{
	const struct type *type = type_of(debug, declaration);
	struct value value;

	if (type_is(type, TYPE_ARRAY) && !type_plain(type)->count)
		return false;
	value = value_of_global(debug, declaration);
	return !value_unavailable_reason(&value);
}

static bool describes_global(struct name_search *search, Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable && is_named(search, die) &&
	       die_flag(die, DW_AT_external) && (has_value(die) || is_enough(search->debug, die));
}

static bool find_variable(struct debug *debug, const struct point *near, const char *name,
			  struct name_search *search)
{
	const char *mentioned = has_references_across_units(debug) ? NULL : unqualified(name);
	bool found;

	*search = search_for(debug, name, TYPE_VOID, defines_variable);
	found = search_near(search, near);
	if (!found && !search->declaration.addr) {
		if (debug->binary->is_kernel && !binary_has_symbol(debug->binary, name))
			return false;
		search->test = describes_global;
		found = search_everywhere(search, "global", mentioned);
		search->test = defines_variable;
		search->is_out_of_sight = !found;
	}
	if (!found && !(search->declaration.addr && is_enough(debug, &search->declaration)))
		found = search_everywhere(search, "variable", mentioned);
	if (!found)
		search->found = search->declaration;
	return search->found.addr;
}

bool debug_find_global(struct debug *debug, const struct point *near, const char *name,
		       struct value *value)
{
	struct name_search search;

	name = qualify(debug, near, NAME_OF_VALUE, name);
	if (!name || !find_variable(debug, near, name, &search))
		return false;
	*value = value_of_global(debug, &search.found);
	return true;
}

/* A header's constant is the same in every unit that includes it. */
static bool collect_variable(struct name_search *search, Dwarf_Die *die)
{
	struct definitions *all = (struct definitions *)search;
	struct debug *debug = search->debug;

	if (dwarf_tag(die) != DW_TAG_variable || !is_named(search, die) || !has_value(die))
		return false;
	vec_each(known, &all->found)
		if (dwarf_hasattr(die, DW_AT_const_value) &&
		    die_file(debug, known) == die_file(debug, die))
			return false;
	vec_push(debug->arena, &all->found, *die);
	return false;
}

static const char *unit_name(Dwarf_Die *variable)
{
	Dwarf_Die unit = die_unit(die_origin(*variable));

	return dwarf_diename(&unit) ?: "?";
}

static const char *describe_choice(struct debug *debug, const char *name, Dwarf_Die *taken)
{
	struct definitions all = {.search = search_for(debug, name, TYPE_VOID, collect_variable)};
	AUTO_BUFFER struct buffer others = {0};
	size_t count = 0;

	search_units(&all.search, has_references_across_units(debug) ? NULL : all.search.name);
	vec_each(each, &all.found) {
		if (each->addr == taken->addr || count++ >= UNITS_SHOWN)
			continue;
		put_separator(&others, ", ");
		put_text(&others, unit_name(each));
	}
	if (!count)
		return "";
	return arena_printf(debug->arena,
			    "%s has %zu variables named %s; %s is the one in %s, not in %s%s",
			    debug->binary->path, count + 1, name, name, unit_name(taken),
			    buffer_text(&others), count > UNITS_SHOWN ? " or the others" : "");
}

const char *debug_static_choice(struct debug *debug, const struct point *near, const char *name)
{
	struct name_search search;
	void **slot;

	name = qualify(debug, near, NAME_OF_VALUE, name);
	if (!name || !find_variable(debug, near, name, &search) || !search.is_out_of_sight)
		return NULL;
	slot = table_name_slot(debug->arena, &debug->lookups,
			       arena_printf(debug->arena, "choice %s", name));
	*slot = *slot ?: (void *)describe_choice(debug, name, &search.found);
	return *(const char *)*slot ? *slot : NULL;
}

void point_suggest_global(const struct point *point, struct suggestion *suggestion)
{
	search_near(&(struct name_search){.debug = point->debug,
					  .test = defines_variable,
					  .suggestion = suggestion},
		    point);
}
