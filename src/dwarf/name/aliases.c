/* What a C++ name can stand for through `using` and through classes and their bases. */
#include "dwarf/line/rows.h"
#include "dwarf/name/search.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

/* The most base classes and using-directives to follow for one name. */
#define STEPS_MAX 256

/* Scopes are written in the usual way, and followed by colons. */
struct using_entry {
	const char *holder;
	const char *target; /* a namespace for a directive; else a qualified name */
	const char *file;
	unsigned line; /* or 0 */
	bool is_directive;
	bool is_in_blurred_block; /* one that the optimiser has left without code of its own */
};

typedef VEC(struct using_entry) using_vec;

struct alias_search {
	struct name_search search; /* for the first part of what was typed */
	const struct point *near;
	const char *typed, *function;
	const char *holder; /* of the DIEs being searched; NULL among namespaces */
	using_vec usings;
	alias_vec found;
	unsigned steps;
};

/* The qualified name that a declaration brings in, if it is the wanted one. */
static const char *declared_by(struct name_search *search, Dwarf_Die *die)
{
	struct arena *arena = search->debug->arena;
	Dwarf_Die target;

	/* An alias of a namespace has a name of its own, and can stand for another alias. */
	if (dwarf_tag(die) != DW_TAG_imported_declaration ||
	    !die_reference(die, DW_AT_import, &target) ||
	    !same(dwarf_diename(die) ?: scope_name(&target), search->name))
		return NULL;
	for (int step = 0; step < NESTING_MAX && die_reference(&target, DW_AT_import, &target);)
		step++;
	return arena_printf(arena, "%s%s", die_scopes(arena, target, SCOPES_USUAL),
			    scope_name(&target) ?: "");
}

static bool note_using(struct name_search *search, Dwarf_Die *die)
{
	struct alias_search *aliases = (struct alias_search *)search;
	struct arena *arena = search->debug->arena;
	Dwarf_Die nominated;
	bool is_directive = dwarf_tag(die) == DW_TAG_imported_module &&
			    die_reference(die, DW_AT_import, &nominated);
	const char *target =
		is_directive ? scopes_inside(arena, &nominated) : declared_by(search, die);
	/* Inside a function, GCC gives a `using` the line where its block ends. */
	bool has_line = target && !(aliases->holder && is_by_gcc(*die));

	if (target)
		vec_push(arena, &aliases->usings,
			 {.holder = aliases->holder ?: die_scopes(arena, *die, SCOPES_USUAL),
			  .target = target,
			  .file = die_file(search->debug, die),
			  .line = has_line ? die_number(die, DW_AT_decl_line, 0) : 0,
			  .is_directive = is_directive,
			  .is_in_blurred_block = search->address &&
						 dwarf_tag(search->scope) == DW_TAG_lexical_block &&
						 !die_has_code(search->scope)});
	return false;
}

static void collect_in_namespaces(struct alias_search *aliases)
{
	struct arena *arena = aliases->search.debug->arena;
	void **in_unit =
		unit_lookup(aliases->near, arena_printf(arena, "using %s", aliases->search.name));

	if (!*in_unit) {
		search_near(&aliases->search, aliases->near);
		/* Mark the vector full, so that a function's own usings go into a copy. */
		aliases->usings.capacity = aliases->usings.count;
		*in_unit = arena_copy(arena, &aliases->usings, sizeof(aliases->usings));
	}
	aliases->usings = *(using_vec *)*in_unit;
}

/* A function's own usings all apply at its entry, and at any address that starts no line. */
static bool comes_later(const struct alias_search *aliases, const struct using_entry *entry)
{
	const struct point *near = aliases->near;

	if (entry->holder == aliases->function && (near->starts_call || near->view == VIEW_LAST))
		return false;
	return near->line && same(entry->file, near->file) && entry->line > near->line;
}

/* Headers come before the unit's own source, but nothing says in what order. */
static bool is_doubtful(const struct point *near, const struct using_entry *entry)
{
	Dwarf_Die unit = die_unit(die_origin(near->copy));

	return entry->is_in_blurred_block ||
	       (entry->file && near->file && !same(entry->file, near->file) &&
		!same(file_name_of(near->file), file_name_of(dwarf_diename(&unit) ?: "")));
}

static void add_declared(struct alias_search *aliases, struct alias alias, const char *target)
{
	struct arena *arena = aliases->search.debug->arena;

	alias.name =
		arena_printf(arena, "%s%s", target, aliases->typed + strlen(aliases->search.name));
	vec_push(arena, &aliases->found, alias);
}

static size_t common_scopes_length(const char *left, const char *right)
{
	size_t common = 0;

	for (size_t at = 0; left[at] && left[at] == right[at]; at++)
		if (at && left[at] == ':' && left[at - 1] == ':')
			common = at + 1;
	return common;
}

/*
 * Names from `using namespace` count as members of the nearest namespace that encloses both the
 * directive and the nominated namespace.
 */
