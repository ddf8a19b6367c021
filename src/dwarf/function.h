/* Functions, their inlined copies, and those that were folded into them. */
#pragma once

#include "dwarf/line/rows.h"

struct copy {
	Dwarf_Die die;
	const char *file;
	unsigned line;
	bool is_split_part; /* the rest of the copy around it, and no call of its own */
};

typedef VEC(struct copy) copy_vec;

bool is_linked(struct debug *debug, Dwarf_Die *function);
const die_vec *unit_functions(struct debug *debug, Dwarf_Die *unit);
/* The unit's functions, including those without code, or whose code the linker has dropped. */
const die_vec *unit_definitions(struct debug *debug, Dwarf_Die *unit);
/* The function itself, then all that is inlined into it. */
const copy_vec *function_copies(struct debug *debug, Dwarf_Die *function);
struct point point_in(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t address);
struct point start_of(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry);

void add_inlined_starts(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry,
			point_vec *points);

/* The DIEs of functions that were folded into `kept`. */
bool find_twin(struct debug *debug, Dwarf_Die *kept, const char *symbol, Dwarf_Die *twin);
/* `symbol` is the twin's, or NULL. */
void point_become_twin(struct point *point, Dwarf_Die *twin, const char *symbol);
/* The folded twin whose source has the row, if `owner`, which may be NULL, does not. */
const struct copy *twin_owning(struct debug *debug, Dwarf_Die *function, const struct line_row *row,
			       const struct copy *owner);
