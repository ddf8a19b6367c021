/* Finds the units that a question needs, and opens no others. */
#pragma once

#include "dwarf/reader.h"

/* The visitors stop the search by returning true. */
typedef bool unit_visitor(Dwarf_Die *unit, void *context);

bool unit_at(struct debug *debug, uint64_t address, Dwarf_Die *unit);
/* Leaves out units that provably do not hold the name; NULL visits all. */
bool visit_units(struct debug *debug, const char *name, unit_visitor *visit, void *context);
/* The same, without opening what a skeleton unit stands for. */
void visit_line_tables(struct debug *debug, unit_visitor *visit, void *context);
/* The DIE that describes a unit: for a skeleton, that of its .dwo file. */
bool unit_contents(struct debug *debug, Dwarf_Die *unit, Dwarf_Die *contents);
/* Whether a function of one unit can be inlined in another, as after link-time optimisation. */
bool has_references_across_units(struct debug *debug);
