/*
 * The unit that a .dwo file holds. libdw opens that file itself, at a path that the traced program
 * names, so the path is checked first, and the call runs on a thread inside the program's root.
 */
#pragma once

#include "dwarf/reader.h"

/* Leaves `split` alone if the .dwo file is not found. */
bool split_unit(struct debug *debug, Dwarf_Die *skeleton, Dwarf_Die *split);
