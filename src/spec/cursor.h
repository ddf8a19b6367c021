/* Reads a spec character by character: what a word is depends too much on its place for tokens. */
#pragma once

#include "spec/syntax.h"

struct cursor {
	struct arena *arena;
	const char *text;
	size_t at;
	unsigned depth;
	unsigned brackets; /* inside any, spaces do not end a field */
};

static inline const char *rest(const struct cursor *cursor)
{
	return cursor->text + cursor->at;
}

static inline struct span span_from(const struct cursor *cursor, size_t start)
{
	return (struct span){.start = start, .end = cursor->at};
}

bool is_digit(char character);
bool is_name_start(char character);
bool is_name_character(char character);
size_t name_length(const char *text);

void skip_spaces(struct cursor *cursor);
void skip_spaces_in_brackets(struct cursor *cursor);
/* At the end of the text, or at a comment. */
bool at_end(const struct cursor *cursor);
bool at_word_end(const struct cursor *cursor);
bool accept_text(struct cursor *cursor, const char *text);
/* A word followed by = is a field's name, never a keyword. */
bool at_keyword(const struct cursor *cursor, const char *keyword);
bool accept_keyword(struct cursor *cursor, const char *keyword);
/* NULL if no name is there. */
const char *accept_name(struct cursor *cursor);
/* The same, and also a::b and ::b. */
const char *accept_qualified_name(struct cursor *cursor);
const char *span_text(const struct cursor *cursor, struct span span);

/* Digits in C's bases. */
FALLIBLE read_unsigned(struct cursor *cursor, uint64_t *value);
/* The same after an optional sign. */
FALLIBLE read_signed(struct cursor *cursor, uint64_t *value);
NEVER_NULL FALLIBLE expected(const struct cursor *cursor, const char *what);
FALLIBLE open_bracket(struct cursor *cursor, char bracket);
FALLIBLE close_bracket(struct cursor *cursor, char bracket);

/* The parsers of the parts. A fetcharg ends at a space; an expression goes on while it can. */
FALLIBLE parse_fetcharg(struct cursor *cursor, struct node **node);
FALLIBLE parse_expression(struct cursor *cursor, struct node **node);
/* An argument, whose own parentheses do for a type: sum($retval:s32). */
FALLIBLE parse_argument(struct cursor *cursor, struct node **node);
FALLIBLE parse_primary(struct cursor *cursor, struct node **node);
FALLIBLE parse_suffix(struct cursor *cursor, struct suffix **suffix);
FALLIBLE parse_field(struct cursor *cursor, struct field_syntax *field);
FALLIBLE parse_clauses(struct cursor *cursor, clause_syntax_vec *clauses);
/* What follows =>. */
FALLIBLE parse_actions(struct cursor *cursor, struct spec *spec);
FALLIBLE parse_aggregation(struct cursor *cursor, struct aggregation_syntax *aggregation);
/* `kind` is PLACE_FUNCTION for any place in code. */
FALLIBLE parse_place(struct cursor *cursor, enum place_kind kind, struct place *place);

struct node *new_node(struct cursor *cursor, enum node_kind kind, size_t start);
bool at_clause(const struct cursor *cursor);
bool at_dereference(const char *text);
bool is_only_a_type(const char *name);
/* Takes NAME= if it is there. */
const char *accept_given_name(struct cursor *cursor);
