/* Finds the units that a question needs, and opens no others. */
#include "symbols/dwarf/reader.h"

static void note_missing_split_unit(struct debug *debug, Dwarf_Die *skeleton)
{
	const char *name =
		die_text(skeleton, DW_AT_dwo_name) ?: die_text(skeleton, DW_AT_GNU_dwo_name);
	const char *package =
		arena_printf(debug->arena, "%s%s.dwp", debug->binary->root, debug->binary->path);

	if (debug->trouble)
		return;
	if (!access(package, F_OK)) {
		debug->trouble = arena_printf(debug->arena,
					      "the debug information of %s is in %s.dwp, and the "
					      "installed elfutils cannot "
					      "read that",
					      debug->binary->path, debug->binary->path);
		debug->trouble_hint = "keep the .dwo files, or use elfutils 0.191 or later";
		return;
	}
	debug->trouble = arena_printf(debug->arena,
				      "part of the debug information of %s is in %s, which is "
				      "missing or from another build",
				      debug->binary->path, name ?: "a .dwo file");
	debug->trouble_hint = arena_printf(debug->arena, "it was looked for beside %s and in %s",
					   debug->path, die_text(skeleton, DW_AT_comp_dir) ?: ".");
}

static bool is_skeleton(Dwarf_Die *unit)
{
	uint8_t kind;

	return !dwarf_cu_info(unit->cu, NULL, &kind, NULL, NULL, NULL, NULL, NULL) &&
	       kind == DW_UT_skeleton;
}

bool unit_contents(struct debug *debug, Dwarf_Die *unit, Dwarf_Die *contents)
{
	Dwarf_Die split = {0};

	if (!is_skeleton(unit)) {
		*contents = *unit;
		return true;
	}
	if (dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr) {
		note_missing_split_unit(debug, unit);
		return false;
	}
	*contents = split;
	return true;
}

static void note_damage(struct debug *debug)
{
	debug->trouble =
		debug->trouble
			?: arena_printf(debug->arena, "the debug information in %s is damaged: %s",
					debug->path, dwarf_errmsg(-1));
}

/* Gives the unit at `*offset` of .debug_info, and moves that on to the next. */
static bool next_unit(struct debug *debug, Dwarf *dwarf, Dwarf_Off *offset, Dwarf_Die *unit)
{
	Dwarf_Off start = *offset;
	size_t header;
	int status =
		dwarf_next_unit(dwarf, start, offset, &header, NULL, NULL, NULL, NULL, NULL, NULL);

	if (!status && *offset > start && dwarf_offdie(dwarf, start + header, unit))
		return true;
	if (status <= 0)
		note_damage(debug);
	return false;
}

void visit_line_tables(struct debug *debug, unit_visitor *visit, void *context)
{
	Dwarf_Die unit;

	for (Dwarf_Off offset = 0; next_unit(debug, debug->dwarf, &offset, &unit);)
		if (visit(&unit, context))
			return;
}

/* DWARF 4 keeps type units in a section of their own. */
static bool visit_type_section(Dwarf *dwarf, unit_visitor *visit, void *context)
{
	uint64_t signature;
	Dwarf_Off next;
	Dwarf_Die unit;
	size_t header;

	for (Dwarf_Off at = 0; !dwarf_next_unit(dwarf, at, &next, &header, NULL, NULL, NULL, NULL,
						&signature, NULL) &&
			       next > at;
	     at = next)
		if (dwarf_offdie_types(dwarf, at + header, &unit) && visit(&unit, context))
			return true;
	return false;
}

bool visit_units(struct debug *debug, const char *name, unit_visitor *visit, void *context)
{
	struct mention_filter filter = mention_filter(debug, name);
	Dwarf *shared = dwarf_getalt(debug->dwarf);
	Dwarf_Die unit;

	for (Dwarf_Off start = 0, end = 0; next_unit(debug, debug->dwarf, &end, &unit); start = end)
		if ((is_skeleton(&unit) || may_mention(&filter, &unit, start, end)) &&
		    unit_contents(debug, &unit, &unit) && visit(&unit, context))
			return true;
	for (Dwarf_Off offset = 0; shared && next_unit(debug, shared, &offset, &unit);)
		if (visit(&unit, context))
			return true;
	return visit_type_section(debug->dwarf, visit, context);
}

static bool add_ranges(Dwarf_Die *unit, void *context)
{
	struct debug *debug = context;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (start)
			vec_push(debug->arena, &debug->unit_ranges,
				 {start, end, dwarf_dieoffset(unit)});
	return false;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->start,
		       ((const struct unit_range *)right)->start);
}

/* Clang and Go write no .debug_aranges, and a file can mix their units with others. */
static bool unit_by_own_ranges(struct debug *debug, uint64_t address, Dwarf_Die *unit)
{
	size_t low = 0, high;

	if (!debug->has_unit_ranges) {
		debug->has_unit_ranges = true;
		visit_line_tables(debug, add_ranges, debug);
		vec_sort(&debug->unit_ranges, by_start);
	}
	for (high = debug->unit_ranges.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (debug->unit_ranges.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < debug->unit_ranges.items[low - 1].end &&
	       dwarf_offdie(debug->dwarf, debug->unit_ranges.items[low - 1].unit, unit);
}

bool unit_at(struct debug *debug, uint64_t address, Dwarf_Die *unit)
{
	return (dwarf_addrdie(debug->dwarf, address, unit) && dwarf_haspc(unit, address) > 0) ||
	       unit_by_own_ranges(debug, address, unit);
}

/* An abbreviation lists each attribute with its form. Two zeros end the one before it. */
static bool abbreviates(struct bytes table, uint8_t attribute, uint8_t form)
{
	const uint8_t *at = table.start, *end = table.start + table.size;

	for (; at && (at = memchr(at, form, end - at)); at++)
		if (at - table.start >= 3 && at[-1] == attribute && (at[-2] || at[-3]))
			return true;
	return false;
}

bool has_references_across_units(struct debug *debug)
{
	struct bytes table = section_bytes(debug->dwarf, "abbrev");

	if (!debug->has_checked_references)
		debug->has_references_across_units =
			dwarf_getalt(debug->dwarf) ||
			abbreviates(table, DW_AT_abstract_origin, DW_FORM_ref_addr) ||
			abbreviates(table, DW_AT_specification, DW_FORM_ref_addr);
	debug->has_checked_references = true;
	return debug->has_references_across_units;
}
