#include "dwarf/unit/units.h"

#include <sys/mman.h>

#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "dwarf/unit/filter.h"
#include "dwarf/unit/split.h"

#define RESIDENT_SIZE_MAX (8u << 20)

static bool is_skeleton(Dwarf_Die *unit)
{
	uint8_t kind;

	return !dwarf_cu_info(unit->cu, NULL, &kind, NULL, NULL, NULL, NULL, NULL) &&
	       kind == DW_UT_skeleton;
}

bool unit_contents(struct debug *debug, Dwarf_Die *unit, Dwarf_Die *contents)
{
	if (is_skeleton(unit))
		return split_unit(debug, unit, contents);
	*contents = *unit;
	return true;
}

static void note_damage(struct debug *debug)
{
	debug->trouble =
		debug->trouble
			?: arena_printf(debug->arena, "the debug information in %s is damaged: %s",
					debug->path, dwarf_errmsg(-1));
}

/*
 * To reach a unit, libdw touches all before it, which pages most of the file in. Drop those pages.
 */
static void release_pages(struct debug *debug, Dwarf_Off start, Dwarf_Off end)
{
	uintptr_t page = getpagesize(), file, first;
	struct bytes info;
	size_t size = 0;

	if (start / RESIDENT_SIZE_MAX == end / RESIDENT_SIZE_MAX || debug->binary->kernel.module)
		return;
	info = section_bytes(debug->dwarf, "info");
	file = (uintptr_t)elf_rawfile(dwarf_getelf(debug->dwarf), &size);
	first = -(uintptr_t)info.start % page;
	/* Only the read-only mapping of the file can be read in again; not a decompressed copy. */
	if ((uintptr_t)info.start - file < size && first < start && start <= info.size)
		madvise((void *)(info.start + first), (start - first) / page * page, MADV_DONTNEED);
}

/* Gives the unit at `*offset` of .debug_info, and moves that on to the next. */
static bool next_unit(struct debug *debug, Dwarf *dwarf, Dwarf_Off *offset, Dwarf_Die *unit)
{
	Dwarf_Off start = *offset;
	size_t header;
	int status =
		dwarf_next_unit(dwarf, start, offset, &header, NULL, NULL, NULL, NULL, NULL, NULL);

	if (!status && dwarf == debug->dwarf)
		release_pages(debug, start, *offset);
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
	struct unit_filter filter = unit_filter(debug, name);
	Dwarf *shared = dwarf_getalt(debug->dwarf);
	Dwarf_Die unit;

	for (Dwarf_Off start = 0, end = 0; next_unit(debug, debug->dwarf, &end, &unit); start = end)
		if ((is_skeleton(&unit) || unit_may_have(&filter, &unit, start, end)) &&
		    unit_contents(debug, &unit, &unit) && visit(&unit, context))
			return true;
	for (Dwarf_Off offset = 0; shared && next_unit(debug, shared, &offset, &unit);)
		if (visit(&unit, context))
			return true;
	return visit_type_section(debug->dwarf, visit, context);
}

static bool add_own_ranges(Dwarf_Die *unit, void *context)
{
	struct debug *debug = context;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vec_push(debug->arena, &debug->own_ranges.all,
				 {.start = start,
				  .end = end,
				  .unit = dwarf_dieoffset(unit) - dwarf_cuoffset(unit)});
	return false;
}

/* Clang and Go write no .debug_aranges, and a file can mix their units with others. */
static void read_own_ranges(struct debug *debug)
{
	visit_line_tables(debug, add_own_ranges, debug);
}

/* libdw's own reader of .debug_aranges opens every unit that it lists. */
static void read_listed_ranges(struct debug *debug)
{
	struct bytes table = section_bytes(debug->dwarf, "aranges");
	struct __attribute__((packed)) {
		uint32_t length;
		uint16_t version;
		uint32_t unit;
		uint8_t address_size, segment_size, padding[4];
	} header;
	uint64_t range[2];

	for (size_t at = 0, end; at + sizeof(header) <= table.size; at = end) {
		memcpy(&header, table.start + at, sizeof(header));
		end = at + sizeof(header.length) + header.length;
		if (end > table.size || header.version != 2 || header.address_size != WORD_SIZE ||
		    header.segment_size)
			return;
		for (at += sizeof(header); at + sizeof(range) <= end; at += sizeof(range)) {
			memcpy(range, table.start + at, sizeof(range));
			if (range[0] && range[1])
				vec_push(debug->arena, &debug->listed_ranges.all,
					 {.start = range[0],
					  .end = range[0] + range[1],
					  .unit = header.unit});
		}
	}
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->start,
		       ((const struct unit_range *)right)->start);
}

static bool unit_from(struct debug *debug, Dwarf_Off offset, Dwarf_Die *unit)
{
	while (debug->units_met < offset && next_unit(debug, debug->dwarf, &debug->units_met, unit))
		continue;
	return next_unit(debug, debug->dwarf, &offset, unit);
}

static bool find_unit(struct debug *debug, struct unit_ranges *ranges, void (*read)(struct debug *),
		      uint64_t address, Dwarf_Die *unit)
{
	size_t low = 0, high;

	if (!ranges->is_read) {
		ranges->is_read = true;
		read(debug);
		vec_sort(&ranges->all, by_start);
	}
	for (high = ranges->all.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (ranges->all.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < ranges->all.items[low - 1].end &&
	       unit_from(debug, ranges->all.items[low - 1].unit, unit);
}

bool unit_at(struct debug *debug, uint64_t address, Dwarf_Die *unit)
{
	return find_unit(debug, &debug->listed_ranges, read_listed_ranges, address, unit) ||
	       find_unit(debug, &debug->own_ranges, read_own_ranges, address, unit);
}

/* An abbreviation lists each attribute with its form. Two zeros end the one before it. */
static bool abbreviates(struct bytes table, uint8_t attribute, uint8_t form)
{
	const uint8_t *at = table.start, *end = at ? at + table.size : NULL;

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
