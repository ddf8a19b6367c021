/*
 * Where a function assigns to a variable. LLVM's debug information cannot say: at an instruction
 * it gives only the newest value, and an assignment may need no instruction. The source can.
 */
#include <sys/param.h>

#include "dwarf/line/rows.h"
#include "dwarf/line/source.h"
#include "dwarf/location/changes.h"
#include "dwarf/location/passing.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

/* Past the members and elements that follow a name: `.a[i].b`. */
static const char *after_parts(const char *text)
{
	int depth = 0;

	for (; *text && (depth || is_in_word(*text) || strchr(".[) \t", *text)); text++)
		depth += (*text == '[') - (*text == ']');
	return text;
}

struct scan {
	const char *name;
	const struct point
		*wary; /* if set, all that may change it counts: taking its address, too */
	size_t mentions;
};

/* `before` is where the spaces and brackets in front of the name start. */
static bool may_be_changed(const struct point *point, const char *line, const char *before,
			   const char *name, const char *end)
{
	const char *next = after_parts(end), *last = end + strspn(end, " \t");
	char previous = before > line ? before[-1] : ',';
	bool is_bound = previous == '=' && memchr(line, '&', before - line);

	if (previous == '&')
		return before == line + 1 || before[-2] != '&';
	if (!*last || (is_bound && *next == ';'))
		return true;
	return (previous == ',' || memchr(before, '(', name - before)) &&
	       (*last == ')' || !*next || strchr(",;", *next) || memchr(end, ')', next - end)) &&
	       call_can_change(point, line, name);
}

static bool is_changed(const struct scan *scan, const char *line, const char *name, const char *end)
{
	const char *next = after_parts(end), *sign = next + strspn(next, "+-*/%&|^"),
		   *before = name;

	while (before > line && strchr("( \t", before[-1]))
		before--;
	if (before > line + 1 && before[-1] == before[-2] && strchr("+-", before[-1]))
		return true;
	if (scan->wary && may_be_changed(scan->wary, line, before, name, end))
		return true;
	return (*sign == '=' && sign[1] != '=') || starts_with(next, "++") ||
	       starts_with(next, "--") || starts_with(next, "<<=") || starts_with(next, ">>=");
}

/* Counts the mentions of the name, and says whether one of them can change it. */
static bool changes(struct scan *scan, const char *line)
{
	for (const char *at = line; (at = strstr(at, scan->name)); at++) {
		const char *end = at + strlen(scan->name);

		if (is_in_word(*end) || (at > line && (is_in_word(at[-1]) || at[-1] == '.')))
			continue;
		if (scan->mentions++ && is_changed(scan, line, at, end))
			return true;
	}
	return false;
}

static bool is_constant(const struct type *type)
{
	return type->kind == TYPE_QUALIFIED ? same(type->name, "const") : type->is_reference;
}

/* A macro that the file defines can change a variable without being given it. */
static bool is_changed_by_macro(const string_vec *lines, unsigned end, const char *name)
{
	struct scan scan = {.name = name, .mentions = 1};
	bool is_continued = false;

	for (size_t index = 0; index < MIN(end, lines->count); index++) {
		const char *line = lines->items[index];

		if (!is_continued && !starts_with(line, "#define"))
			continue;
		if (changes(&scan, line))
			return true;
		is_continued = ends_with(line, "\\");
	}
	return false;
}

/* Rust changes only a parameter that is declared `mut`. */
static bool is_declared_mutable(const char *line, const char *name)
{
	for (const char *at = line; (at = strstr(at, "mut ")); at++)
		if (starts_with(at + strlen("mut "), name) &&
		    !is_in_word(at[strlen("mut ") + strlen(name)]))
			return true;
	return false;
}