static void add_nominated(struct alias_search *aliases, const struct using_entry *directive,
			  const char *nominated)
{
	struct arena *arena = aliases->search.debug->arena;
	struct alias alias = {.name = arena_printf(arena, "%s%s", nominated, aliases->typed),
			      .depth = common_scopes_length(directive->holder, nominated),
			      .kind = ALIAS_NOMINATED,
			      .is_doubtful = is_doubtful(aliases->near, directive)};

	vec_each(known, &aliases->found)
		if (same(known->name, alias.name) && known->depth == alias.depth &&
		    known->is_doubtful == alias.is_doubtful)
			return;
	if (aliases->steps++ > STEPS_MAX)
		return;
	vec_push(arena, &aliases->found, alias);
	vec_each(next, &aliases->usings) {
		if (!same(next->holder, nominated) || comes_later(aliases, next))
			continue;
		if (next->is_directive)
			add_nominated(aliases, directive, next->target);
		else
			add_declared(aliases, alias, next->target);
	}
}

static void add_usings(struct alias_search *aliases)
{
	vec_each(each, &aliases->usings) {
		if (!starts_with(aliases->function, each->holder) || comes_later(aliases, each))
			continue;
		if (each->is_directive)
			add_nominated(aliases, each, each->target);
		else
			add_declared(
				aliases,
				(struct alias){.depth = strlen(each->holder),
					       .kind = ALIAS_DECLARED,
					       .is_doubtful = is_doubtful(aliases->near, each)},
				each->target);
	}
}

/* Finds the class's definition: a compiler emits it only in the units that seem to need it. */
static bool find_class(struct debug *debug, Dwarf_Die *die)
{
	if (dwarf_peel_type(die, die))
		return false;
	*die = die_in_type_unit(*die);
	return is_class(die) &&
	       (!dwarf_hasattr(die, DW_AT_declaration) ||
		(dwarf_diename(die) &&
		 find_type_definition(debug, type_from(debug, die), die, &(namesake_vec){0})));
}

static void add_own(struct alias_search *aliases, struct alias alias, const char *scopes)
{
	add_declared(
		aliases, alias,
		arena_printf(aliases->search.debug->arena, "%s%s", scopes, aliases->search.name));
}

/* Returns whether the class has the name, which then hides those of its bases. */
static bool add_from_class(struct alias_search *aliases, struct alias alias)
{
	struct name_search *search = &aliases->search;
	Dwarf_Die target;

	each_child(child, &alias.scope) {
		const char *declared = declared_by(search, &child);

		if (declared && die_reference(&child, DW_AT_import, &target)) {
			struct scope_chain chain;

			die_surroundings(target, &chain);
			alias.scope = chain.count ? chain.items[0] : alias.scope;
			add_declared(aliases, alias, declared);
			return true;
		}
		if (has_wanted_name(search, &child) || same(scope_name(&child), search->name) ||
		    has_enumerator(search, &child)) {
			add_own(aliases, alias, scopes_inside(search->debug->arena, &alias.scope));
			return true;
		}
	}
	return false;
}

/* A template's source does not see names in a dependent base, but DWARF does not mark those. */
static void add_class(struct alias_search *aliases, struct alias alias)
{
	Dwarf_Die class = alias.scope;

	if (aliases->steps++ > STEPS_MAX ||
	    (dwarf_hasattr(&class, DW_AT_declaration) && add_from_class(aliases, alias)) ||
	    !find_class(aliases->search.debug, &class))
		return;
	alias.scope = class;
	if (add_from_class(aliases, alias))
		return;
	alias.is_doubtful |=
		alias.kind != ALIAS_INHERITED && strchr(dwarf_diename(&class) ?: "", '<');
	alias.kind = ALIAS_INHERITED;
	each_child(child, &class)
		if (dwarf_tag(&child) == DW_TAG_inheritance &&
		    die_reference(&child, DW_AT_type, &alias.scope))
			add_class(aliases, alias);
}

alias_vec aliases_at(const struct point *near, struct scope_chain *around, const char *function,
		     const char *typed)
{
	struct arena *arena = near->debug->arena;
	struct alias_search aliases = {
		.search = {.debug = near->debug,
			   .name = arena_strndup(arena, typed, strcspn(typed, ":")),
			   .test = note_using},
		.near = near,
		.typed = typed,
		.function = function};

	collect_in_namespaces(&aliases);
	aliases.holder = function;
	search_function(&aliases.search, near);
	add_own(&aliases,
		(struct alias){.depth = strlen(function), .scope = die_origin(near->copy)},
		function);
	for (size_t index = 0; index < around->count; index++) {
		const char *scopes = scopes_text(arena, around, index, SCOPES_USUAL);
		struct alias alias = {.depth = strlen(scopes), .scope = around->items[index]};

		if (is_class(&alias.scope)) {
			add_class(&aliases, alias);
		} else if (dwarf_tag(&alias.scope) != DW_TAG_namespace) {
			/* Search the function that a lambda or a local class is in. */
			aliases.holder = scopes;
			search_inside(&aliases.search, &alias.scope);
			add_own(&aliases, alias, scopes);
		}
	}
	add_usings(&aliases);
	return aliases.found;
}
