/*
 * LLVM stops computing a local function's result, or a half of it, once no caller needs it, and
 * leaves the debug information as it was. Nearly all of a Rust program's functions are local.
 */
#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/registers.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"

#define EPILOGUE_LENGTH_MAX 16

struct uses {
	bool is_called, is_used;
	bool is_read; /* by the caller itself, which does not just return it */
};

static bool returns_unchanged(struct debug *debug, uint64_t address, enum reg reg)
{
	struct instruction each;

	for (int count = 0; count < EPILOGUE_LENGTH_MAX && instruction_at(debug, address, &each) &&
			    !(each.writes & REGISTER_BIT(reg)) && each.flow != FLOW_CALL;
	     count++) {
		if (each.flow == FLOW_LEAVE)
			return each.is_return;
		address = each.flow == FLOW_JUMP ? each.target : address + each.length;
	}
	return false;
}

/* Scans the bytes for calls, since decoding a whole unit for each function would be slow. */
static void note_calls(const struct point *point, Dwarf_Die *caller, uint64_t start, uint64_t end,
		       enum reg reg, struct uses *uses)
{
	struct debug *debug = point->debug;
	struct code code = binary_code(debug->binary, start);
	struct instruction call;

	for (uint64_t at = 0; at < end - start && at < code.size; at++) {
		uint64_t after;

		if (!may_start_long_jump(code.bytes[at]) ||
		    possible_jump_target(
			    (struct code){.bytes = code.bytes + at, .size = code.size - at},
			    start + at, false) != point->address ||
		    !instruction_at(debug, start + at, &call))
			continue;
		after = start + at + call.length;
		uses->is_called = true;
		uses->is_read |= call.flow == FLOW_CALL && reads_register(debug, after, reg);
		uses->is_used |= uses->is_read;
		uses->is_used |= dwarf_hasattr_integrate(caller, DW_AT_type) &&
				 (call.flow != FLOW_CALL || returns_unchanged(debug, after, reg));
	}
}

static struct uses uses_by_callers(const struct point *point, enum reg reg)
{
	Dwarf_Die unit = die_unit(point->function);
	Dwarf_Addr base, start, end;
	struct uses uses = {0};

	vec_each(caller, unit_functions(point->debug, &unit))
		for (ptrdiff_t at = 0;
		     !uses.is_read && (at = dwarf_ranges(caller, at, &base, &start, &end)) > 0;)
			note_calls(point, caller, start, end, reg, &uses);
	return uses;
}

static bool is_ignored_by_callers(const struct point *point, enum reg reg)
{
	struct uses uses = uses_by_callers(point, reg);

	return uses.is_called && !uses.is_used;
}

bool is_read_by_a_caller(const struct point *point, enum reg reg)
{
	return uses_by_callers(point, reg).is_read;
}

static bool is_never_set(const struct point *point, enum reg reg)
{
	struct instruction each;

	for (uint64_t at = point->address;
	     instruction_at(point->debug, at, &each) && !(each.writes & REGISTER_BIT(reg));
	     at += each.length)
		if (each.flow != FLOW_NEXT)
			return each.is_return;
	return false;
}

/* A value that is computed and then left alone until a return can only be meant for the caller. */
static bool is_set_for_return(const struct point *point, enum reg reg)
{
	Dwarf_Die function = point->function;
	struct instruction each;
	Dwarf_Addr end = 0;
	bool is_set = false;

	dwarf_highpc(&function, &end);
	for (uint64_t at = point->address; at < end && instruction_at(point->debug, at, &each);
	     at += each.length) {
		if (each.is_return && is_set)
			return true;
		/* An address in the frame is for inline assembly, which reads it unseen. */
		if (each.writes & REGISTER_BIT(reg))
			is_set =
				each.is_harmless && !each.changes_flags && each.base != REGISTER_SP;
		else if (each.reads & REGISTER_BIT(reg) || each.flow != FLOW_NEXT)
			is_set = false;
	}
	return false;
}

bool may_drop_result(const struct point *point, enum reg reg)
{
	Dwarf_Die function = point->function;

	/* The second half of a result can be the third argument, left where it was. */
	return (reg == REGISTER_RESULT && is_never_set(point, reg)) ||
	       (!die_flag(&function, DW_AT_external) && point_is_optimised(point) &&
		!is_set_for_return(point, reg) && is_ignored_by_callers(point, reg));
}
