/* Functions and their copies: out of line, cloned, and inlined. */
#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/units.h"
#include "dwarf/unit_index.h"
#include "elf/symtab.h"

/*
 * Below this size, every unit is searched, which also finds an inlined static of a global's name.
 */
#define LARGE_INFO_SIZE (16 << 20)
/* Inlining nests far deeper than source does. */
#define SCOPE_DEPTH_MAX 256
#define PATCHED_SIZE_MAX 64

static bool can_hold_functions(Dwarf_Die *die, bool is_c)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
		return true;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return !is_c;
	default:
		return false;
	}
}

/* The linker leaves the DIE of a function that it dropped, with an address of 0 or -1. */
bool is_linked(struct debug *debug, Dwarf_Die *function)
{
	GElf_Shdr header;
	uint64_t entry;

	return die_has_code(function) && die_entry(function, &entry) && entry &&
	       binary_section_at(debug->binary, entry, &header) && header.sh_flags & SHF_EXECINSTR;
}

static void collect_definitions(struct debug *debug, Dwarf_Die *parent, bool is_c, unsigned depth,
				die_vec *functions)
{
	each_child(child, parent) {
		if (dwarf_tag(&child) == DW_TAG_subprogram &&
		    !dwarf_hasattr(&child, DW_AT_declaration))
			vec_push(debug->arena, functions, child);
		if (depth < NESTING_MAX && can_hold_functions(&child, is_c))
			collect_definitions(debug, &child, is_c, depth + 1, functions);
	}
}

const die_vec *unit_definitions(struct debug *debug, Dwarf_Die *unit)
{
	void **slot =
		table_slot(debug->arena, &debug->definitions_by_unit, &unit->addr, sizeof(void *));
	int language = dwarf_srclang(unit);

	if (!*slot) {
		*slot = NEW(debug->arena, die_vec, .items = 0);
		collect_definitions(debug, unit,
				    language == DW_LANG_C89 || language == DW_LANG_C99 ||
					    language == DW_LANG_C11,
				    0, *slot);
	}
	return *slot;
}

const die_vec *unit_functions(struct debug *debug, Dwarf_Die *unit)
{
	void **slot =
		table_slot(debug->arena, &debug->functions_by_unit, &unit->addr, sizeof(void *));

	if (!*slot) {
		*slot = NEW(debug->arena, die_vec, .items = 0);
		vec_each(each, unit_definitions(debug, unit))
			if (is_linked(debug, each))
				vec_push(debug->arena, (die_vec *)*slot, *each);
	}
	return *slot;
}

/* The start of the symbol that has only nops and landing pads before `entry`; else `entry`. */
static uint64_t symbol_before_nops(struct debug *debug, uint64_t entry)
{
	const struct symbol *symbol = function_symbol_at(binary_symbols(debug->binary), entry);
	struct instruction each;

	if (!symbol || entry - symbol->address > PATCHED_SIZE_MAX)
		return entry;
	for (uint64_t at = symbol->address; at < entry; at += each.length)
		if (!instruction_at(debug, at, &each) || !each.is_padding)
			return entry;
	return symbol->address;
}

static bool function_holding(struct debug *debug, uint64_t address, Dwarf_Die *function)
{
	Dwarf_Die unit;

	return unit_at(debug, address, &unit) && unit_contents(debug, &unit, &unit) &&
	       unit_function_at(debug, &unit, address, function);
}

/*
 * With -fpatchable-function-entry, as in the kernel, GCC 12.2 can start a function's DIE
 * after the nops that its symbol starts with (GCC bug 98776).
 */
static bool function_at(struct debug *debug, uint64_t address, Dwarf_Die *function)
{
	uint64_t end = address, entry;
	struct instruction each;

	while (!function_holding(debug, end, function)) {
		if (end - address >= PATCHED_SIZE_MAX || !instruction_at(debug, end, &each) ||
		    !each.is_padding)
			return false;
		end += each.length;
	}
	return end == address || (die_entry(function, &entry) && entry == end &&
				  symbol_before_nops(debug, end) == address);
}

uint64_t point_probe_address(const struct point *point)
{
	return point->starts_call && !point->is_inlined
		       ? symbol_before_nops(point->debug, point->address)
		       : point->address;
}

/* GCC splits a function in two, and may inline the second part again, as called from its name. */
static bool is_split_part(Dwarf_Die *copy, Dwarf_Die *caller)
{
	return die_origin(*copy).addr == die_origin(*caller).addr && is_by_gcc(*copy) &&
	       (!die_number(copy, DW_AT_call_line, 0) ||
		(die_number(copy, DW_AT_call_line, 0) == die_number(copy, DW_AT_decl_line, 0) &&
		 die_number(copy, DW_AT_call_column, 0) == die_number(copy, DW_AT_decl_column, 0)));
}

