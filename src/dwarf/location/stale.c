/*
 * Finds variables that optimising GCC describes wrongly at a line. Its description can lag behind
 * an assignment, run ahead of one, or name a register that has been reused. The source says where
 * the assignments are, and the code says whether the described number has changed.
 */
#include "dwarf/location/stale.h"

#include <sys/param.h>

#include "dwarf/line/rows.h"
#include "dwarf/location/changes.h"
#include "dwarf/location/origins.h"
#include "dwarf/location/passing.h"
#include "dwarf/location/statements.h"
#include "dwarf/location/values.h"
#include "dwarf/unit/die.h"

struct check {
	const struct point *point;
	Dwarf_Die *variable;
	struct run run;
	struct assignments assignments;
	struct value value;
};

static uint64_t width_of(const struct member *part)
{
	return part->bits ?: type_size(part->type) * 8;
}

/* Keeps the bits of the piece that lie between `first` and `end`. */
static void keep_between(struct arena *arena, struct value *kept, const struct piece *piece,
			 uint64_t first, uint64_t end)
{
	first = MAX(first, piece->bit_offset);
	end = MIN(end, piece->bit_offset + piece->bits);
	if (first < end)
		((struct piece *)kept->pieces)[kept->piece_count++] =
			(struct piece){.bit_offset = first,
				       .bits = end - first,
				       .value = value_part(arena, &piece->value, NULL,
							   first - piece->bit_offset, 0)};
}

/* Makes one part of the value unavailable. */
static void drop(struct check *check, const struct member *part, const char *reason)
{
	struct arena *arena = check->point->debug->arena;
	struct value value = check->value, *kept = &check->value;
	struct piece whole = {.bits = type_size(value.type) * 8, .value = value};
	const struct piece *pieces = value.place == VALUE_IN_PIECES ? value.pieces : &whole;
	size_t count = value.place == VALUE_IN_PIECES ? value.piece_count : 1;
	struct piece *room = NEW_ARRAY(arena, struct piece, 2 * count + 1);

	if (width_of(part) >= whole.bits) {
		*kept = value_unavailable(arena, value.type, reason);
		return;
	}
	*kept = (struct value){.type = value.type, .place = VALUE_IN_PIECES, .pieces = room};
	for (size_t index = 0; index < count; index++)
		keep_between(arena, kept, &pieces[index], 0, part->bit_offset);
	room[kept->piece_count++] = (struct piece){.bit_offset = part->bit_offset,
						   .bits = width_of(part),
						   .value = value_unavailable(arena, NULL, reason)};
	for (size_t index = 0; index < count; index++)
		keep_between(arena, kept, &pieces[index], part->bit_offset + width_of(part),
			     UINT64_MAX);
}

/* How DWARF describes the part at one view of one of the run's instructions. */
struct description {
	const struct expr *number; /* NULL if it does not */
	struct origin origin;
};

static struct description described_at(const struct check *check, const struct member *part,
				       size_t index, unsigned view)
{
	struct arena *arena = check->point->debug->arena;
	struct point there = *check->point;
	const struct expr *number;
	struct value value;

	there.address = check->run.code.items[index].address;
	there.view = view;
	value = variable_value(&there, check->variable, 0);
	value = value_part(arena, &value, part->type, part->bit_offset, part->bits);
	number = value_number(arena, &value);
	if (number->kind == EXPR_UNAVAILABLE)
		return (struct description){0};
	return (struct description){.number = number,
				    .origin = origin_in_run(&check->run, index, number)};
}

/* EXPR_CONTEXT for a number that lies in a register, and EXPR_LOAD for one in memory. */
static enum expr_kind place_of(const struct expr *number)
{
	return number->kind == EXPR_BITS ? place_of(number->left) : number->kind;
}

static struct description described_here(const struct check *check, const struct member *part)
{
	return described_at(check, part, check->run.here, check->point->view);
}

static bool is_same_number(struct description then, const struct description *now)
{
	return then.number && then.origin.identity == now->origin.identity;
}

/* 0 for no instruction, or for one of another file. */
static unsigned line_of(const struct check *check, const struct instruction *each)
{
	const struct line_row *row = each ? row_covering(check->point->debug, each->address) : NULL;

	return row && row->file == check->point->file ? row->line : 0;
}

/* These two give the run's length if there is no such instruction. */
static size_t next_of_line(const struct check *check, size_t index, unsigned line)
{
	while (index < check->run.code.count &&
	       line_of(check, &check->run.code.items[index]) != line)
		index++;
	return index;
}

