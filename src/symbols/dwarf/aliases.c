/* What a C++ name can stand for through `using` and through classes and their bases. */
#include "symbols/dwarf/search.h"

/* Of bases and of namespaces that nominate others, for one name. */
#define STEPS_MAX 256

/* Namespaces are written as die_scopes gives them. */
struct using_entry {
	const char *holder;
	const char *target; /* a namespace for a directive; else a qualified name */
	bool is_directive, is_doubtful;
};

typedef VEC(struct using_entry) using_vec;

struct alias_search {
	struct name_search search; /* for the first part of what was typed */
	const char *typed, *function;
	using_vec usings;
	alias_vec found;
	unsigned steps;
};

static const char *scopes_inside(struct arena *arena, Dwarf_Die *scope)
{
	const char *outer = die_scopes(arena, *scope, false), *name = scope_name(scope);

	return name && !die_flag(scope, DW_AT_export_symbols)
		       ? arena_printf(arena, "%s%s::", outer, name)
		       : outer;
}

/* An alias of a namespace is a declaration with a name of its own. */
static bool note_using(struct name_search *search, Dwarf_Die *die)
{
	struct alias_search *aliases = (struct alias_search *)search;
	struct arena *arena = search->debug->arena;
	bool is_directive = dwarf_tag(die) == DW_TAG_imported_module;
	Dwarf_Die target;

	if ((!is_directive && dwarf_tag(die) != DW_TAG_imported_declaration) ||
	    !die_reference(die, DW_AT_import, &target) ||
	    !(is_directive || same(dwarf_diename(die) ?: scope_name(&target), search->name)))
		return false;
	vec_push(
		arena, &aliases->usings,
		{search->address ? aliases->function : die_scopes(arena, *die, false),
		 is_directive ? scopes_inside(arena, &target)
			      : arena_printf(arena, "%s%s", die_scopes(arena, target, false),
					     scope_name(&target) ?: ""),
		 is_directive,
		 dwarf_tag(search->scope) == DW_TAG_lexical_block && !die_has_code(search->scope)});
	return false;
}

static void collect_usings(struct alias_search *aliases, const struct point *near)
{
	struct debug *debug = aliases->search.debug;
	using_vec **in_unit = (using_vec **)table_name_slot(
		debug->arena, &debug->lookups,
		arena_printf(debug->arena, "using %p %p %s", die_unit(near->function).addr,
			     die_unit(die_origin(near->copy)).addr, aliases->search.name));

	if (!*in_unit) {
		search_near(&aliases->search, near);
		/* Full, so that a function's own go into a copy. */
		aliases->usings.capacity = aliases->usings.count;
		*in_unit = arena_copy(debug->arena, &aliases->usings, sizeof(aliases->usings));
	}
	aliases->usings = **in_unit;
	search_function(&aliases->search, near);
}

static size_t common_scopes_length(const char *left, const char *right)
{
	size_t common = 0;

	for (size_t at = 0; left[at] && left[at] == right[at]; at++)
		if (at && left[at] == ':' && left[at - 1] == ':')
			common = at + 1;
	return common;
}

/* A nominated namespace's names count as those of the nearest one around it and the directive. */
static void add_nominated(struct alias_search *aliases, const struct using_entry *directive,
			  const char *nominated)
{
	struct arena *arena = aliases->search.debug->arena;
	struct alias alias = {arena_printf(arena, "%s%s", nominated, aliases->typed),
			      common_scopes_length(directive->holder, nominated), ALIAS_NOMINATED,
			      directive->is_doubtful};

	vec_each(known, &aliases->found)
		if (same(known->name, alias.name) && known->depth == alias.depth &&
		    known->is_doubtful == alias.is_doubtful)
			return;
	if (aliases->steps++ > STEPS_MAX)
		return;
	vec_push(arena, &aliases->found, alias);
	vec_each(next, &aliases->usings) {
		if (!same(next->holder, nominated))
			continue;
		if (next->is_directive) {
			add_nominated(aliases, directive, next->target);
			continue;
		}
		alias.name = arena_printf(arena, "%s%s", next->target,
					  aliases->typed + strlen(aliases->search.name));
		vec_push(arena, &aliases->found, alias);
	}
}

static void add_usings(struct alias_search *aliases)
{
	struct arena *arena = aliases->search.debug->arena;

	vec_each(each, &aliases->usings) {
		if (!starts_with(aliases->function, each->holder))
			continue;
		if (each->is_directive)
			add_nominated(aliases, each, each->target);
		else
			vec_push(arena, &aliases->found,
				 {arena_printf(arena, "%s%s", each->target,
					       aliases->typed + strlen(aliases->search.name)),
				  strlen(each->holder), ALIAS_DECLARED, each->is_doubtful});
	}
}

/* A compiler describes a class in full only in the units that it takes to need that. */
static bool find_class(struct debug *debug, Dwarf_Die *die)
{
	if (dwarf_peel_type(die, die))
		return false;
	*die = die_in_type_unit(*die);
	return is_class(die) &&
	       (!dwarf_hasattr(die, DW_AT_declaration) ||
		(dwarf_diename(die) && find_type_definition(debug, type_from(debug, die), die)));
}

static bool has_own(struct name_search *search, Dwarf_Die *class)
{
	each_child(child, class)
		if (same(scope_name(&child), search->name) || has_enumerator(search, &child))
			return true;
	return false;
}

/* The source of a template does not see into a base that depends on it, and DWARF cannot tell. */
static void add_class(struct alias_search *aliases, struct alias alias)
{
	struct debug *debug = aliases->search.debug;
	Dwarf_Die class;

	if (aliases->steps++ > STEPS_MAX || !find_class(debug, &alias.class))
		return;
	class = alias.class;
	if (has_own(&aliases->search, &class)) {
		alias.name = arena_printf(debug->arena, "%s%s", scopes_inside(debug->arena, &class),
					  aliases->typed);
		vec_push(debug->arena, &aliases->found, alias);
		return;
	}
	alias.is_doubtful |=
		alias.kind != ALIAS_INHERITED && strchr(dwarf_diename(&class) ?: "", '<');
	alias.kind = ALIAS_INHERITED;
	each_child(child, &class)
		if (dwarf_tag(&child) == DW_TAG_inheritance &&
		    die_reference(&child, DW_AT_type, &alias.class))
			add_class(aliases, alias);
}

alias_vec aliases_at(const struct point *near, const char *function, const char *typed)
{
	struct arena *arena = near->debug->arena;
	struct alias_search aliases = {
		{near->debug, arena_strndup(arena, typed, strcspn(typed, ":")), .test = note_using},
		typed,
		function};
	struct scope_chain around;

	die_surroundings(near->copy, &around);
	for (Dwarf_Die *scope = around.items; scope < around.items + around.count; scope++)
		if (is_class(scope))
			add_class(&aliases,
				  (struct alias){.depth = strlen(scopes_inside(arena, scope)),
						 ALIAS_DECLARED,
						 .class = *scope});
	collect_usings(&aliases, near);
	add_usings(&aliases);
	return aliases.found;
}