static unsigned first_change(const struct point *point, Dwarf_Die *parameter, bool is_wary)
{
	AUTO_ARENA struct arena scratch = {0};
	const char *file, *closer = NULL, *name = dwarf_diename(parameter);
	struct scan scan = {.name = name, .wary = is_wary && !is_rust(*parameter) ? point : NULL};
	string_vec lines;
	unsigned line;
	int depth = 0;

	if (is_constant(type_of(point->debug, parameter)))
		return ASSIGNMENT_NONE;
	if (!name || !*name || !point_definition(point, &file, &line) || !line ||
	    !succeeded(source_read(point->debug->binary, file, &lines)))
		return ASSIGNMENT_UNKNOWN;
	if (is_wary && is_changed_by_macro(&lines, line, name))
		return line;
	for (; line <= lines.count; line++) {
		char *text = arena_strdup(&scratch, lines.items[line - 1]);

		if (is_rust(*parameter) && is_declared_mutable(text, name))
			return line;
		if (is_rust(*parameter) && strchr(text, '{'))
			return ASSIGNMENT_NONE;
		keep_code(text, &closer);
		if (changes(&scan, text))
			return line;
		for (; *text; text++) {
			/* A source that does not even name it is not the one that was compiled. */
			if (*text == '{' && !depth++ && !scan.mentions)
				return ASSIGNMENT_UNKNOWN;
			if (*text == '}' && !--depth)
				return ASSIGNMENT_NONE;
		}
	}
	return ASSIGNMENT_UNKNOWN;
}

unsigned first_assignment(const struct point *point, Dwarf_Die *parameter)
{
	return first_change(point, parameter, true);
}

bool is_assigned_by_name(const struct point *point, Dwarf_Die *parameter)
{
	unsigned line = first_change(point, parameter, false);

	return line != ASSIGNMENT_NONE && line != ASSIGNMENT_UNKNOWN;
}

line_vec assignments_before(const struct point *point, Dwarf_Die *variable, unsigned end)
{
	AUTO_ARENA struct arena scratch = {0};
	const char *closer = NULL, *file = die_file(point->debug, variable);
	struct scan scan = {.name = dwarf_diename(variable)};
	unsigned line = die_number(variable, DW_AT_decl_line, 0);
	line_vec found = {0};
	string_vec lines;

	if (!scan.name || !*scan.name || !line || !file || file != point->file ||
	    !succeeded(source_read(point->debug->binary, file, &lines)) || end > lines.count + 1)
		return found;
	for (; line < end; line++) {
		char *text = arena_strdup(&scratch, lines.items[line - 1]);

		keep_code(text, &closer);
		if (changes(&scan, text))
			vec_push(point->debug->arena, &found, line);
		/* A source that does not declare it there is not the one that was compiled. */
		if (!scan.mentions)
			return found;
	}
	return found;
}

/* The first line after the point's that has code further on. Those between share its address. */
static unsigned next_line_with_code(const struct point *point)
{
	Dwarf_Die function = point->function;
	row_vec rows = function_statements(point->debug, &function);
	unsigned next = UINT_MAX;

	vec_each(row, &rows)
		if ((*row)->file == point->file && (*row)->address > point->address &&
		    (*row)->line > point->line)
			next = MIN(next, (*row)->line);
	return next == UINT_MAX ? point->line + 1 : next;
}

static bool is_computed(const struct value *value)
{
	return value->place == VALUE_IN_EXPR && !value_unavailable_reason(value) &&
	       value->expr->kind != EXPR_CONTEXT && value->expr->kind != EXPR_LOAD;
}

struct value before_assignment(const struct point *point, Dwarf_Die *variable,
			       const struct value *value)
{
	line_vec lines;

	if (!is_computed(value) || point->starts_call || point->view == VIEW_LAST ||
	    !is_c_or_cxx(*variable) ||
	    (point_has_views(point) && !dwarf_hasattr(variable, DW_AT_const_value)))
		return *value;
	lines = assignments_before(point, variable, next_line_with_code(point));
	return lines.count && lines.items[lines.count - 1] >= point->line
		       ? value_unavailable(point->debug->arena, value->type, MAY_BE_ASSIGNED)
		       : *value;
}

struct value after_assignment(const struct point *point, Dwarf_Die *variable,
			      const struct value *value)
{
	struct arena *arena = point->debug->arena;
	struct value kept = *value;
	struct piece *pieces;

	if (point->starts_call || !is_c_or_cxx(*variable) || !type_is_composite(value->type) ||
	    !assignments_before(point, variable, point->line).count)
		return kept;
	kept.pieces = pieces = arena_copy(arena, kept.pieces, kept.piece_count * sizeof(*pieces));
	for (struct piece *each = pieces; each < pieces + kept.piece_count; each++)
		if (each->value.place == VALUE_IN_EXPR && each->value.expr->kind == EXPR_CONSTANT)
			each->value =
				value_unavailable(arena, each->value.type, MAY_PREDATE_ASSIGNMENT);
	return kept;
}
