/* From a variable's location description to its value at a point. */
#pragma once

#include "dwarf/reader.h"

#define REFERENCE_DEPTH_MAX 4

/* `depth` counts the expressions that led to this one. */
const struct expr *compute(const struct point *point, Dwarf_Attribute *attribute,
			   const Dwarf_Op *operations, size_t count, unsigned depth);
bool names_register(const Dwarf_Op *operation, enum reg *reg);

/* Whether compilers are known to get this expression wrong. It includes its DW_OP_stack_value. */
bool is_misdescribed(const struct point *point, const struct type *type, const Dwarf_Op *operations,
		     size_t count);

/* The variable's type, with the lengths that its arrays have at the point. */
const struct type *type_at(const struct point *point, Dwarf_Die *variable, unsigned depth);
/* The value by its location or constant alone. `depth` counts the variables that led here. */
struct value variable_value(const struct point *point, Dwarf_Die *variable, unsigned depth);
/* The same at the earliest moment, at the point's address, for which it has a location. */
struct value variable_first_value(const struct point *point, Dwarf_Die *variable);
bool location_at(const struct point *point, Dwarf_Attribute *attribute, Dwarf_Op **operations,
		 size_t *count);
bool has_location_list(Dwarf_Die *variable);

/* Leaves out what optimised code does not keep in a variable's place in the frame. */
struct value stored_parts(const struct point *point, Dwarf_Die *variable,
			  const struct value *value);
