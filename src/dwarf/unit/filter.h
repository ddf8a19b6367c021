/*
 * Which units can hold a name? Parsing a kernel's DIEs takes a second, but a DIE spells its name as
 * the offset of a shared string, and searching the raw bytes for that runs at the speed of memory.
 * A chance match only costs the parsing of one unit.
 */
#pragma once

#include "dwarf/reader.h"

/* A search of the raw bytes of a unit for a name. */
struct unit_filter {
	VEC(uint32_t) offsets; /* of the name, among the shared strings */
	const char *inline_name;
	struct bytes section, string_offsets;
	bool is_off;
};

struct unit_filter unit_filter(struct debug *debug, const char *name);
bool unit_may_have(const struct unit_filter *filter, Dwarf_Die *unit, size_t start, size_t end);
/* The same for the name of a file, in the header of a unit's line table. */
struct unit_filter file_filter(struct debug *debug, const char *name);
bool may_list_file(const struct unit_filter *filter, Dwarf_Die *unit);
