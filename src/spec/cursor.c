#include "spec/cursor.h"

#include <errno.h>

#include "base/text.h"

static bool is_space(char character)
{
	return character == ' ' || (character >= '\t' && character <= '\r');
}

bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

bool is_name_start(char character)
{
	return character == '_' || ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

bool is_name_character(char character)
{
	return is_name_start(character) || is_digit(character);
}

size_t name_length(const char *text)
{
	size_t length = 0;

	if (is_name_start(*text))
		while (is_name_character(text[length]))
			length++;
	return length;
}

void skip_spaces(struct cursor *cursor)
{
	while (is_space(*rest(cursor)))
		cursor->at++;
}

void skip_spaces_in_brackets(struct cursor *cursor)
{
	if (cursor->brackets)
		skip_spaces(cursor);
}

bool at_end(const struct cursor *cursor)
{
	return !*rest(cursor) || *rest(cursor) == '#';
}

bool at_word_end(const struct cursor *cursor)
{
	return at_end(cursor) || is_space(*rest(cursor));
}

bool accept_text(struct cursor *cursor, const char *text)
{
	if (!starts_with(rest(cursor), text))
		return false;
	cursor->at += strlen(text);
	return true;
}

bool at_keyword(const struct cursor *cursor, const char *keyword)
{
	size_t length = strlen(keyword);

	return name_length(rest(cursor)) == length && starts_with(rest(cursor), keyword) &&
	       rest(cursor)[length] != '=';
}

bool accept_keyword(struct cursor *cursor, const char *keyword)
{
	if (!at_keyword(cursor, keyword))
		return false;
	cursor->at += strlen(keyword);
	skip_spaces(cursor);
	return true;
}

const char *span_text(const struct cursor *cursor, struct span span)
{
	return arena_strndup(cursor->arena, cursor->text + span.start, span.end - span.start);
}

const char *accept_name(struct cursor *cursor)
{
	size_t start = cursor->at;

	cursor->at += name_length(rest(cursor));
	return cursor->at > start ? span_text(cursor, span_from(cursor, start)) : NULL;
}

const char *accept_qualified_name(struct cursor *cursor)
{
	size_t start = cursor->at;

	accept_name(cursor);
	while (starts_with(rest(cursor), "::") && is_name_start(rest(cursor)[2]))
		cursor->at += 2 + name_length(rest(cursor) + 2);
	return cursor->at > start ? span_text(cursor, span_from(cursor, start)) : NULL;
}

const char *accept_given_name(struct cursor *cursor)
{
	const char *after = rest(cursor) + name_length(rest(cursor));
	const char *name;

	if (after == rest(cursor) || after[0] != '=' || after[1] == '=' || after[1] == '>')
		return NULL;
	name = accept_name(cursor);
	cursor->at++;
	return name;
}

struct bprobe_error *read_unsigned(struct cursor *cursor, uint64_t *value)
{
	size_t start = cursor->at;
	char *end;

	if (!is_digit(*rest(cursor)))
		return expected(cursor, "a number");
	errno = 0;
	*value = strtoull(rest(cursor), &end, 0);
	cursor->at = end - cursor->text;
	if (errno)
		return error_at(span_from(cursor, start), "this number does not fit in 64 bits");
	if (is_digit(*end))
		return error_hint(error_at((struct span){.start = start, .end = cursor->at + 1},
					   "a number that starts with 0 is octal"),
				  "leave out the 0");
	return NULL;
}

struct bprobe_error *read_signed(struct cursor *cursor, uint64_t *value)
{
	bool negative = accept_text(cursor, "-");

	if (!negative)
		accept_text(cursor, "+");
	TRY(read_unsigned(cursor, value));
	if (negative)
		*value = -*value;
	return NULL;
}

struct bprobe_error *expected(const struct cursor *cursor, const char *what)
{
	const char *found = rest(cursor);
	size_t length = 0;
	uint32_t code_point;

	while (is_name_character(found[length]))
		length++;
	if (!length && (length = utf8_sequence((const uint8_t *)found, strlen(found), &code_point)))
		return error_hint(
			error_at((struct span){.start = cursor->at, .end = cursor->at + length},
				 "expected %s, but found the character U+%04X", what, code_point),
			"retype it: editors swap in other spaces, dashes and quotes");
	return error_at((struct span){.start = cursor->at, .end = cursor->at + (length ?: 1)},
			"expected %s", what);
}

struct bprobe_error *open_bracket(struct cursor *cursor, char bracket)
{
	if (*rest(cursor) != bracket)
		return expected(cursor, bracket == '(' ? "'('" : "'['");
	cursor->at++;
	cursor->brackets++;
	skip_spaces(cursor);
	return NULL;
}

struct bprobe_error *close_bracket(struct cursor *cursor, char bracket)
{
	skip_spaces(cursor);
	if (*rest(cursor) != bracket)
		return expected(cursor, bracket == ')' ? "')'" : "']'");
	cursor->at++;
	cursor->brackets--;
	return NULL;
}

struct node *new_node(struct cursor *cursor, enum node_kind kind, size_t start)
{
	return NEW(cursor->arena, struct node, .kind = kind, .span = span_from(cursor, start));
}
