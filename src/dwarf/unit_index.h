/* Finds a function among the thousands that a unit of C++ or Rust can have. */
#pragma once

#include "dwarf/function.h"

/* Of functions that were folded into one, the first. */
bool unit_function_at(struct debug *debug, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function);
/* The definitions that have this linkage name, or this name and no linkage name; or NULL. */
const die_vec *unit_definitions_named(struct debug *debug, Dwarf_Die *unit, const char *name,
				      size_t length);
