/*
 * Functions that were folded into one each keep a DIE, with their own names and types. gold gives
 * them all the address of the code. lld and GCC give it to one, and leave the others none.
 */
#include "dwarf/function.h"
#include "dwarf/line/rows.h"
#include "dwarf/location/passing.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"
#include "dwarf/unit_index.h"

/* Build an index after this many searches: a glob over a C library meets hundreds of aliases. */
#define SEARCHES_BEFORE_INDEX 32

static const char *linkage_name(Dwarf_Die *function)
{
	return die_text(function, DW_AT_linkage_name) ?: dwarf_diename(function);
}

/* Suffixes such as .isra.0 and .llvm.123 are the compiler's. */
static bool is_described_by(const char *symbol, Dwarf_Die *function)
{
	const char *name = linkage_name(function);
	AUTO_ARENA struct arena arena = {0};

	if (!name)
		return false;
	if (starts_with(symbol, name) && strchr(".@", symbol[strlen(name)]))
		return true;
	/* GCC gives a C++ function that is local to its file no linkage name. */
	return is_mangled(symbol) && !die_symbol(function) && strstr(symbol, name) &&
	       same(source_name(&arena, arena_strndup(&arena, symbol, strcspn(symbol, "."))),
		    die_source_name(&arena, function));
}

/* 0 for a function in several parts. */
static uint64_t code_size(Dwarf_Die *function)
{
	Dwarf_Addr low, high;

	return dwarf_lowpc(function, &low) || dwarf_highpc(function, &high) ? 0 : high - low;
}

static bool may_be_twin(struct debug *debug, Dwarf_Die *kept, Dwarf_Die *other)
{
	uint64_t entry, other_entry;

	if (die_origin(*other).addr == die_origin(*kept).addr)
		return false;
	if (is_linked(debug, other))
		return die_entry(kept, &entry) && die_entry(other, &other_entry) &&
		       entry == other_entry;
	if (die_has_code(other))
		return code_size(other) == code_size(kept) || !code_size(other);
	return is_by_gcc(*other) && !dwarf_hasattr(other, DW_AT_inline) &&
	       die_unit(*other).addr == die_unit(die_origin(*kept)).addr;
}

struct twin_search {
	struct debug *debug;
	const char *symbol;
	Dwarf_Die kept, found;
};

static bool search_among(struct twin_search *search, const die_vec *definitions)
{
	if (definitions)
		vec_each(each, definitions)
			if (is_described_by(search->symbol, each) &&
			    may_be_twin(search->debug, &search->kept, each) &&
			    (!search->found.addr || die_has_code(each)))
				search->found = *each;
	return search->found.addr;
}

static bool search_unit(Dwarf_Die *unit, void *context)
{
	struct twin_search *search = context;

	return search_among(search, unit_definitions(search->debug, unit));
}

/* What a function without a linkage name would be called; or NULL. */
static const char *leaf_of(struct arena *arena, const char *symbol)
{
	const char *bare = arena_strndup(arena, symbol, strcspn(symbol, ".@"));

	return name_pattern(arena, source_name(arena, bare), false).leaf;
}

/* A linkage name is the symbol up to its end or to one of its dots. */
static bool search_own_unit(struct twin_search *search, Dwarf_Die *unit)
{
	AUTO_ARENA struct arena arena = {0};
	const char *symbol = search->symbol, *leaf = leaf_of(&arena, symbol);

	if (leaf)
		search_among(search,
			     unit_definitions_named(search->debug, unit, leaf, strlen(leaf)));
	for (size_t length = 0; length <= strlen(symbol);
	     length += 1 + strcspn(symbol + length + !!symbol[length], ".@"))
		search_among(search, unit_definitions_named(search->debug, unit, symbol, length));
	return search->found.addr;
}

static bool index_unit(Dwarf_Die *unit, void *context)
{
	struct debug *debug = context;

	vec_each(each, unit_definitions(debug, unit)) {
		void **slot = table_name_slot(debug->arena, &debug->definitions_by_name,
					      linkage_name(each) ?: "");

		*slot = *slot ?: NEW(debug->arena, die_vec, .items = 0);
		vec_push(debug->arena, (die_vec *)*slot, *each);
	}
	return false;
}