struct copy_walk {
	void (*visit)(Dwarf_Die *copy, Dwarf_Die *caller, void *context);
	void *context;
};

static void walk_inlined(Dwarf_Die *parent, Dwarf_Die *caller, unsigned depth,
			 const struct copy_walk *walk)
{
	if (depth >= SCOPE_DEPTH_MAX)
		return;
	each_child(child, parent) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_lexical_block)
			walk_inlined(&child, caller, depth + 1, walk);
		if (tag != DW_TAG_inlined_subroutine)
			continue;
		walk->visit(&child, caller, walk->context);
		walk_inlined(&child, &child, depth + 1, walk);
	}
}

struct copy_list {
	struct debug *debug;
	copy_vec copies;
};

static void list_copy(Dwarf_Die *die, Dwarf_Die *caller, void *context)
{
	struct copy_list *list = context;

	vec_push(list->debug->arena, &list->copies,
		 {.die = *die,
		  .file = die_file(list->debug, die),
		  .line = die_number(die, DW_AT_decl_line, 0),
		  .is_split_part = caller && is_split_part(die, caller)});
}

const copy_vec *function_copies(struct debug *debug, Dwarf_Die *function)
{
	void **slot = table_slot(debug->arena, &debug->copies, &function->addr, sizeof(void *));
	struct copy_list *list = *slot;

	if (!list) {
		*slot = list = NEW(debug->arena, struct copy_list, .debug = debug);
		list_copy(function, NULL, list);
		walk_inlined(function, function, 0,
			     &(struct copy_walk){.visit = list_copy, .context = list});
	}
	return &list->copies;
}

struct point point_in(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t address)
{
	return (struct point){.debug = debug,
			      .address = address,
			      .view = VIEW_LAST,
			      .function = *function,
			      .copy = *copy,
			      .name = die_source_name(debug->arena, copy),
			      .is_inlined = copy->addr != function->addr};
}

bool point_definition(const struct point *point, const char **file, unsigned *line)
{
	Dwarf_Die copy = point->copy;

	*file = die_file(point->debug, &copy);
	*line = die_number(&copy, DW_AT_decl_line, 0);
	return *file;
}

struct binary *point_binary(const struct point *point)
{
	return point->debug->binary;
}

const char *point_host_name(const struct point *point)
{
	Dwarf_Die function = point->function;

	return die_source_name(point->debug->arena, &function);
}

/* C++ marks implicit methods and lambdas as artificial too. */
bool point_is_in_wrapper(const struct point *point)
{
	Dwarf_Die copy = point->copy;

	return point->is_inlined && die_flag(&copy, DW_AT_artificial) &&
	       die_flag(&copy, DW_AT_external) &&
	       !dwarf_hasattr_integrate(&copy, DW_AT_object_pointer);
}

struct point start_of(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry)
{
	struct point point = point_in(debug, function, copy, entry);

	point.starts_call = true;
	point.view = point.is_inlined ? die_number(copy, DW_AT_GNU_entry_view, 0) : 0;
	point_definition(&point, &point.file, &point.line);
	return point;
}

bool debug_point_at(struct debug *debug, uint64_t address, struct point *point)
{
	Dwarf_Die function;
	uint64_t entry;

	if (!function_at(debug, address, &function) || !die_entry(&function, &entry))
		return false;
	if (address <= entry && address >= symbol_before_nops(debug, entry)) {
		*point = start_of(debug, &function, &function, entry);
		return true;
	}
	*point = point_in(debug, &function, &function, address);
	debug_source_line(debug, address, &point->file, &point->line);
	return true;
}

static void add_calls_at(struct debug *debug, Dwarf_Die *scope, Dwarf_Die *caller, uint64_t address,
			 unsigned depth, inlined_call_vec *calls)
{
	each_child(child, scope) {
		int tag = dwarf_tag(&child);
		bool is_call = tag == DW_TAG_inlined_subroutine;
		size_t count = calls->count;

		if (depth >= SCOPE_DEPTH_MAX ||
		    (is_call ? dwarf_haspc(&child, address) <= 0 : tag != DW_TAG_lexical_block))
			continue;
		if (is_call && !is_split_part(&child, caller))
			vec_push(debug->arena, calls,
				 {.function = die_source_name(debug->arena, &child) ?: "?",
				  .file = die_file_by(debug, &child, DW_AT_call_file),
				  .line = die_number(&child, DW_AT_call_line, 0)});
		add_calls_at(debug, &child, is_call ? &child : caller, address, depth + 1, calls);
		if (is_call || calls->count > count)
			return;
	}
}

inlined_call_vec debug_inlined_calls(struct debug *debug, uint64_t address)
{
	inlined_call_vec calls = {0};
	Dwarf_Die function;

	if (function_at(debug, address, &function))
		add_calls_at(debug, &function, &function, address, 0, &calls);
	return calls;
}

