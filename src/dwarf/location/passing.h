/* A function's parameters, as its caller passed them. */
#pragma once

#include "dwarf/reader.h"

/* At a function's entry: puts its parameters where Go's convention has them, if that is certain. */
void place_go_parameters(const struct point *point, variable_vec *parameters);

/* The child of a concrete DIE that stands for an abstract one. */
bool concrete_child(Dwarf_Die *parent, Dwarf_Die *abstract, Dwarf_Die *concrete);
/* Whether a location, taken at the entry, is in the frame that the function has yet to make. */
bool needs_prologue(const struct value *value);
/* The DIEs of the parameters that the point's copy has. */
die_vec point_declared(const struct point *point);
/* The value, without the parts that the code does not keep where DWARF says. */
struct value while_kept(const struct point *point, Dwarf_Die *variable, const struct value *value);

/* The rest is for the entry of a function in C or C++. */

bool point_has_views(const struct point *point);
int argument_position(const struct expr *expr);
const struct symbol *symbol_of(const struct point *point);
bool has_known_passing(const struct type *type);
bool has_usual_convention(const struct point *point);
bool keeps_signature(const struct point *point);
/* Whether the parameters' locations show that the function is called in another way. */
bool departs_from_convention(const struct point *point);
/* Replaces what DWARF says of each parameter by what the caller passed, or by unavailable. */
void place_passed(const struct point *point, variable_vec *parameters);
/* For Rust, which has no fixed convention: drops parameters that show another's value. */
void drop_reassigned(const struct point *point, variable_vec *parameters);
/* Places only the parameters that DWARF does not. */
void fill_in_passed(const struct point *point, variable_vec *parameters);
/* Whether the code at the address makes use of what is in the register. */
bool reads_register(struct debug *debug, uint64_t address, enum reg reg);
