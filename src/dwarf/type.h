/* DWARF's types, in the model that BTF shares. */
#pragma once

#include "dwarf/reader.h"

const struct type *type_from(struct debug *debug, Dwarf_Die *die);
bool takes_reference(struct debug *debug, Dwarf_Die *function);
void note_class_convention(struct debug *debug, struct type *class, Dwarf_Die *die);
void complete_standard_class(struct debug *debug, struct type *class, Dwarf_Die *die);
/* The type that the DIE's DW_AT_type names. */
const struct type *type_of(struct debug *debug, Dwarf_Die *die);
/* The formal parameters among the children, with those of parameter packs. */
die_vec parameters_of(struct debug *debug, Dwarf_Die *function);

/*
 * Replaces the DIE of a struct or union that is only declared by its definition. Fills `namesakes`
 * if there are several.
 */
bool find_type_definition(struct debug *debug, const struct type *declared, Dwarf_Die *die,
			  namesake_vec *namesakes);
