/*
 * Whether a function assigns to a parameter. LLVM's debug information cannot say: at an instruction
 * it gives only the newest value, and an assignment may need no instruction. The source can.
 */
#include "symbols/dwarf/reader.h"

#include <ctype.h>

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

static bool is_changed(const char *line, const char *name, const char *end)
{
	const char *next = after_parts(end), *sign = next + strspn(next, "+-*/%&|^");

	while (name > line && strchr("( \t", name[-1]))
		name--;
	if (name > line + 1 && name[-1] == name[-2] && strchr("+-", name[-1]))
		return true;
	if (name > line && name[-1] == '&' && (name == line + 1 || name[-2] != '&'))
		return true;
	return (*sign == '=' && sign[1] != '=') || starts_with(next, "++") ||
	       starts_with(next, "--") || starts_with(next, "<<=") || starts_with(next, ">>=");
}

/* Counts the mentions of the name, and says whether one of them can change it. */
static bool changes(const char *line, const char *name, size_t *mentions)
{
	for (const char *at = line; (at = strstr(at, name)); at++) {
		const char *end = at + strlen(name);

		if (is_in_name(*end) || (at > line && (is_in_name(at[-1]) || at[-1] == '.')))
			continue;
		if ((*mentions)++ && is_changed(line, at, end))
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

unsigned first_assignment(const struct point *point, Dwarf_Die *parameter)
{
	AUTO_ARENA struct arena scratch = {0};
	const char *file, *closer = NULL, *name = dwarf_diename(parameter);
	size_t mentions = 0;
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
		if (changes(text, name, &mentions))
			return line;
		for (; *text; text++) {
			/* A source that does not even name it is not the one that was compiled. */
			if (*text == '{' && !depth++ && !mentions)
				return ASSIGNMENT_UNKNOWN;
			if (*text == '}' && !--depth)
				return ASSIGNMENT_NONE;
		}
	}
	return ASSIGNMENT_UNKNOWN;
}