static size_t index_at(const struct run *run, uint64_t address)
{
	size_t index = 0;

	while (index < run->code.count && run->code.items[index].address != address)
		index++;
	return index;
}

/* The line's last statement marker in the run: before the point, or else at it. */
static const struct line_row *marker_of(const struct check *check, unsigned line, bool is_before)
{
	const struct point *point = check->point;
	Dwarf_Die function = point->function;
	row_vec rows = function_statements(point->debug, &function);
	const struct line_row *found = NULL;

	vec_each(each, &rows) {
		const struct line_row *row = *each;

		if (row->file == point->file && row->line == line &&
		    index_at(&check->run, row->address) <= check->run.here &&
		    is_before == (row->address < point->address || row->view < point->view))
			found = row;
	}
	return found;
}

static const struct assignment *next_assignment(const struct check *check,
						const struct assignment *assignment)
{
	for (const struct assignment *next = assignment + 1;
	     next < vec_end(&check->assignments.all); next++)
		if (next->part.bit_offset == assignment->part.bit_offset)
			return next;
	return NULL;
}

/* For a statement with no code in the run: whether the run starts before it, with this number. */
static bool is_first_number(const struct check *check, const struct assignment *assignment,
			    const struct description *now)
{
	unsigned first_line = line_of(check, check->run.code.items);

	if (!check->run.starts_function && !check->point->is_inlined &&
	    first_line > assignment->line)
		return false;
	for (size_t step = 0; step < 2 * (check->run.here + 1); step++) {
		struct description first =
			described_at(check, &assignment->part, step / 2, step % 2 ? VIEW_LAST : 0);

		if (first.number)
			return is_same_number(first, now);
	}
	return false;
}

/* Link-time optimisation drops the markers, so only the lines of the instructions are left. */
static bool lags_without_markers(const struct check *check, const struct assignment *assignment,
				 const struct description *now)
{
	size_t first = next_of_line(check, 0, assignment->line);

	if (line_of(check, now->origin.maker) == assignment->line)
		return false;
	if (next_of_line(check, check->run.here, assignment->line) < check->run.code.count)
		return true;
	if (first < check->run.here)
		return is_same_number(described_at(check, &assignment->part, first, 0), now);
	return !assignment->is_initialiser && is_first_number(check, assignment, now);
}

static bool is_assigned_literal(const struct assignment *assignment, const struct expr *number)
{
	return assignment->is_literal && number->kind == EXPR_CONSTANT &&
	       !((number->number ^ assignment->literal)
		 << (64 - MIN(width_of(&assignment->part), 64)));
}

/* A variable that is only initialised has no earlier value for its constant to stand for. */
static bool is_constant_throughout(const struct check *check)
{
	return check->assignments.all.count == 1 && check->assignments.all.items->is_initialiser &&
	       dwarf_hasattr(check->variable, DW_AT_const_value);
}

/* Whether an assignment that has surely run may be missing from the description. */
static bool lags(const struct check *check, const struct assignment *assignment,
		 const struct description *now)
{
	const struct assignment *next = next_assignment(check, assignment);
	const struct line_row *marker;

	if (line_of(check, now->origin.store) == assignment->line ||
	    is_assigned_literal(assignment, now->number) || is_constant_throughout(check))
		return false;
	/* The caller's argument cannot stand for a literal. */
	if (assignment->is_literal && !now->origin.maker && now->number->kind != EXPR_CONSTANT &&
	    check->run.starts_function)
		return true;
	if (!point_has_views(check->point))
		return lags_without_markers(check, assignment, now);
	marker = marker_of(check, assignment->line, true);
	if (!marker)
		return false;
	if (is_same_number(described_at(check, &assignment->part,
					index_at(&check->run, marker->address), marker->view),
			   now))
		return true;
	/* A store that nothing reads is dropped, and the memory keeps its old number. */
	if (place_of(now->number) == EXPR_LOAD &&
	    line_of(check, now->origin.maker) != assignment->line)
		return true;
	/* GCC can skip a value that the next assignment replaces at the same address. */
	return next && marker_of(check, next->line, false) &&
	       line_of(check, now->origin.maker) != assignment->line &&
	       next_of_line(check, 0, assignment->line) < check->run.here;
}

/* Whether the description has the result of an assignment that is still to come. */
static bool leads(const struct check *check, const struct assignment *assignment,
		  const struct description *now)
{
	if (line_of(check, now->origin.store) == assignment->line)
		return true;
	return !point_has_views(check->point) &&
	       (line_of(check, now->origin.maker) == assignment->line ||
		place_of(now->number) == EXPR_ALU);
}

