#include "dwarf/name/search.h"

#include "dwarf/type.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"

/* The most DW_TAG_imported_unit links to follow: shared units import others. */
#define IMPORT_MAX 4096

const char *unqualified(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

bool is_class(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool has_wanted_name(struct name_search *search, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return name ? same(name, search->name)
		    : dwarf_tag(die) == DW_TAG_member &&
			       type_find_member(type_of(search->debug, die), search->name,
						&(struct member){0});
}

bool has_enumerator(struct name_search *search, Dwarf_Die *die)
{
	if (dwarf_tag(die) != DW_TAG_enumeration_type)
		return false;
	search->found = *die;
	each_child(child, die)
		if (same(dwarf_diename(&child), search->name))
			return true;
	return false;
}

static bool leads_inward(const struct name_search *search, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	const char *name, *at;

	if (tag == DW_TAG_lexical_block)
		return search->address &&
		       (!die_has_code(die) || dwarf_haspc(die, search->address) > 0);
	if (!search->classes || (!is_class(die) && tag != DW_TAG_subprogram))
		return tag == DW_TAG_namespace;
	name = scope_name(die);
	for (at = search->classes; name && *name && (at = strstr(at, name)); at++)
		if ((at == search->classes || strchr(": ", at[-1])) && at[strlen(name)] == ':')
			return true;
	return false;
}

static bool search_scope(struct name_search *search, Dwarf_Die *scope, unsigned depth);

static bool search_entry(struct name_search *search, Dwarf_Die *scope, Dwarf_Die *die,
			 unsigned depth)
{
	search->scope = scope;
	return search->test(search, die) ||
	       (leads_inward(search, die) && search_scope(search, die, depth + 1));
}

/* Searches the DIEs that dwz or a type unit moved out of the unit. */
static bool search_moved(struct name_search *search, Dwarf_Die *scope, Dwarf_Die *die,
			 unsigned depth)
{
	Dwarf_Die moved;

	if (dwarf_tag(die) == DW_TAG_imported_unit)
		return search->imports++ < IMPORT_MAX && die_reference(die, DW_AT_import, &moved) &&
		       search_scope(search, &moved, depth + 1);
	return search->classes && dwarf_hasattr(die, DW_AT_signature) &&
	       search->imports++ < IMPORT_MAX && die_reference(die, DW_AT_signature, &moved) &&
	       search_entry(search, scope, &moved, depth);
}

static bool search_scope(struct name_search *search, Dwarf_Die *scope, unsigned depth)
{
	if (depth > NESTING_MAX)
		return false;
	each_child(child, scope)
		if (search_entry(search, scope, &child, depth) ||
		    (search->follows_imports && search_moved(search, scope, &child, depth)))
			return true;
	return false;
}

static bool search_unit(Dwarf_Die *unit, void *context)
{
	return search_scope(context, unit, 0);
}

bool search_function(struct name_search *search, const struct point *near)
{
	Dwarf_Die function;
	bool found;

	if (!near)
		return false;
	function = die_origin(near->copy);
	search->address = near->address;
	found = search_scope(search, &function, 0);
	search->address = 0;
	return found;
}

bool search_inside(struct name_search *search, Dwarf_Die *scope)
{
	bool found;

	search->follows_imports = true;
	found = search_scope(search, scope, 0);
	search->follows_imports = false;
	return found;
}

/* After link-time optimisation, the unit that has the source is not the one that has the code. */
bool search_near(struct name_search *search, const struct point *near)
{
	Dwarf_Die code_unit, source_unit;

	if (!near)
		return false;
	code_unit = die_unit(near->function);
	source_unit = die_unit(die_origin(near->copy));
	return search_inside(search, &source_unit) ||
	       (code_unit.addr != source_unit.addr && search_inside(search, &code_unit));
}

void **unit_lookup(const struct point *near, const char *question)
{
	struct debug *debug = near->debug;

	return table_name_slot(debug->arena, &debug->lookups,
			       arena_printf(debug->arena, "%p %p %s", die_unit(near->function).addr,
					    die_unit(die_origin(near->copy)).addr, question));
}

bool search_units(struct name_search *search, const char *mentioned)
{
	return visit_units(search->debug, mentioned, search_unit, search);
}

/* The answer is cached, since each site of an event asks the same question. */
bool search_everywhere(struct name_search *search, const char *what, const char *mentioned)
{
	struct debug *debug = search->debug;
	const char *key = arena_printf(debug->arena, "%s %d %p %s", what, search->kind,
				       search->declaration.addr, search->qualified ?: search->name);
	void **slot = table_name_slot(debug->arena, &debug->lookups, key);

	if (!*slot) {
		if (!search_units(search, mentioned))
			search->found.addr = NULL;
		*slot = arena_copy(debug->arena, &search->found, sizeof(search->found));
	}
	search->found = *(Dwarf_Die *)*slot;
	return search->found.addr;
}
