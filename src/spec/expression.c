/* C's operators and casts over the operands of primary.c. */
#include "spec/cursor.h"

#include "base/limits.h"
#include "base/text.h"

/* Longer spellings come first. */
static const struct binary {
	const char *spelling;
	enum operation operation;
	int precedence;
} binaries[] = {
	{.spelling = "||", .operation = OPERATION_OR_ELSE, .precedence = 1},
	{.spelling = "&&", .operation = OPERATION_AND_ALSO, .precedence = 2},
	{.spelling = "==", .operation = OPERATION_EQUAL, .precedence = 6},
	{.spelling = "!=", .operation = OPERATION_NOT_EQUAL, .precedence = 6},
	{.spelling = "<<", .operation = OPERATION_SHIFT_LEFT, .precedence = 8},
	{.spelling = ">>", .operation = OPERATION_SHIFT_RIGHT, .precedence = 8},
	{.spelling = "<=", .operation = OPERATION_LESS_EQUAL, .precedence = 7},
	{.spelling = ">=", .operation = OPERATION_GREATER_EQUAL, .precedence = 7},
	{.spelling = "|", .operation = OPERATION_BIT_OR, .precedence = 3},
	{.spelling = "^", .operation = OPERATION_BIT_XOR, .precedence = 4},
	{.spelling = "&", .operation = OPERATION_BIT_AND, .precedence = 5},
	{.spelling = "~", .operation = OPERATION_MATCH, .precedence = 6},
	{.spelling = "<", .operation = OPERATION_LESS, .precedence = 7},
	{.spelling = ">", .operation = OPERATION_GREATER, .precedence = 7},
	{.spelling = "+", .operation = OPERATION_ADD, .precedence = 9},
	{.spelling = "-", .operation = OPERATION_SUBTRACT, .precedence = 9},
	{.spelling = "*", .operation = OPERATION_MULTIPLY, .precedence = 10},
	{.spelling = "/", .operation = OPERATION_DIVIDE, .precedence = 10},
	{.spelling = "%", .operation = OPERATION_REMAINDER, .precedence = 10},
};

/*
 * Later stages recurse over the tree, so a long chain of operators counts as depth, as brackets do.
 */
#define CHAIN_MAX 1024

static FALLIBLE too_deep(const struct cursor *cursor)
{
	return error_at((struct span){.start = cursor->at, .end = cursor->at + 1},
			"this is nested more than %d deep", NESTING_MAX);
}

/* As Go or C++ writes it: *io/fs.PathError, []string, db::Table<int>. Any other goes in quotes. */
static FALLIBLE parse_type_name(struct cursor *cursor, struct node *node)
{
	size_t start = cursor->at;
	struct node *quoted;
	int depth = 0;

	if (*rest(cursor) == '"' || *rest(cursor) == '\'') {
		TRY(parse_primary(cursor, &quoted));
		node->name = quoted->name;
		node->name_span = quoted->span;
		return NULL;
	}
	for (const char *at; *(at = rest(cursor)); cursor->at += 1 + starts_with(at, "::")) {
		if (!depth && !is_name_character(*at) && !strchr("*./[<", *at) &&
		    !starts_with(at, "::"))
			break;
		depth += (strchr("[<", *at) != NULL) - (strchr("]>", *at) != NULL);
	}
	node->name_span = span_from(cursor, start);
	node->name = span_text(cursor, node->name_span);
	return *node->name && !depth ? NULL : expected(cursor, "the name of a variant or a type");
}

static FALLIBLE parse_member(struct cursor *cursor, struct node *node)
{
	size_t start = cursor->at;

	if (!node->through_pointer && *rest(cursor) == '(') {
		node->kind = NODE_ASSERTION;
		TRY(open_bracket(cursor, '('));
		TRY(parse_type_name(cursor, node));
		return close_bracket(cursor, ')');
	}
	cursor->at += strspn(rest(cursor), "0123456789");
	node->name = cursor->at > start ? span_text(cursor, span_from(cursor, start))
					: accept_qualified_name(cursor);
	node->name_span = span_from(cursor, start);
	return node->name ? NULL : expected(cursor, "a member's name");
}

static FALLIBLE parse_postfix(struct cursor *cursor, struct node **node)
{
	TRY(parse_primary(cursor, node));
	for (unsigned steps = cursor->depth - 1;; steps++) {
		struct node *outer = new_node(cursor, NODE_MEMBER, (*node)->span.start);

		if (steps > NESTING_MAX)
			return too_deep(cursor);
		outer->left = *node;
		outer->through_pointer = accept_text(cursor, "->");
		if (outer->through_pointer || accept_text(cursor, ".")) {
			TRY(parse_member(cursor, outer));
		} else if (*rest(cursor) == '[') {
			outer->kind = NODE_INDEX;
			TRY(open_bracket(cursor, '['));
			TRY(parse_expression(cursor, &outer->right));
			TRY(close_bracket(cursor, ']'));
		} else {
			return NULL;
		}
		outer->span.end = cursor->at;
		*node = outer;
	}
}