static void search_other_units(struct twin_search *search)
{
	struct debug *debug = search->debug;
	struct arena *arena = debug->arena;
	const char *symbol = arena_strndup(arena, search->symbol, strcspn(search->symbol, ".@"));
	const char *leaf = leaf_of(arena, symbol);

	if (++debug->twin_searches < SEARCHES_BEFORE_INDEX) {
		visit_units(debug, leaf, search_unit, search);
		return;
	}
	if (debug->twin_searches == SEARCHES_BEFORE_INDEX)
		visit_units(debug, NULL, index_unit, debug);
	if (!search_among(search, table_get_name(&debug->definitions_by_name, symbol)) && leaf)
		search_among(search, table_get_name(&debug->definitions_by_name, leaf));
}

bool find_twin(struct debug *debug, Dwarf_Die *kept, const char *symbol, Dwarf_Die *twin)
{
	struct twin_search search = {.debug = debug, .symbol = symbol, .kept = *kept};
	struct arena *arena = debug->arena;
	Dwarf_Die unit = die_unit(*kept);
	void **slot;

	if (debug->binary->is_kernel || !(is_c_or_cxx(*kept) || is_rust(*kept)) ||
	    is_described_by(symbol, kept))
		return false;
	slot = table_name_slot(arena, &debug->lookups,
			       arena_printf(arena, "twin %p %s", kept->addr, symbol));
	if (!*slot) {
		if (!search_own_unit(&search, &unit))
			search_other_units(&search);
		*slot = arena_copy(arena, &search.found, sizeof(search.found));
	}
	*twin = *(Dwarf_Die *)*slot;
	return twin->addr;
}

/* The convention is judged by the function that was kept, so the twin must be called like it. */
static bool is_called_alike(const struct point *point, Dwarf_Die *twin, const char *symbol)
{
	Dwarf_Die kept = point->function;

	if (is_by_gcc(kept) != is_by_gcc(*twin) ||
	    die_number(&kept, DW_AT_calling_convention, DW_CC_normal) !=
		    die_number(twin, DW_AT_calling_convention, DW_CC_normal))
		return false;
	if (is_by_gcc(kept))
		return symbol && !symbol_is_clone(symbol);
	return !keeps_signature(point) || !point_is_optimised(point) ||
	       die_flag(twin, DW_AT_external);
}

void point_become_twin(struct point *point, Dwarf_Die *twin, const char *symbol)
{
	Dwarf_Die kept = point->function;

	point->copy = *twin;
	point->name = die_source_name(point->debug->arena, twin);
	point->is_inlined = false;
	if (point->starts_call)
		point_definition(point, &point->file, &point->line);
	if (is_linked(point->debug, twin)) {
		point->function = *twin;
		return;
	}
	/* The twin's blocks and location lists count from 0, and a long one reaches real code. */
	point->lacks_locations = !point->starts_call || point->address <= code_size(&kept) ||
				 !is_called_alike(point, twin, symbol);
}

void point_follow_symbol(struct point *point, const char *symbol)
{
	Dwarf_Die kept = point->function, twin;

	if (point->copy.addr != kept.addr)
		return;
	if (find_twin(point->debug, &kept, symbol, &twin))
		point_become_twin(point, &twin, symbol);
	/* Rust has no aliases, and rustc keeps no DIE of a function that it merges. */
	else if (is_rust(kept) && !is_described_by(symbol, &kept))
		point->lacks_locations = true;
}

bool point_has_twin(const struct point *point, const char *symbol)
{
	Dwarf_Die copy = point->copy, twin;

	return find_twin(point->debug, &copy, symbol, &twin);
}

const struct copy *twin_owning(struct debug *debug, Dwarf_Die *function, const struct line_row *row,
			       const struct copy *owner)
{
	Dwarf_Die unit = die_unit(*function);
	const struct copy *best = NULL;

	if (!has_lines_twice(debug, function))
		return NULL;
	vec_each(each, unit_definitions(debug, &unit)) {
		const struct copy *twin;

		if (!die_has_code(each) || !may_be_twin(debug, function, each))
			continue;
		twin = function_copies(debug, each)->items;
		if (twin->file == row->file && twin->line <= row->line &&
		    (!owner || twin->line > owner->line))
			best = owner = twin;
	}
	return best;
}
