/* The line table of a unit, with a number for each of the rows that share an address. */
#pragma once

#include "dwarf/reader.h"

struct line_row {
	uint64_t address;
	const char *file;
	unsigned line, column, view;
	bool is_statement, ends_prologue, ends_sequence;
};

struct line_table {
	VEC(struct line_row) rows;
	/* Optimising GCC marks the start of each statement and its copies, and nothing else. */
	bool has_markers;
};

typedef VEC(const struct line_row *) row_vec;

const struct line_table *line_table_of(struct debug *debug, Dwarf_Die die);
/* NULL where the code has no line. */
const struct line_row *row_covering(struct debug *debug, uint64_t address);
row_vec function_statements(struct debug *debug, Dwarf_Die *function);
/* Interns a path, absolute where the unit allows, so that paths can be compared by pointer. */
const char *source_path(struct debug *debug, Dwarf_Die *unit, const char *path);
uint64_t prologue_end(struct debug *debug, Dwarf_Die *function);

/* Whether the unit has the lines of another function at the addresses of this one. */
bool has_lines_twice(struct debug *debug, Dwarf_Die *function);

const char *die_file_by(struct debug *debug, Dwarf_Die *die, unsigned attribute);
const char *die_file(struct debug *debug, Dwarf_Die *die);
