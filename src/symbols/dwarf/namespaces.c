/* Which of the globals, types or constants that share a name is meant in C++ and Rust. */
#include "symbols/dwarf/search.h"

#include <ctype.h>

#define MEANINGS_SHOWN 8

struct collector {
	struct name_search search;
	enum name_kind kind;
	meaning_vec found;
};

static void add_meaning(struct arena *arena, meaning_vec *meanings, const struct meaning *meaning)
{
	vec_each(known, meanings)
		if (same(known->name, meaning->name))
			return;
	vec_push(arena, meanings, *meaning);
}

static struct meaning constant_meaning(const struct name_search *search, Dwarf_Die *enumeration)
{
	struct arena *arena = search->debug->arena;
	const char *owner = die_qualified_name(arena, *enumeration);
	const char *alias = arena_printf(arena, "%.*s%s", (int)(unqualified(owner) - owner), owner,
					 search->name);

	return (struct meaning){dwarf_diename(enumeration)
					? arena_printf(arena, "%s::%s", owner, search->name)
					: alias,
				die_flag(enumeration, DW_AT_enum_class) ? NULL : alias};
}

static bool is_of_kind(Dwarf_Die *die, enum name_kind kind)
{
	int tag = dwarf_tag(die);

	if (kind == NAME_OF_VARIABLE)
		return tag == DW_TAG_variable || tag == DW_TAG_member;
	return is_class(die) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
}

static bool collect(struct name_search *search, Dwarf_Die *die)
{
	struct collector *collector = (struct collector *)search;
	struct arena *arena = search->debug->arena;
	struct meaning meaning = {0};

	if (collector->kind == NAME_OF_CONSTANT && has_enumerator(search, die))
		meaning = constant_meaning(search, die);
	else if (collector->kind != NAME_OF_CONSTANT && is_of_kind(die, collector->kind) &&
		 !dwarf_hasattr(die, DW_AT_specification) &&
		 !dwarf_hasattr(die, DW_AT_abstract_origin) &&
		 same(dwarf_diename(die), search->name))
		meaning.name = die_qualified_name(arena, *die);
	meaning.die = *die;
	meaning.is_in_class = search->is_in_class;
	if (meaning.name)
		add_meaning(arena, &collector->found, &meaning);
	return false;
}

static const meaning_vec *collect_everywhere(struct debug *debug, enum name_kind kind,
					     const char *typed)
{
	void **slot = table_name_slot(debug->arena, &debug->lookups,
				      arena_printf(debug->arena, "meanings %d %s", kind, typed));
	struct collector collector = {
		{debug, unqualified(typed), .test = collect, .classes = typed}, kind};

	if (!*slot) {
		search_units(&collector.search, collector.search.name);
		*slot = arena_copy(debug->arena, &collector.found, sizeof(collector.found));
	}
	return *slot;
}

/* The length of what was left out before `typed`, with its colons; -1 if that is another name. */
static ssize_t omitted_from(const char *name, const char *typed)
{
	ssize_t length =
		name && ends_with(name, typed) ? (ssize_t)(strlen(name) - strlen(typed)) : -1;

	return length > 0 && name[length - 1] != ':' ? -1 : length;
}

/* Rust's modules do not see into those around them. Theirs and functions' names are lower-case. */
static bool is_in_same_module(const char *path)
{
	unsigned count = islower((unsigned char)*path) != 0;

	for (int depth = 0; *path; path++) {
		depth += (*path == '<') - (*path == '>');
		count += !depth && *path == ':' && islower((unsigned char)path[1]);
	}
	return count <= 1;
}

struct viewpoint {
	const char *function; /* qualified, and followed by colons */
	bool is_rust;
};

/* Higher for a scope that is closer around the function; -1 for one that is not around it. */
static ssize_t nearness(const struct viewpoint *from, const char *name, const char *typed)
{
	ssize_t length = omitted_from(name, typed);

	if (length <= 0)
		return length;
	return !strncmp(name, from->function, length) &&
			       (!from->is_rust || is_in_same_module(from->function + length))
		       ? length
		       : -1;
}

static ssize_t find_nearest(const struct viewpoint *from, const meaning_vec *all, const char *typed,
			    struct meaning **nearest)
{
	ssize_t best = -1;

	vec_each(each, all) {
		const char *const names[] = {each->name, each->alias};

		for (size_t index = 0; index < COUNT_OF(names); index++) {
			if (nearness(from, names[index], typed) > best) {
				best = nearness(from, names[index], typed);
				*nearest = each;
			}
		}
	}
	return best;
}

/* From outside, what is in a class needs the class's name; or `value` would be some template's. */
static bool fits_from_afar(const struct meaning *meaning, const char *typed)
{
	return (!meaning->is_in_class || unqualified(typed) != typed) &&
	       (omitted_from(meaning->name, typed) >= 0 ||
		omitted_from(meaning->alias, typed) >= 0);
}

meaning_vec meanings_at(struct debug *debug, const struct point *near, enum name_kind kind,
			const char *typed)
{
	struct collector collector = {{debug, unqualified(typed), .test = collect}, kind};
	struct arena *arena = debug->arena;
	struct viewpoint from = {"", near && is_rust(near->function)};
	struct meaning *nearest = NULL;
	meaning_vec fitting = {0};
	const char *function = "";
	ssize_t best;

	if (debug->binary->is_kernel ||
	    (near && !has_scoped_names(near->function) && collector.search.name == typed))
		return fitting;
	if (near) {
		function = die_qualified_name(arena, near->copy);
		from.function = arena_printf(arena, "%s::", function);
	}
	collector.search.classes = arena_printf(arena, "%s %s", function, typed);
	search_near(&collector.search, near);
	best = find_nearest(&from, &collector.found, typed, &nearest);
	/* Only GCC declares in a unit all that it uses of the others. */
	if (!nearest || (best < unqualified(function) - function && !is_by_gcc(near->function))) {
		vec_each(each, collect_everywhere(debug, kind, typed))
			add_meaning(arena, &collector.found, each);
		find_nearest(&from, &collector.found, typed, &nearest);
	}
	vec_each(each, &collector.found)
		if (nearest ? each == nearest : fits_from_afar(each, typed))
			vec_push(arena, &fitting, *each);
	return fitting;
}

struct bprobe_error *debug_check_unambiguous(struct debug *debug, const struct point *near,
					     const char *name)
{
	for (enum name_kind kind = NAME_OF_VARIABLE; kind <= NAME_OF_CONSTANT; kind++) {
		meaning_vec meanings = meanings_at(debug, near, kind, name);
		AUTO_BUFFER struct buffer names = {0};

		for (size_t index = 0; index < meanings.count && index <= MEANINGS_SHOWN; index++) {
			put_separator(&names, ", ");
			put_text(&names,
				 index < MEANINGS_SHOWN ? meanings.items[index].name : "...");
		}
		if (meanings.count > 1)
			return error_hint(error_input("'%s' is ambiguous here", name),
					  "write one of %s", buffer_text(&names));
	}
	return NULL;
}