struct function_search {
	struct debug *debug;
	const struct function_query *query;
	die_vec aliased; /* the origins of the query's symbols, where those have another name */
	struct table searched;
	Dwarf_Die *function;
	point_vec found;
};

static bool is_named(const struct name_pattern *pattern, Dwarf_Die *copy)
{
	const char *name = dwarf_diename(copy), *symbol;
	AUTO_ARENA struct arena arena = {0};

	/* Go's wrappers between its two conventions have the name of what they call. */
	if (!name || (!is_mangled(pattern->text) && !pattern_may_match(pattern, name)) ||
	    dwarf_hasattr(copy, DW_AT_trampoline))
		return false;
	if (!has_scoped_names(*copy))
		return pattern_matches_symbol(pattern, name);
	symbol = die_symbol(copy);
	return symbol ? pattern_matches_symbol(pattern, symbol)
		      : pattern_matches_name(pattern, die_source_name(&arena, copy));
}

static bool is_sought(const struct function_search *search, Dwarf_Die *copy)
{
	bool matches = is_named(search->query->name, copy);

	vec_each(origin, &search->aliased)
		matches |= origin->addr == die_origin(*copy).addr;
	return matches &&
	       (!search->query->file ||
		path_ends_with(die_file(search->debug, copy) ?: "", search->query->file));
}

static void add_inlined(Dwarf_Die *copy, Dwarf_Die *caller, void *context)
{
	struct function_search *search = context;
	uint64_t entry;

	if (is_sought(search, copy) && !is_split_part(copy, caller) && die_entry(copy, &entry) &&
	    dwarf_haspc(search->function, entry) > 0)
		add_inlined_starts(search->debug, search->function, copy, entry, &search->found);
}

static bool search_unit(Dwarf_Die *unit, void *context)
{
	struct function_search *search = context;
	struct debug *debug = search->debug;
	void **searched = table_slot(debug->arena, &search->searched, &unit->addr, sizeof(void *));
	uint64_t entry;

	if (*searched)
		return false;
	*searched = search;
	vec_each(function, unit_functions(debug, unit)) {
		search->function = function;
		if (is_sought(search, function) && die_entry(function, &entry))
			vec_push(debug->arena, &search->found,
				 start_of(debug, function, function, entry));
		walk_inlined(function, function, 0,
			     &(struct copy_walk){.visit = add_inlined, .context = search});
	}
	return false;
}

/* A global function that a unit's own file defines can be inlined in that unit alone. */
static bool stays_in_its_unit(struct debug *debug, Dwarf_Die *function)
{
	Dwarf_Die unit = die_unit(*function);

	return die_flag(function, DW_AT_external) &&
	       die_file(debug, function) == source_path(debug, &unit, dwarf_diename(&unit));
}

/* The symbol leads to a function of another name: it is an alias, or was folded into that. */
static void add_other_name(struct function_search *search, Dwarf_Die *function,
			   const struct symbol *symbol, die_vec *units)
{
	struct debug *debug = search->debug;
	uint64_t entry = symbol->address;
	struct point point;

	if (dwarf_haspc(function, entry) <= 0)
		die_entry(function, &entry);
	point = start_of(debug, function, function, entry);
	point_follow_symbol(&point, symbol->name);
	if (point.copy.addr == function->addr && !point.lacks_locations) {
		vec_push(debug->arena, &search->aliased, die_origin(*function));
		return;
	}
	vec_push(debug->arena, units, die_unit(point.copy));
	if (point.function.addr == function->addr &&
	    (!search->query->file || path_ends_with(point.file ?: "", search->query->file)))
		vec_push(debug->arena, &search->found, point);
}

point_vec debug_find_function(struct debug *debug, const struct function_query *query)
{
	struct function_search search = {.debug = debug, .query = query};
	bool is_pattern = query->name->is_glob, is_confined = query->symbols.count && !is_pattern;
	Dwarf_Die function;
	die_vec units = {0};

	vec_each(symbol, &query->symbols) {
		if (!function_at(debug, (*symbol)->address, &function))
			continue;
		if (!is_pattern && !is_named(query->name, &function))
			add_other_name(&search, &function, *symbol, &units);
		is_confined = is_confined && stays_in_its_unit(debug, &function);
		vec_push(debug->arena, &units, die_unit(function));
	}
	vec_each(unit, &units)
		search_unit(unit, &search);
	if (query->only_their_units)
		return search.found;
	if (has_references_across_units(debug))
		visit_units(debug, NULL, search_unit, &search);
	else if (!is_confined || section_bytes(debug->dwarf, "info").size < LARGE_INFO_SIZE)
		visit_units(debug, query->name->leaf, search_unit, &search);
	return search.found;
}
