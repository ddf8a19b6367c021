/* Checks what GCC says of a variable at a line against the source and the code. */
#pragma once

#include "dwarf/reader.h"

/* The value, with each part unavailable whose description may not hold at the point. */
struct value without_stale_parts(const struct point *point, Dwarf_Die *variable,
				 const struct value *value);
