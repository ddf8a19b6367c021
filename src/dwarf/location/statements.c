/*
 * Finds statements such as `name.member[2] += ...` by their text. An assignment that is part of an
 * expression, comes from a macro or has a computed index is not found.
 */
#include "dwarf/location/statements.h"

#include "base/text.h"
#include "dwarf/line/rows.h"
#include "dwarf/line/source.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

struct parser {
	struct arena *arena;
	const char *name;
	const struct type *type;
	unsigned line, point_line;
	int braces, brackets;
	int outside; /* the depth in braces at which the variable's scope has ended */
	char last_sign;
	bool starts_statement;
	bool is_guarded; /* in the body, without braces, of a condition or a loop */
	bool has_met_name, has_ended;
	struct assignments found;
	VEC(int) depths; /* in braces, of each assignment that was found */
};

static const char *after_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (is_in_word(text[length]))
		length++;
	return length;
}

static bool is_word(const char *text, const char *word)
{
	return starts_with(text, word) && !is_in_word(text[strlen(word)]);
}

static bool starts_control(const char *text)
{
	return is_word(text, "if") || is_word(text, "else") || is_word(text, "for") ||
	       is_word(text, "while") || is_word(text, "do");
}

static bool is_step(const char *text)
{
	return starts_with(text, "++") || starts_with(text, "--");
}

static bool is_assigning_operator(const char *text)
{
	const char *sign = text + strspn(text, "+-*/%&|^");

	return (*sign == '=' && sign[1] != '=') || is_step(text) || starts_with(text, "<<=") ||
	       starts_with(text, ">>=");
}

/* Narrows `part` by the members and constant indices at `text`. Gives their end, or NULL. */
static const char *take_path(struct arena *arena, const char *text, struct member *part)
{
	while (*(text = after_spaces(text)) == '.' || *text == '[') {
		struct member inner = {0};
		char *end;

		if (*text == '.') {
			end = arena_printf(arena, "%.*s", (int)word_length(text + 1), text + 1);
			if (!type_is_composite(part->type) ||
			    !type_find_member(part->type, end, &inner))
				return NULL;
			text += 1 + strlen(end);
		} else {
			uint64_t index = strtoull(text + 1, &end, 0);

			if (*end != ']' || !type_is(part->type, TYPE_ARRAY))
				return NULL;
			inner.type = type_plain(part->type)->target;
			inner.bit_offset = index * type_size(inner.type) * 8;
			text = end + 1;
		}
		inner.bit_offset += part->bit_offset;
		*part = inner;
	}
	return text;
}

static void note_literal(struct assignment *assignment, const char *text)
{
	char *end;

	assignment->literal = strtoull(text, &end, 0);
	assignment->is_literal = end > text && *after_spaces(end + strspn(end, "uUlL")) == ';';
}

static void note_statement(struct parser *parser, const char *text)
{
	const char *name = is_step(text) ? after_spaces(text + 2) : text, *end;
	struct member part = {.type = parser->type};
	struct assignment *found;

	if (!is_word(name, parser->name))
		return;
	end = take_path(parser->arena, name + strlen(parser->name), &part);
	if (!end || !(name == text ? is_assigning_operator(end) : *end == ';') ||
	    !type_is_number(part.type) || type_plain(part.type)->is_reference)
		return;
	vec_push(parser->arena, &parser->depths, parser->braces);
	found = vec_push(parser->arena, &parser->found.all,
			 {.line = parser->line,
			  .part = part,
			  .is_initialiser = !parser->has_met_name,
			  .is_certain = !parser->is_guarded && parser->line < parser->point_line});
	if (*end == '=')
		note_literal(found, after_spaces(end + 1));
}

/* Control can get here without passing the statements that are nested deeper than `depth`. */
static void note_join(struct parser *parser, int depth)
{
	for (size_t index = 0;
	     parser->line <= parser->point_line && index < parser->found.all.count; index++)
		parser->found.all.items[index].is_certain &= parser->depths.items[index] <= depth;
}

static void note_sign(struct parser *parser, char sign)
{
	/* The list of parameters can be open where a declaration starts. */
	parser->brackets += (sign == '(') - (sign == ')' && parser->brackets);
	parser->braces += (sign == '{') - (sign == '}');
	parser->last_sign = sign;
	parser->has_ended |= sign == '}' && !parser->brackets && parser->braces <= parser->outside;
	if (sign == '}' && parser->line < parser->point_line)
		note_join(parser, parser->braces);
	/* After a bracket, a name follows a condition or a macro that stands for a statement. */
	parser->starts_statement = !parser->brackets && strchr(";{})", sign);
	if (parser->starts_statement && sign != ')')
		parser->is_guarded = false;
}

static bool is_label(const struct parser *parser, const char *text)
{
	const char *next = after_spaces(text + word_length(text));

	return is_word(text, "case") ||
	       (*next == ':' && next[1] != ':' && parser->last_sign != ')');
}

/* The first mention of a local is where it is declared, perhaps with its first value. */
static bool is_declarator(const struct parser *parser, const char *text)
{
	return !parser->has_met_name && !parser->brackets && is_word(text, parser->name);
}

static void parse_line(struct parser *parser, const char *line)
{
	/* Which side of a preprocessor's condition was compiled is not known. */
	if (*after_spaces(line) == '#')
		return note_join(parser, INT_MIN);
	for (const char *at = line; *(at = after_spaces(at)); at += word_length(at) ?: 1) {
		if (parser->starts_statement && is_label(parser, at))
			note_join(parser, INT_MIN);
		else if (parser->starts_statement || is_declarator(parser, at))
			note_statement(parser, at);
		parser->has_met_name |= is_word(at, parser->name);
		parser->is_guarded |= !parser->brackets && starts_control(at);
		note_sign(parser, *at);
	}
}

struct assignments assigning_statements(struct arena *arena, const struct point *point,
					Dwarf_Die *variable)
{
	struct parser parser = {.arena = arena,
				.name = dwarf_diename(variable),
				.type = type_of(point->debug, variable),
				.line = die_number(variable, DW_AT_decl_line, 0),
				.point_line = point->line,
				.outside = dwarf_tag(variable) == DW_TAG_formal_parameter ? 0 : -1};
	const char *closer = NULL;
	string_vec lines;

	if (!parser.name || !*parser.name || !parser.line || !point->file ||
	    die_file(point->debug, variable) != point->file ||
	    !succeeded(source_read(point->debug->binary, point->file, &lines)))
		return parser.found;
	for (; !parser.has_ended && parser.line <= lines.count; parser.line++) {
		char *text = arena_strdup(arena, lines.items[parser.line - 1]);

		keep_code(text, &closer);
		parse_line(&parser, text);
		/* A source that does not declare it there is not the one that was compiled. */
		if (!parser.has_met_name)
			break;
	}
	parser.found.has_source = parser.has_met_name;
	return parser.found;
}
