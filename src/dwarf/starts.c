/* Where an inlined copy starts. Its entry names one address, but unrolling makes more. */
#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"

/* An empty range counts: it is where the copy has markers and no code. */
static bool has_range_at(Dwarf_Die *copy, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(copy, at, &base, &start, &end)) > 0;)
		if (address == start || (address > start && address < end))
			return true;
	return false;
}

/*
 * A DIE has room for one entry address, but GCC may have duplicated the start of the copy, when it
 * unrolled a loop or threaded a jump. Each duplicate has a marker at the function's name.
 */
static row_vec entry_markers(Dwarf_Die *function, Dwarf_Die *copy, const struct point *first)
{
	struct debug *debug = first->debug;
	row_vec statements = function_statements(debug, function), markers = {0};
	uint64_t column = die_number(copy, DW_AT_decl_column, 0);

	vec_each(each, &statements) {
		const struct line_row *row = *each;
		const struct copy *owner;

		if (row->line != first->line || row->column != column || row->file != first->file)
			continue;
		owner = row_owner(debug, function, row);
		if (owner && owner->die.addr == copy->addr &&
		    (row->address == first->address || has_range_at(copy, row->address)))
			vec_push(debug->arena, &markers, row);
	}
	return markers.count > 1 ? rows_starting_passes(debug, function, &markers) : markers;
}

/* A copy at the top of a loop can begin with the padding that aligns it, which runs only once. */
static uint64_t after_padding(const struct point *point, uint64_t start)
{
	Dwarf_Die function = point->function, copy = point->copy;
	struct instruction each;
	uint64_t address = start;

	while (instruction_at(point->debug, address, &each) && each.is_padding)
		address += each.length;
	if (address == start || dwarf_haspc(&copy, address) <= 0 ||
	    is_jump_target(point->debug, &function, start))
		return start;
	return is_jump_target(point->debug, &function, address) ? address : start;
}

/* The first statement of one range of a copy. */
struct opening {
	const struct line_row *row;
	struct instruction last;
};

static bool find_opening(const struct point *point, uint64_t start, uint64_t end,
			 struct opening *opening)
{
	Dwarf_Die function = point->function;
	row_vec statements = function_statements(point->debug, &function);
	uint64_t address = after_padding(point, start);

	opening->row = NULL;
	vec_each(row, &statements) {
		if ((*row)->address >= start && (*row)->address <= address)
			opening->row = *row;
		else if ((*row)->address > address && (*row)->address < end)
			end = (*row)->address;
	}
	do {
		if (!opening->row || !instruction_at(point->debug, address, &opening->last))
			return false;
	} while ((address += opening->last.length) < end);
	return true;
}

static bool is_same_opening(const struct opening *left, const struct opening *right)
{
	return left->row->file == right->row->file && left->row->line == right->row->line &&
	       left->row->column == right->row->column && left->last.kind == right->last.kind &&
	       left->last.stores == right->last.stores;
}

static bool runs_straight(const struct point *point, uint64_t end)
{
	struct instruction each;

	for (uint64_t at = point->address; at < end; at += each.length)
		if (!instruction_at(point->debug, at, &each) ||
		    !IS_ONE_OF(each.flow, FLOW_NEXT, FLOW_CALL))
			return false;
	return true;
}

/* Unoptimised, newer Clang starts a copy with its parameters' stores, on the call's line. */
static uint64_t after_parameter_stores(const struct point *point)
{
	Dwarf_Die function = point->function, copy = point->copy;
	row_vec statements = function_statements(point->debug, &function);
	unsigned call_line = die_number(&copy, DW_AT_call_line, 0);
	uint64_t body = UINT64_MAX;

	vec_each(row, &statements)
		if ((*row)->address >= point->address && (*row)->address < body &&
		    (*row)->line != call_line && dwarf_haspc(&copy, (*row)->address) > 0)
			body = (*row)->address;
	return body != UINT64_MAX && runs_straight(point, body) &&
			       !is_jump_target(point->debug, &function, body)
		       ? body
		       : point->address;
}

/* Whether the code runs straight from the point to `start` and meets no other line of the copy. */
static bool is_still_first_line(const struct point *point, const struct line_row *first,
				uint64_t start)
{
	Dwarf_Die function = point->function, copy = point->copy;
	row_vec statements = function_statements(point->debug, &function);
	bool has_other_lines = false;

	if (!runs_straight(point, start))
		return false;
	vec_each(row, &statements) {
		if ((*row)->line == first->line || dwarf_haspc(&copy, (*row)->address) <= 0)
			continue;
		if ((*row)->address >= point->address && (*row)->address < start)
			return false;
		has_other_lines |= (*row)->address >= start;
	}
	return has_other_lines && point->address < start &&
	       !is_jump_target(point->debug, &function, start);
}

/*
 * Clang has no markers. A duplicate starts a range of the copy with the first range's line and
 * column. So does the rest of a statement that was torn apart, but that ends in another
 * instruction, or comes before the copy's other lines have run.
 */
static void add_clang_starts(struct point point, point_vec *points)
{
	uint64_t entry = point.address;
	struct opening model = {0}, other;
	Dwarf_Addr base, start, end;

	point.address = after_padding(&point, entry);
	vec_push(point.debug->arena, points, point);
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&point.copy, at, &base, &start, &end)) > 0;) {
		if (start == entry && !find_opening(&point, start, end, &model))
			return;
		if (start != entry && model.row && find_opening(&point, start, end, &other) &&
		    is_same_opening(&model, &other) &&
		    !is_still_first_line(&point, model.row, start)) {
			point.address = after_padding(&point, start);
			vec_push(point.debug->arena, points, point);
		}
	}
}

void add_inlined_starts(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry,
			point_vec *points)
{
	struct point point = start_of(debug, function, copy, entry);
	row_vec markers = {0};

	if (!is_by_gcc(*copy) && is_c_or_cxx(*copy) && !point_is_optimised(&point)) {
		point.address = after_parameter_stores(&point);
		vec_push(debug->arena, points, point);
		return;
	}
	if (!is_by_gcc(*copy)) {
		add_clang_starts(point, points);
		return;
	}
	if (dwarf_hasattr(copy, DW_AT_ranges) && dwarf_hasattr(copy, DW_AT_entry_pc))
		markers = entry_markers(function, copy, &point);
	if (markers.count < 2) {
		vec_push(debug->arena, points, point);
		return;
	}
	vec_each(marker, &markers) {
		point.address = (*marker)->address;
		point.view = (*marker)->view;
		vec_push(debug->arena, points, point);
	}
}
