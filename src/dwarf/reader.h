/* One open DWARF file, with all that has been read from it so far. */
#pragma once

#include <dwarf.h>
#include <limits.h>

#include "arch/flow.h"
#include "base/limits.h"
#include "base/table.h"
#include "base/text.h"
#include "dwarf/debug.h"

struct bytes {
	const uint8_t *start;
	size_t size;
};

typedef VEC(Dwarf_Die) die_vec;

struct scope_chain {
	Dwarf_Die items[NESTING_MAX]; /* the innermost first */
	size_t count;
};

enum scope_detail {
	SCOPES_USUAL,
	SCOPES_NAMED, /* with inline namespaces */
	SCOPES_ALL    /* and with those that have no name, as "anonymous" */
};

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit;
};

struct unit_ranges {
	VEC(struct unit_range) all;
	bool is_read;
};

struct debug {
	struct arena *arena;
	struct binary *binary;
	Dwarf *dwarf;
	const char *path;
	const char *root, *directory; /* where the paths in it lead from */
	const char *trouble, *trouble_hint;
	struct package *package;
	const char *package_fault; /* why a unit may be missing from the .dwp file that is there */
	bool has_sought_package;
	Dwarf_CFI *exception_frames;
	struct unit_ranges listed_ranges, own_ranges;
	Dwarf_Off units_met; /* how far libdw has been led through .debug_info */
	struct table definitions_by_name;
	unsigned twin_searches;
	bool has_checked_references, has_references_across_units;
	struct table types, functions_by_unit, definitions_by_unit, line_tables, graphs, copies,
		statements;
	struct table ranges_by_unit, names_by_unit;
	struct table paths, paths_as_written, lookups, split_units, pointer_uses;
};
