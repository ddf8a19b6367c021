/* The statements of the source that assign to a variable, or to one number in it. */
#pragma once

#include "dwarf/reader.h"

struct assignment {
	unsigned line;
	struct member part; /* from the start of the variable */
	uint64_t literal;
	bool is_initialiser;
	bool is_literal; /* it stores `literal` */
	bool is_certain; /* every way to the point's line leads through it */
};

struct assignments {
	VEC(struct assignment) all; /* in the order of the source */
	bool has_source;
};

/* Those in the variable's whole scope. None if the source is not at hand. */
struct assignments assigning_statements(struct arena *arena, const struct point *point,
					Dwarf_Die *variable);
