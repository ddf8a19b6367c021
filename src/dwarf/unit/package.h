/*
 * A .dwp package, which holds the .dwo files of a whole program (DWARF 5, 7.3.5, and the GNU form
 * before it). libdw reads packages only from 0.191 on, so a unit is made a .dwo file again.
 */
#pragma once

#include "dwarf/reader.h"

/* A descriptor of the .dwo file with this id, taken from the .dwp package; or -1. */
int packaged_unit(struct debug *debug, uint64_t id);
