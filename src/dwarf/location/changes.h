/* What in the source or the code can change a variable. */
#pragma once

#include "dwarf/reader.h"

/* Why a value is unavailable. */
#define MAY_BE_ASSIGNED "its description may be of a value that is assigned later"
#define MAY_PREDATE_ASSIGNMENT "its description may predate an assignment"
#define NOT_STORED_HERE "the optimised code has not stored it here"

/* The first line of the point's function that can change the parameter. */
#define ASSIGNMENT_UNKNOWN 0
#define ASSIGNMENT_NONE UINT_MAX

unsigned first_assignment(const struct point *point, Dwarf_Die *parameter);
/* Whether the source has an assignment to it; taking its address is none. */
bool is_assigned_by_name(const struct point *point, Dwarf_Die *parameter);
/* The lines before `end` that assign to the variable or a part of it; none without the source. */
line_vec assignments_before(const struct point *point, Dwarf_Die *variable, unsigned end);
/* The value, unless it may be that of an assignment at the point which needs no instruction. */
struct value before_assignment(const struct point *point, Dwarf_Die *variable,
			       const struct value *value);

/* For a struct in pieces: compilers keep a member's old constant when they drop a store to it. */
struct value after_assignment(const struct point *point, Dwarf_Die *variable,
			      const struct value *value);

/* In arguments.c. `argument` points into `line`, at an argument that is a bare variable. */
bool call_can_change(const struct point *point, const char *line, const char *argument);

/* Whether a call can load and store through a pointer. */
struct pointer_use {
	bool loads, stores;
};

struct pointer_use call_pointer_use(struct debug *debug, const struct instruction *call);
