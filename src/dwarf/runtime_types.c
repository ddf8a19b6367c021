/* Go's linker puts all types into one unit, each with the place of its run-time descriptor. */
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

runtime_type_vec debug_runtime_types(struct debug *debug, const struct type *sample)
{
	Dwarf_Die unit = die_unit(die_of_type(sample));
	runtime_type_vec types = {0};

	each_child(child, &unit) {
		Dwarf_Attribute attribute;
		Dwarf_Addr place;

		if (dwarf_diename(&child) &&
		    dwarf_attr(&child, DW_AT_GO_RUNTIME_TYPE, &attribute) &&
		    !dwarf_formaddr(&attribute, &place) && place)
			vec_push(debug->arena, &types,
				 {.name = dwarf_diename(&child),
				  .place = place,
				  .type = type_from(debug, &child)});
	}
	return types;
}
