/* Names at file scope: globals, types and the constants of enums. */
#include "symbols/dwarf/reader.h"

#include "base/text.h"
#include "symbols/source_names.h"

/* Units import shared ones, which import others. */
#define IMPORT_MAX 4096

struct name_search {
	struct debug *debug;
	const char *name;
	enum type_kind kind;
	bool (*test)(struct name_search *search, Dwarf_Die *die);
	bool follows_imports;
	unsigned imports;
	Dwarf_Die found, declaration;
	struct suggestion *suggestion;
	const char *qualified; /* the name with its namespaces and classes, if it was typed so */
};

static bool search_scope(struct name_search *search, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die imported;

	if (depth > NESTING_MAX)
		return false;
	each_child(child, scope) {
		int tag = dwarf_tag(&child);

		if (search->test(search, &child) ||
		    ((tag == DW_TAG_namespace || tag == DW_TAG_lexical_block) &&
		     search_scope(search, &child, depth + 1)))
			return true;
		if (tag == DW_TAG_imported_unit && search->follows_imports &&
		    search->imports++ < IMPORT_MAX &&
		    die_reference(&child, DW_AT_import, &imported) &&
		    search_scope(search, &imported, depth + 1))
			return true;
	}
	return false;
}

static bool search_unit(Dwarf_Die *unit, void *context)
{
	return search_scope(context, unit, 0);
}

/* After link-time optimisation, the unit that has the source is not the one that has the code. */
static bool search_near(struct name_search *search, const struct point *near)
{
	Dwarf_Die code_unit, source_unit;
	bool found;

	if (!near)
		return false;
	code_unit = die_unit(near->function);
	source_unit = die_unit(die_origin(near->copy));
	search->follows_imports = true;
	found = search_unit(&source_unit, search) ||
		(code_unit.addr != source_unit.addr && search_unit(&code_unit, search));
	search->follows_imports = false;
	return found;
}

/* Each site of an event asks the same, so the answers are kept. */
static bool search_everywhere(struct name_search *search, const char *what, const char *mentioned)
{
	struct debug *debug = search->debug;
	const char *key = arena_printf(debug->arena, "%s %d %p %s", what, search->kind,
				       search->declaration.addr, search->qualified ?: search->name);
	void **slot = table_name_slot(debug->arena, &debug->lookups, key);

	if (!*slot) {
		if (!visit_units(debug, mentioned, search_unit, search))
			search->found.addr = NULL;
		*slot = arena_copy(debug->arena, &search->found, sizeof(search->found));
	}
	search->found = *(Dwarf_Die *)*slot;
	return search->found.addr;
}

static bool has_qualified_name(struct debug *debug, Dwarf_Die *die, const char *typed)
{
	const char *name = source_name(debug->arena, die_text(die, DW_AT_linkage_name) ?: "");

	return same(name, typed) || ends_with(name, arena_printf(debug->arena, "::%s", typed));
}

static bool is_named(struct name_search *search, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	if (name && search->suggestion)
		suggest_consider(search->suggestion, name);
	search->found = *die;
	return same(name, search->name) &&
	       (!search->qualified || has_qualified_name(search->debug, die, search->qualified));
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

static bool search_function(struct name_search *search, const struct point *near)
{
	Dwarf_Die function;

	if (!near)
		return false;
	function = die_origin(near->copy);
	return search_scope(search, &function, 0);
}

bool find_type_entry(struct debug *debug, const struct point *near, enum type_kind kind,
		     const char *name, Dwarf_Die *found)
{
	struct name_search search = {debug, name, kind, is_type};

	if (!search_function(&search, near) && !search_near(&search, near) &&
	    !search_everywhere(&search, "type", name))
		return false;
	*found = search.found;
	return true;
}

const struct type *debug_find_type(struct debug *debug, const struct point *near,
				   enum type_kind kind, const char *name)
{
	Dwarf_Die die;

	return find_type_entry(debug, near, kind, name, &die) ? type_from(debug, &die) : NULL;
}

void point_suggest_type(const struct point *point, enum type_kind kind,
			struct suggestion *suggestion)
{
	search_near(
		&(struct name_search){point->debug, NULL, kind, is_type, .suggestion = suggestion},
		point);
}

static bool has_enumerator(struct name_search *search, Dwarf_Die *die)
{
	if (dwarf_tag(die) != DW_TAG_enumeration_type)
		return false;
	each_child(child, die) {
		search->found = *die;
		if (same(dwarf_diename(&child), search->name))
			return true;
	}
	return false;
}

bool debug_find_enumerator(struct debug *debug, const struct point *near, const char *name,
			   struct member *found)
{
	struct name_search search = {debug, name, TYPE_ENUM, has_enumerator};
	const struct type *type;

	if (!search_function(&search, near) && !search_near(&search, near) &&
	    !search_everywhere(&search, "constant", name))
		return false;
	type = type_from(debug, &search.found);
	if (!type_find_member(type, name, found))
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

	if (dwarf_tag(die) != DW_TAG_variable || !is_named(search, die))
		return false;
	if (!has_value(die)) {
		if (!declaration->addr && search->follows_imports)
			*declaration = *die;
		return false;
	}
	if (!declaration->addr || die_origin(*die).addr == declaration->addr)
		return true;
	return die_flag(declaration, DW_AT_external) && die_flag(die, DW_AT_external);
}

/* The dynamic linker may bind the name to a copy in the program, and leave the library's own stale.
 */
static struct value value_of_global(struct debug *debug, Dwarf_Die *variable)
{
	const char *name = die_text(variable, DW_AT_linkage_name) ?: dwarf_diename(variable);
	const struct term *address = name && die_flag(variable, DW_AT_external)
					     ? binary_global_address(debug->binary, name)
					     : NULL;

	if (address)
		return value_in_memory(type_of(debug, variable), address);
	return variable_value(&(struct point){debug}, variable, 0);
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

bool debug_find_global(struct debug *debug, const struct point *near, const char *name,
		       struct value *value)
{
	const char *colon = strrchr(name, ':');
	struct name_search search = {debug, colon ? colon + 1 : name, TYPE_VOID, defines_variable,
				     .qualified = colon ? name : NULL};
	const char *mentioned = has_references_across_units(debug) ? NULL : search.name;
	bool found = search_near(&search, near);

	if (!found && !search.declaration.addr) {
		if (debug->binary->is_kernel && !binary_has_symbol(debug->binary, name))
			return false;
		search.test = describes_global;
		found = search_everywhere(&search, "global", mentioned);
		search.test = defines_variable;
	}
	if (!found && !(search.declaration.addr && is_enough(debug, &search.declaration)))
		found = search_everywhere(&search, "variable", mentioned);
	if (!found && !search.declaration.addr)
		return false;
	*value = value_of_global(debug, found ? &search.found : &search.declaration);
	return true;
}

void point_suggest_global(const struct point *point, struct suggestion *suggestion)
{
	search_near(&(struct name_search){point->debug, .test = defines_variable,
					  .suggestion = suggestion},
		    point);
}
