/* Which of the globals, types or constants that share a name is meant in C++ and Rust. */
#include <ctype.h>
#include <sys/param.h>

#include "dwarf/name/search.h"
#include "dwarf/unit/die.h"

#define MEANINGS_SHOWN 8

struct collector {
	struct name_search search;
	enum name_kind kind;
	meaning_vec found;
};

/* The instances of a variable template differ only in their symbols. */
static void add_meaning(struct arena *arena, meaning_vec *meanings, const struct meaning *meaning)
{
	vec_each(known, meanings)
		if (same(known->names[SPELLING_FULL], meaning->names[SPELLING_FULL]) &&
		    (!known->symbol || !meaning->symbol || same(known->symbol, meaning->symbol)))
			return;
	vec_push(arena, meanings, *meaning);
}

static struct meaning meaning_of(const struct name_search *search, Dwarf_Die *die, bool is_constant)
{
	struct arena *arena = search->debug->arena;
	const char *owner = is_constant ? dwarf_diename(die) : NULL;
	const char *own = owner ? arena_printf(arena, "%s::%s", owner, search->name) : search->name;
	struct meaning meaning = {.symbol = die_symbol(die),
				  .die = *die,
				  .is_constant = is_constant,
				  .is_in_class = is_class(search->scope)};
	struct scope_chain around;
	const char *scopes;

	die_surroundings(*die, &around);
	scopes = scopes_text(arena, &around, 0, SCOPES_USUAL);
	meaning.names[SPELLING_FULL] =
		arena_printf(arena, "%s%s", scopes_text(arena, &around, 0, SCOPES_ALL), own);
	meaning.names[SPELLING_USUAL] = arena_printf(arena, "%s%s", scopes, own);
	meaning.names[SPELLING_SHORT] = arena_printf(
		arena, "%s%s", scopes, die_flag(die, DW_AT_enum_class) ? own : search->name);
	return meaning;
}

static bool declares(Dwarf_Die *die, enum name_kind kind)
{
	int tag = dwarf_tag(die);

	return (kind == NAME_OF_VALUE ? tag == DW_TAG_variable || tag == DW_TAG_member
				      : is_class(die) || tag == DW_TAG_enumeration_type ||
						tag == DW_TAG_typedef) &&
	       !dwarf_hasattr(die, DW_AT_specification) &&
	       !dwarf_hasattr(die, DW_AT_abstract_origin);
}

static bool collect(struct name_search *search, Dwarf_Die *die)
{
	struct collector *collector = (struct collector *)search;
	bool is_constant = collector->kind == NAME_OF_VALUE && has_enumerator(search, die);
	struct meaning meaning;

	if (is_constant || (declares(die, collector->kind) && has_wanted_name(search, die))) {
		meaning = meaning_of(search, die, is_constant);
		add_meaning(search->debug->arena, &collector->found, &meaning);
	}
	return false;
}

static const meaning_vec *collect_everywhere(struct debug *debug, enum name_kind kind,
					     const char *typed)
{
	void **slot = table_name_slot(debug->arena, &debug->lookups,
				      arena_printf(debug->arena, "meanings %d %s", kind, typed));
	struct collector collector = {.search = {.debug = debug,
						 .name = unqualified(typed),
						 .test = collect,
						 .classes = typed},
				      .kind = kind};

	if (!*slot) {
		search_units(&collector.search, collector.search.name);
		*slot = arena_copy(debug->arena, &collector.found, sizeof(collector.found));
	}
	return *slot;
}

/* The length of what was left out before `typed`, with its colons; -1 if that is another name. */
static ssize_t omitted_from(const char *name, const char *typed)
{
	ssize_t length = ends_with(name, typed) ? (ssize_t)(strlen(name) - strlen(typed)) : -1;

	return length > 0 && name[length - 1] != ':' ? -1 : length;
}

/*
 * Rust's modules do not see the names of enclosing ones. Modules and functions have lower-case
 * names.
 */
static bool is_in_same_module(const char *path)
{
	unsigned count = islower((unsigned char)*path) != 0;

	for (int depth = 0; *path; path++) {
		depth += (*path == '<') - (*path == '>');
		count += !depth && *path == ':' && islower((unsigned char)path[1]);
	}
	return count <= 1;
}

struct lookup_origin {
	const char *typed;
	enum name_kind kind;
	const char *function;	/* qualified in the usual way, and followed by colons */
	const char *all_scopes; /* around it */
	bool is_qualified, is_rust;
	alias_vec aliases;
};

