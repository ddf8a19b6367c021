#include "symbols/dwarf/search.h"

/* Units import shared ones, which import others. */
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
	if (search->classes && is_class(die))
		return strstr(search->classes, scope_name(die) ?: "?");
	return dwarf_tag(die) == DW_TAG_namespace || dwarf_tag(die) == DW_TAG_lexical_block;
}

static bool search_scope(struct name_search *search, Dwarf_Die *scope, unsigned depth)
{
	bool is_in_class = is_class(scope);
	Dwarf_Die imported;

	if (depth > NESTING_MAX)
		return false;
	each_child(child, scope) {
		search->is_in_class = is_in_class;
		if (search->test(search, &child) ||
		    (leads_inward(search, &child) && search_scope(search, &child, depth + 1)))
			return true;
		if (dwarf_tag(&child) == DW_TAG_imported_unit && search->follows_imports &&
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

bool search_function(struct name_search *search, const struct point *near)
{
	Dwarf_Die function;

	if (!near)
		return false;
	function = die_origin(near->copy);
	return search_scope(search, &function, 0);
}

/* After link-time optimisation, the unit that has the source is not the one that has the code. */
bool search_near(struct name_search *search, const struct point *near)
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

bool search_units(struct name_search *search, const char *mentioned)
{
	return visit_units(search->debug, mentioned, search_unit, search);
}

/* Each site of an event asks the same. */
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
