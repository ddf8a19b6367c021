/*
 * Where a function assigns to a variable. LLVM's debug information cannot say: at an instruction
 * it gives only the newest value, and an assignment may need no instruction. The source can.
 */
#include "symbols/dwarf/reader.h"

#include <ctype.h>
#include <sys/param.h>

#include "symbols/source.h"

static bool is_in_name(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

/* Past the members and elements that follow a name: `.a[i].b`. */
static const char *after_parts(const char *text)
{
	int depth = 0;

	for (; *text && (depth || is_in_name(*text) || strchr(".[) \t", *text)); text++)
		depth += (*text == '[') - (*text == ']');
	return text;
}

struct scan {
	const char *name;
	bool counts_address; /* as a change, since anything can be done through it */
	size_t mentions;
};

static bool is_changed(const struct scan *scan, const char *line, const char *name, const char *end)
{
	const char *next = after_parts(end), *sign = next + strspn(next, "+-*/%&|^");

	while (name > line && strchr("( \t", name[-1]))
		name--;
	if (name > line + 1 && name[-1] == name[-2] && strchr("+-", name[-1]))
		return true;
	if (scan->counts_address && name > line && name[-1] == '&' &&
	    (name == line + 1 || name[-2] != '&'))
		return true;
	return (*sign == '=' && sign[1] != '=') || starts_with(next, "++") ||
	       starts_with(next, "--") || starts_with(next, "<<=") || starts_with(next, ">>=");
}

/* Counts the mentions of the name, and says whether one of them can change it. */
static bool changes(struct scan *scan, const char *line)
{
	for (const char *at = line; (at = strstr(at, scan->name)); at++) {
		const char *end = at + strlen(scan->name);

		if (is_in_name(*end) || (at > line && (is_in_name(at[-1]) || at[-1] == '.')))
			continue;
		if (scan->mentions++ && is_changed(scan, line, at, end))
			return true;
	}
	return false;
}

/* Blanks the comments and the literals. `closer` ends the one that the line starts in, or is NULL.
 */
static void keep_code(char *text, const char **closer)
{
	for (size_t length; *text; text += length) {
		const char *opened = *closer;

		length = 1 + (*text == '\\' && text[1]);
		if (opened && starts_with(text, opened)) {
			length = strlen(opened);
			*closer = NULL;
		} else if (!opened && starts_with(text, "//")) {
			*text = '\0';
			return;
		} else if (!opened && starts_with(text, "/*")) {
			length = 2;
			*closer = "*/";
		} else if (!opened && (*text == '"' || *text == '\'')) {
			*closer = *text == '"' ? "\"" : "'";
		}
		if (opened || *closer)
			memset(text, ' ', length);
	}
}

static bool is_constant(const struct type *type)
{
	return type->kind == TYPE_QUALIFIED ? same(type->name, "const") : type->is_reference;
}

static unsigned first_change(const struct point *point, Dwarf_Die *parameter, bool counts_address)
{
	AUTO_ARENA struct arena scratch = {0};
	const char *file, *closer = NULL, *name = dwarf_diename(parameter);
	struct scan scan = {name, counts_address};
	string_vec lines;
	unsigned line;
	int depth = 0;

	if (is_constant(type_of(point->debug, parameter)))
		return ASSIGNMENT_NONE;
	if (!name || !*name || !point_definition(point, &file, &line) || !line ||
	    !succeeded(source_read(point->debug->binary, file, &lines)))
		return ASSIGNMENT_UNKNOWN;
	for (; line <= lines.count; line++) {
		char *text = arena_strdup(&scratch, lines.items[line - 1]);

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
	struct scan scan = {dwarf_diename(variable)};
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
	return value->place == VALUE_IN_TERM && !value_unavailable_reason(value) &&
	       value->term->kind != TERM_CONTEXT && value->term->kind != TERM_LOAD;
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
		if (each->value.place == VALUE_IN_TERM && each->value.term->kind == TERM_CONSTANT)
			each->value =
				value_unavailable(arena, each->value.type,
						  "its description may predate an assignment");
	return kept;
}