static bool is_type_keyword(const char *word)
{
	static const char *const keywords[] = {"char", "short",	 "int",
					       "long", "signed", "unsigned"};

	for (size_t index = 0; index < COUNT_OF(keywords); index++)
		if (same(word, keywords[index]))
			return true;
	return false;
}

/* After (word), only something that cannot continue an expression makes it a cast. */
static bool starts_operand(const struct cursor *cursor)
{
	const char *text = rest(cursor);
	struct register_part part;

	if (*text == '%')
		return register_by_name(text + 1, name_length(text + 1), &part);
	/* A variable can be named `since`, and then no name follows it. */
	if (at_clause(cursor) &&
	    (!starts_with(text, "since") || is_name_start(text[5 + strspn(text + 5, " \t")])))
		return false;
	return is_name_character(*text) || (*text && strchr("$@\\(", *text)) ||
	       (!cursor->brackets && (at_dereference(text) || *text == '&' || *text == '*'));
}

static unsigned read_type_words(struct cursor *cursor, struct cast *cast)
{
	AUTO_BUFFER struct buffer name = {0};
	unsigned words = 0;

	for (;; skip_spaces(cursor)) {
		const char *word = cast->pointers && !at_keyword(cursor, "const")
					   ? NULL
					   : accept_qualified_name(cursor);

		if (!word && accept_text(cursor, "*")) {
			cast->pointers++;
		} else if (!word) {
			break;
		} else if (words && same(word, "is") && !ends_with(buffer_text(&name), "struct")) {
			return 0;
		} else if (!same(word, "const") && !same(word, "volatile")) {
			put_separator(&name, " ");
			put_text(&name, word);
			words++;
		}
	}
	cast->name = buffer_to_arena(&name, cursor->arena);
	return words;
}

static struct cast *accept_cast(struct cursor *cursor)
{
	struct cursor ahead = *cursor;
	struct cast cast = {0};
	unsigned words;

	if (!accept_text(&ahead, "("))
		return NULL;
	skip_spaces(&ahead);
	cast.span.start = ahead.at;
	words = read_type_words(&ahead, &cast);
	cast.span.end = ahead.at;
	if (words == 1 && accept_text(&ahead, ",")) {
		size_t start = ahead.at;

		while (accept_name(&ahead) && accept_text(&ahead, "."))
			;
		cast.member = span_text(&ahead, span_from(&ahead, start));
	}
	if (!words || !accept_text(&ahead, ")"))
		return NULL;
	if (words == 1 && !cast.pointers && !cast.member && !is_type_keyword(cast.name)) {
		skip_spaces_in_brackets(&ahead);
		if (!starts_operand(&ahead))
			return NULL;
	}
	*cursor = ahead;
	skip_spaces(cursor);
	return arena_copy(cursor->arena, &cast, sizeof(cast));
}

static FALLIBLE parse_prefixed(struct cursor *cursor, struct node **node)
{
	static const char prefixes[] = "-!~*&";
	static const enum operation operations[] = {OPERATION_NEGATE, OPERATION_NOT,
						    OPERATION_COMPLEMENT, OPERATION_POINTEE,
						    OPERATION_ADDRESS};
	size_t start = cursor->at;
	const char *prefix = *rest(cursor) ? strchr(prefixes, *rest(cursor)) : NULL;
	struct cast *cast = accept_cast(cursor);

	if (!cast && (!prefix || at_dereference(rest(cursor))))
		return parse_postfix(cursor, node);
	*node = new_node(cursor, cast ? NODE_CAST : NODE_UNARY, start);
	(*node)->cast = cast;
	if (!cast) {
		(*node)->operation = operations[prefix - prefixes];
		cursor->at++;
		skip_spaces_in_brackets(cursor);
	}
	TRY(parse_fetcharg(cursor, &(*node)->left));
	(*node)->span.end = cursor->at;
	return NULL;
}

struct bprobe_error *parse_fetcharg(struct cursor *cursor, struct node **node)
{
	struct bprobe_error *error;

	if (cursor->depth > NESTING_MAX)
		return too_deep(cursor);
	cursor->depth++;
	error = parse_prefixed(cursor, node);
	cursor->depth--;
	return error;
}

static const struct binary *next_binary(const struct cursor *cursor)
{
	for (size_t index = 0; index < COUNT_OF(binaries); index++)
		if (starts_with(rest(cursor), binaries[index].spelling))
			return &binaries[index];
	return NULL;
}

/* In an ftrace filter, ! covers a whole test. C's reading of `!field == 5` is never meant. */
static struct node *with_ftrace_negation(struct node *test)
{
	struct node *negation = test->left;
	const struct node *constant = test->right;

	if (constant->kind == NODE_UNARY && constant->operation == OPERATION_NEGATE)
		constant = constant->left;
	if (!(is_equality(test->operation) || is_ordering(test->operation) ||
	      IS_ONE_OF(test->operation, OPERATION_BIT_AND, OPERATION_MATCH)) ||
	    negation->kind != NODE_UNARY || negation->operation != OPERATION_NOT ||
	    negation->left->kind != NODE_NAME ||
	    (constant->kind != NODE_NUMBER && constant->kind != NODE_STRING))
		return test;
	test->left = negation->left;
	negation->left = test;
	negation->span = test->span;
	return negation;
}

