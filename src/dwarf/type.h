/* DWARF's types, in the model that BTF shares. */
#pragma once

#include "dwarf/reader.h"

#define DIMENSION_MAX 16

/* The attributes that Go adds. */
#define DW_AT_GO_KIND 0x2900
#define DW_AT_GO_KEY 0x2901
#define DW_AT_GO_ELEMENT 0x2902
#define DW_AT_GO_EMBEDDED 0x2903
#define DW_AT_GO_RUNTIME_TYPE 0x2904

const struct type *type_from(struct debug *debug, Dwarf_Die *die);
/* For a plain struct that type_from gave. */
Dwarf_Die die_of_type(const struct type *type);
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