/* Higher for a scope that is closer around the function, and for a scope's own names. */
static ssize_t rank_of(size_t depth, bool is_own)
{
	return (ssize_t)depth * 4 + (is_own ? 2 : 0);
}

/* Two names for one type, such as size_t and std::size_t, are no ambiguity. */
static ssize_t rank_of_alias(const struct lookup_origin *from, const struct alias *alias)
{
	return rank_of(alias->depth, alias->kind == ALIAS_NOMINATED
					     ? from->kind == NAME_OF_VALUE
					     : alias->kind == ALIAS_DECLARED);
}

/*
 * An inline or anonymous namespace lends its names to the one around it. From inside they hide that
 * one's, and a qualified name means the other way round.
 */
static bool wins_tie(const struct lookup_origin *from, const struct meaning *meaning)
{
	const char *full = meaning->names[SPELLING_FULL];
	ssize_t length = omitted_from(full, from->typed);

	return length >= 0 && !strncmp(full, from->all_scopes, length) &&
	       (from->is_qualified || !same(full, meaning->names[SPELLING_USUAL]));
}

/* -1 for what cannot be seen from the function. */
static ssize_t nearness(const struct lookup_origin *from, const struct meaning *meaning,
			bool with_doubtful)
{
	ssize_t best = -1;

	for (int spelling = 0; spelling < SPELLING_COUNT && !meaning->is_out_of_sight; spelling++) {
		const char *name = meaning->names[spelling];
		ssize_t length = omitted_from(name, from->typed);

		if (length >= 0 && !strncmp(name, from->function, length) &&
		    (!length || !from->is_rust || is_in_same_module(from->function + length)))
			best = MAX(best, rank_of(length, true) + wins_tie(from, meaning));
		vec_each(alias, &from->aliases)
			if ((with_doubtful || !alias->is_doubtful) && same(alias->name, name))
				best = MAX(best, rank_of_alias(from, alias));
	}
	return best;
}

static ssize_t best_nearness(const struct lookup_origin *from, const meaning_vec *meanings,
			     bool with_doubtful)
{
	ssize_t best = -1;

	vec_each(each, meanings)
		best = MAX(best, nearness(from, each, with_doubtful));
	return best;
}

/* From outside, a class member needs its class's name, or `value` would find some template's. */
static bool fits_from_afar(const struct meaning *meaning, const char *typed)
{
	for (int spelling = 0; spelling < SPELLING_COUNT; spelling++)
		if (omitted_from(meaning->names[spelling], typed) >= 0)
			return !meaning->is_in_class || unqualified(typed) != typed;
	return false;
}

static void add_far_meanings(struct collector *collector, const struct lookup_origin *from,
			     bool has_near)
{
	struct debug *debug = collector->search.debug;

	vec_each(each, collect_everywhere(debug, collector->kind, from->typed)) {
		struct meaning far = *each;

		far.is_out_of_sight =
			has_near && !from->is_rust && !die_flag(&far.die, DW_AT_external);
		add_meaning(debug->arena, &collector->found, &far);
	}
}

/* Keeps the nearest certain meaning, and any doubtful one that might hide it. */
static meaning_vec choose(struct arena *arena, const struct lookup_origin *from, const char *typed,
			  const meaning_vec *found)
{
	bool has_near = best_nearness(from, found, true) >= 0;
	ssize_t least = MAX(best_nearness(from, found, false), 0);
	meaning_vec chosen = {0};

	vec_each(each, found)
		if (has_near ? nearness(from, each, true) >= least : fits_from_afar(each, typed))
			vec_push(arena, &chosen, *each);
	return chosen;
}

/* The meanings outside functions and the point's classes, cached for all sites of the unit. */
static void add_unit_meanings(struct collector *collector, const struct point *near)
{
	struct arena *arena = near->debug->arena;
	struct collector own = {.search = collector->search, .kind = collector->kind};
	void **slot = unit_lookup(
		near, arena_printf(arena, "meanings %d %s", own.kind, own.search.classes));

	if (!*slot) {
		search_near(&own.search, near);
		*slot = arena_copy(arena, &own.found, sizeof(own.found));
	}
	vec_each(each, (meaning_vec *)*slot)
		add_meaning(arena, &collector->found, each);
}