/* A path or a glob without its quotes. A bare word could be a variable, which only the site knows.
 */
static FALLIBLE refuse_bare_text(const struct cursor *cursor, enum operation operation)
{
	size_t length = strcspn(rest(cursor), " \t\r\n)&|");
	const char *word =
		span_text(cursor, (struct span){.start = cursor->at, .end = cursor->at + length});

	if (!length || strpbrk(word, "\"'$(") ||
	    !(operation == OPERATION_MATCH ? is_glob(word) || strchr("./", *word)
					   : is_equality(operation) && strchr("./", *word)))
		return NULL;
	return error_hint(error_at((struct span){.start = cursor->at, .end = cursor->at + length},
				   "text goes in quotes"),
			  "did you mean '\"%s\"'?", word);
}

/* An operand, and any `is` after it. A ! before it covers the whole test. */
static FALLIBLE parse_operand_and_test(struct cursor *cursor, struct node **node)
{
	struct cursor ahead;
	struct node *test;

	TRY(parse_fetcharg(cursor, node));
	ahead = *cursor;
	skip_spaces(&ahead);
	if (!accept_keyword(&ahead, "is"))
		return NULL;
	*cursor = ahead;
	test = new_node(cursor, NODE_IS, (*node)->span.start);
	TRY(parse_type_name(cursor, test));
	for (; (*node)->kind == NODE_UNARY && (*node)->operation == OPERATION_NOT;
	     node = &(*node)->left)
		(*node)->span.end = cursor->at;
	test->span = span_from(cursor, (*node)->span.start);
	test->left = *node;
	*node = test;
	return NULL;
}

static FALLIBLE parse_binary(struct cursor *cursor, int weakest, struct node **node,
			     unsigned *operators)
{
	TRY(parse_operand_and_test(cursor, node));
	for (;;) {
		struct cursor ahead = *cursor;
		const struct binary *binary;
		struct node *outer;

		skip_spaces(&ahead);
		if (at_keyword(&ahead, "and") || at_keyword(&ahead, "or"))
			return error_hint(expected(&ahead, "an operator"), "did you mean '%s'?",
					  at_keyword(&ahead, "or") ? "||" : "&&");
		binary = next_binary(&ahead);
		if (!binary || binary->precedence < weakest)
			return NULL;
		if (++*operators > CHAIN_MAX)
			return error_at((struct span){.start = ahead.at, .end = ahead.at + 1},
					"an expression can have %d operators", CHAIN_MAX);
		*cursor = ahead;
		outer = new_node(cursor, NODE_BINARY, (*node)->span.start);
		outer->name_span = (struct span){.start = cursor->at,
						 .end = cursor->at + strlen(binary->spelling)};
		outer->name = binary->spelling;
		outer->operation = binary->operation;
		outer->left = *node;
		cursor->at = outer->name_span.end;
		skip_spaces(cursor);
		TRY(refuse_bare_text(cursor, binary->operation));
		TRY(parse_binary(cursor, binary->precedence + 1, &outer->right, operators));
		outer->span.end = cursor->at;
		*node = with_ftrace_negation(outer);
	}
}

static FALLIBLE parse_conditional(struct cursor *cursor, struct node **node, unsigned *operators)
{
	struct node *choice, *arms;
	struct cursor ahead;

	TRY(parse_binary(cursor, 0, node, operators));
	ahead = *cursor;
	skip_spaces(&ahead);
	if (!accept_text(&ahead, "?"))
		return NULL;
	*cursor = ahead;
	if (cursor->depth++ > NESTING_MAX)
		return too_deep(cursor);
	choice = new_node(cursor, NODE_CONDITIONAL, (*node)->span.start);
	choice->left = *node;
	*node = choice;
	skip_spaces(cursor);
	arms = choice->right = new_node(cursor, NODE_ARMS, cursor->at);
	TRY(parse_conditional(cursor, &arms->left, operators));
	skip_spaces(cursor);
	if (!accept_text(cursor, ":"))
		return error_hint(expected(cursor, "':'"), "the form is TEST ? VALUE : OTHER");
	skip_spaces(cursor);
	TRY(parse_conditional(cursor, &arms->right, operators));
	cursor->depth--;
	choice->span.end = arms->span.end = cursor->at;
	return NULL;
}

struct bprobe_error *parse_expression(struct cursor *cursor, struct node **node)
{
	unsigned operators = 0;

	cursor->brackets++;
	TRY(parse_conditional(cursor, node, &operators));
	cursor->brackets--;
	return NULL;
}

struct bprobe_error *parse_argument(struct cursor *cursor, struct node **node)
{
	struct node *typed;

	TRY(parse_expression(cursor, node));
	if (!accept_text(cursor, ":"))
		return NULL;
	typed = new_node(cursor, NODE_GROUP, (*node)->span.start);
	typed->left = *node;
	*node = typed;
	TRY(parse_suffix(cursor, &typed->suffix));
	typed->span.end = cursor->at;
	return NULL;
}