static bool is_last_certain(const struct check *check, const struct assignment *assignment)
{
	for (const struct assignment *next = assignment; (next = next_assignment(check, next));)
		if (next->is_certain)
			return false;
	return assignment->is_certain;
}

static void check_assignments(struct check *check)
{
	vec_each(each, &check->assignments.all) {
		struct description now = described_here(check, &each->part);

		if (now.number && is_last_certain(check, each) && lags(check, each, &now))
			drop(check, &each->part, MAY_PREDATE_ASSIGNMENT);
		else if (now.number && each->line >= check->point->line && leads(check, each, &now))
			drop(check, &each->part, MAY_BE_ASSIGNED);
	}
}

static bool may_assign(const struct check *check, unsigned line)
{
	line_vec lines = assignments_before(check->point, check->variable, line + 1);

	return !line || (lines.count && lines.items[lines.count - 1] == line);
}

/*
 * Whether the description stayed the same across an instruction that put another number into one of
 * its registers. That is right only for an assignment to a variable that lives in the register.
 */
static bool is_overwritten(const struct check *check, const struct member *part,
			   const struct description *now)
{
	register_set registers = registers_in(now->number);

	for (size_t index = check->run.here; index-- > 0;) {
		const struct instruction *each = &check->run.code.items[index];
		struct description before;

		if (!(each->writes & registers) || each->flow == FLOW_CALL)
			continue;
		before = described_at(check, part, index, VIEW_LAST);
		if (!before.number || !expr_equal(before.number, now->number))
			return false;
		/* Extending one member of a struct in its register wipes out the others. */
		if (!is_same_number(before, now) || type_is_composite(check->value.type))
			return place_of(now->number) != EXPR_CONTEXT ||
			       !may_assign(check, line_of(check, each));
	}
	return false;
}

static void check_piece(struct check *check, uint64_t bit_offset, uint64_t bits)
{
	struct member part = {.type = type_integer(WORD_SIZE, false),
			      .bit_offset = bit_offset,
			      .bits = MIN(bits, 64)};
	struct description now = described_here(check, &part);

	if (now.number && now.origin.is_unwritten)
		drop(check, &part, NOT_STORED_HERE);
	else if (now.number && check->assignments.has_source && is_overwritten(check, &part, &now))
		drop(check, &part, "its register has been reused");
}

static void check_pieces(struct check *check)
{
	struct value value = check->value;

	if (value.place == VALUE_IN_EXPR)
		check_piece(check, 0, type_size(value.type) * 8);
	for (size_t index = 0; index < value.piece_count; index++)
		check_piece(check, value.pieces[index].bit_offset, value.pieces[index].bits);
}

/* GCC gives one location for a whole scope even if it holds only from a later statement on. */
static bool is_described_early(const struct check *check)
{
	const struct expr *number = check->value.expr;
	const struct run *run = &check->run;
	bool is_assigned_later = false;

	if (has_location_list(check->variable) || check->value.place != VALUE_IN_EXPR)
		return false;
	vec_each(each, &check->assignments.all)
		is_assigned_later |= each->line >= check->point->line;
	if (dwarf_tag(check->variable) == DW_TAG_formal_parameter && !check->point->is_inlined)
		return is_assigned_later && !IS_ONE_OF(number->kind, EXPR_CONTEXT, EXPR_LOAD);
	return is_assigned_later ||
	       (registers_in(number) &&
		origin_in_run(run, run->here, number).identity !=
			origin_in_run(run, run->code.count - 1, number).identity);
}

struct value without_stale_parts(const struct point *point, Dwarf_Die *variable,
				 const struct value *value)
{
	AUTO_ARENA struct arena scratch = {0};
	struct check check = {.point = point, .variable = variable, .value = *value};

	if (point->starts_call || point->view == VIEW_LAST || value_unavailable_reason(value) ||
	    value_is_static(value) || !is_by_gcc(point->function) || !is_c_or_cxx(*variable) ||
	    !point_is_optimised(point) || !run_through(&scratch, point, &check.run))
		return *value;
	check.assignments = assigning_statements(&scratch, point, variable);
	if (is_described_early(&check))
		return value_unavailable(point->debug->arena, value->type, MAY_BE_ASSIGNED);
	check_pieces(&check);
	check_assignments(&check);
	return check.value;
}