/* Returns the scopes around the point's function. */
static const char *look_from(const struct point *near, struct lookup_origin *from)
{
	struct arena *arena = near->debug->arena;
	struct scope_chain around;
	Dwarf_Die copy = near->copy;
	const char *scopes;

	die_surroundings(copy, &around);
	scopes = scopes_text(arena, &around, 0, SCOPES_USUAL);
	from->all_scopes = scopes_text(arena, &around, 0, SCOPES_ALL);
	from->function = arena_printf(arena, "%s%s::", scopes, dwarf_diename(&copy) ?: "");
	if (!from->is_rust)
		from->aliases = aliases_at(near, &around, from->function, from->typed);
	return scopes;
}

meaning_vec meanings_at(struct debug *debug, const struct point *near, enum name_kind kind,
			const char *typed)
{
	struct collector collector = {.search = {.debug = debug,
						 .name = unqualified(typed),
						 .test = collect,
						 .classes = typed},
				      .kind = kind};
	bool is_absolute = starts_with(typed, "::");
	struct lookup_origin from = {.typed = typed + (is_absolute ? 2 : 0),
				     .kind = kind,
				     .function = "",
				     .all_scopes = "",
				     .is_qualified = collector.search.name != typed,
				     .is_rust = near && is_rust(near->function)};
	const char *scopes;
	ssize_t best;

	if (debug->binary->is_kernel ||
	    (near && !has_scoped_names(near->function) && !from.is_qualified))
		return (meaning_vec){0};
	scopes = near && !is_absolute ? look_from(near, &from) : "";
	vec_each(alias, &from.aliases) {
		if (alias->scope.addr)
			search_inside(&collector.search, &alias->scope);
		else if (alias->kind == ALIAS_DECLARED)
			collector.search.classes = arena_printf(
				debug->arena, "%s %s", collector.search.classes, alias->name);
	}
	if (near)
		add_unit_meanings(&collector, near);
	best = best_nearness(&from, &collector.found, true);
	/* Only GCC declares in a unit the variables that it uses of the others. */
	if (best < 0 || (kind == NAME_OF_VALUE && best < rank_of(strlen(scopes), false) &&
			 !is_by_gcc(near->function)))
		add_far_meanings(&collector, &from, best >= 0);
	return choose(debug->arena, &from, typed, &collector.found);
}

static bool is_instance_member(const struct meaning *meaning)
{
	Dwarf_Die die = meaning->die;

	return dwarf_tag(&die) == DW_TAG_member && !dwarf_hasattr(&die, DW_AT_declaration);
}

/* As an object's members are named: Base::id. */
static const char *member_with_owner(struct arena *arena, const struct meaning *meaning)
{
	const char *name = unqualified(meaning->names[SPELLING_FULL]), *owner;
	Dwarf_Die die = meaning->die;
	struct scope_chain around;

	die_surroundings(die, &around);
	owner = around.count && dwarf_diename(&die) ? scope_name(around.items) : NULL;
	return owner ? arena_printf(arena, "%s::%s", owner, name) : name;
}

const char *point_own_member(const struct point *point, const char *name)
{
	meaning_vec meanings = meanings_at(point->debug, point, NAME_OF_VALUE, name);

	if (!meanings.count)
		return name;
	return meanings.count == 1 && is_instance_member(meanings.items)
		       ? member_with_owner(point->debug->arena, meanings.items)
		       : NULL;
}

static const char *spelled(struct arena *arena, const struct meaning *meaning)
{
	const char *name = meaning->symbol ? source_name(arena, meaning->symbol) : "";
	const char *full = meaning->names[SPELLING_FULL];

	if (ends_with(name, ">"))
		return arena_printf(arena, "@%s", meaning->symbol);
	if (is_instance_member(meaning))
		return arena_printf(arena, "this->%s", member_with_owner(arena, meaning));
	return unqualified(full) == full ? arena_printf(arena, "::%s", full) : full;
}

struct bprobe_error *debug_check_unambiguous(struct debug *debug, const struct point *near,
					     const char *name)
{
	static const enum name_kind kinds[] = {NAME_OF_VALUE, NAME_OF_TYPE};

	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
		meaning_vec meanings = meanings_at(debug, near, kinds[kind], name);
		AUTO_BUFFER struct buffer names = {0};

		for (size_t index = 0; index < meanings.count && index <= MEANINGS_SHOWN; index++) {
			put_separator(&names, ", ");
			put_text(&names, index < MEANINGS_SHOWN
						 ? spelled(debug->arena, &meanings.items[index])
						 : "...");
		}
		if (meanings.count > 1)
			return error_hint(error_input("'%s' is ambiguous here", name),
					  "write one of %s", buffer_text(&names));
	}
	return NULL;
}
