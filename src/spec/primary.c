/* The operands: the kernel's fetcharg forms, names, numbers and strings. */
#include "spec/cursor.h"

#include "base/suggest.h"
#include "base/text.h"
#include "spec/habits.h"

#define DIGITS "0123456789"

bool at_dereference(const char *text)
{
	if (*text != '+' && *text != '-')
		return false;
	text += 1 + (text[1] == 'u');
	if (!is_digit(*text))
		return false;
	while (is_name_character(*text))
		text++;
	return *text == '(';
}

static FALLIBLE parse_bracketed(struct cursor *cursor, struct node *node)
{
	TRY(open_bracket(cursor, '('));
	TRY(parse_expression(cursor, &node->left));
	skip_spaces(cursor);
	if (node->kind == NODE_GROUP && accept_text(cursor, ":"))
		TRY(parse_suffix(cursor, &node->suffix));
	return close_bracket(cursor, ')');
}

static FALLIBLE parse_dereference(struct cursor *cursor, struct node *node)
{
	bool negative = cursor->text[cursor->at++] == '-';

	node->kind = NODE_DEREFERENCE;
	node->in_user_memory = accept_text(cursor, "u");
	TRY(read_unsigned(cursor, &node->number));
	if (negative)
		node->number = -node->number;
	return parse_bracketed(cursor, node);
}

/* The length of 1.5 or 2e-3 at the start of the text; 0 for a whole number. */
static size_t float_length(const char *text)
{
	size_t whole = strspn(text, DIGITS), length = whole, sign;

	if (text[length] == '.' && is_digit(text[length + 1]))
		length += 1 + strspn(text + length + 1, DIGITS);
	if ((text[length] | 0x20) == 'e') {
		sign = text[length + 1] == '+' || text[length + 1] == '-';
		if (is_digit(text[length + 1 + sign]))
			length += 1 + sign + strspn(text + length + 1 + sign, DIGITS);
	}
	return length > whole ? length : 0;
}

/* 1.5ms is a whole number of nanoseconds. */
static bool scale_fraction(const char *digits, uint64_t factor, uint64_t *number)
{
	unsigned __int128 value = 0, divisor = 1;
	bool is_after_point = false;

	if (strlen(digits) > 19 || strpbrk(digits, "eE"))
		return false;
	for (; *digits; digits++) {
		divisor *= is_after_point ? 10 : 1;
		is_after_point |= *digits == '.';
		value = *digits == '.' ? value : value * 10 + (*digits - '0');
	}
	value *= factor;
	*number = value / divisor;
	return value % divisor == 0 && value / divisor <= UINT64_MAX;
}

static FALLIBLE parse_number(struct cursor *cursor, struct node *node)
{
	static const struct {
		const char *name;
		uint64_t factor;
	} units[] = {{.name = "K", .factor = 1 << 10},	  {.name = "k", .factor = 1 << 10},
		     {.name = "M", .factor = 1 << 20},	  {.name = "G", .factor = 1 << 30},
		     {.name = "T", .factor = 1ull << 40}, {.name = "ns", .factor = 1},
		     {.name = "us", .factor = 1000},	  {.name = "ms", .factor = 1000000},
		     {.name = "s", .factor = 1000000000}};
	const char *unit;

	if (float_length(rest(cursor))) {
		cursor->at += float_length(rest(cursor));
		node->kind = NODE_FLOAT;
		node->name = span_text(cursor, span_from(cursor, node->span.start));
	} else {
		TRY(read_unsigned(cursor, &node->number));
	}
	unit = accept_text(cursor, "\u00b5s") ? "us" : accept_name(cursor);
	if (!unit)
		return NULL;
	for (size_t index = 0; index < COUNT_OF(units); index++) {
		if (!same(unit, units[index].name))
			continue;
		node->is_time = ends_with(unit, "s");
		if (node->kind == NODE_FLOAT) {
			node->kind = NODE_NUMBER;
			return scale_fraction(node->name, units[index].factor, &node->number)
				       ? NULL
				       : error_hint(error_at(span_from(cursor, node->span.start),
							     "this is not a whole number"),
						    "use a smaller unit, as in 1500us");
		}
		if (__builtin_mul_overflow(node->number, units[index].factor, &node->number))
			return error_at(span_from(cursor, node->span.start),
					"this number does not fit in 64 bits");
		return NULL;
	}
	return error_hint(error_at(span_from(cursor, node->span.start), "this is not a number"),
			  "the units are K, M, G, T, ns, us, ms and s");
}

/* As in ftrace's filters, there are no escapes. */
static FALLIBLE parse_string(struct cursor *cursor, struct node *node)
{
	const char *end = strchr(rest(cursor) + 1, *rest(cursor));

	if (!end)
		return error_at((struct span){.start = cursor->at, .end = strlen(cursor->text)},
				"this string has no closing quote");
	node->kind = NODE_STRING;
	node->name = arena_strndup(cursor->arena, rest(cursor) + 1, end - rest(cursor) - 1);
	cursor->at = end + 1 - cursor->text;
	return NULL;
}

/* The kernel's \"text" runs to the last quote of its word, so it can hold quotes itself. */
static FALLIBLE parse_immediate(struct cursor *cursor, struct node *node)
{
	const char *last;

	cursor->at++;
	if (*rest(cursor) != '"') {
		node->kind = NODE_IMMEDIATE;
		return is_digit(*rest(cursor)) || *rest(cursor) == '-' || *rest(cursor) == '+'
			       ? read_signed(cursor, &node->number)
			       : expected(cursor,
					  "a number or a quoted string after the backslash");
	}
	last = memrchr(rest(cursor), '"', strcspn(rest(cursor), " \t\r\n"));
	if (cursor->brackets || last == rest(cursor))
		return parse_string(cursor, node);
	node->kind = NODE_STRING;
	node->name = arena_strndup(cursor->arena, rest(cursor) + 1, last - rest(cursor) - 1);
	cursor->at = last + 1 - cursor->text;
	return NULL;
}

static FALLIBLE parse_register(struct cursor *cursor, struct node *node)
{
	struct suggestion suggestion = {0};
	struct bprobe_error *error;

	cursor->at++;
	node->kind = NODE_REGISTER;
	node->name = accept_name(cursor);
	if (!node->name)
		return expected(cursor, "a register's name");
	if (register_by_name(node->name, strlen(node->name), &node->reg))
		return NULL;
	suggestion.typed = arena_printf(cursor->arena, "%%%s", node->name);
	for (enum reg reg = 0; reg < REGISTER_COUNT; reg++)
		suggest_consider(&suggestion,
				 arena_printf(cursor->arena, "%%%s", register_name(reg)));
	error = error_at(span_from(cursor, node->span.start), "a probe has no register '%%%s'",
			 node->name);
	return error_suggest(error, &suggestion);
}

static FALLIBLE parse_at(struct cursor *cursor, struct node *node)
{
	size_t start = ++cursor->at;

	if (is_digit(*rest(cursor))) {
		node->kind = NODE_AT_ADDRESS;
		return read_unsigned(cursor, &node->number);
	}
	if (accept_text(cursor, "+")) {
		node->kind = NODE_AT_OFFSET;
		return read_signed(cursor, &node->number);
	}
	/* Compilers put dots and dollars into the names of statics. */
	while (is_name_character(*rest(cursor)) || *rest(cursor) == '.' || *rest(cursor) == '$')
		cursor->at++;
	if (cursor->at == start)
		return expected(cursor, "a symbol, an address or +OFFSET after '@'");
	node->kind = NODE_AT_SYMBOL;
	node->name_span = span_from(cursor, start);
	node->name = span_text(cursor, node->name_span);
	if ((*rest(cursor) == '+' || *rest(cursor) == '-') && is_digit(rest(cursor)[1]))
		return read_signed(cursor, &node->number);
	return NULL;
}

static bool is_numbered(const char *name, const char *prefix, uint64_t *number)
{
	const char *digits = name + strlen(prefix);

	if (!starts_with(name, prefix) || !*digits || digits[strspn(digits, DIGITS)])
		return false;
	*number = strtoull(digits, NULL, 10);
	return true;
}

static FALLIBLE parse_dollar(struct cursor *cursor, struct node *node)
{
	cursor->at++;
	node->name = accept_text(cursor, "arg*") ? "arg*" : accept_name(cursor);
	if (!node->name)
		return expected(cursor, "a name after '$'");
	if (same(node->name, "entry")) {
		node->kind = NODE_AT_ENTRY;
		return parse_bracketed(cursor, node);
	}
	node->kind = is_numbered(node->name, "arg", &node->number)	? NODE_ARGUMENT
		     : is_numbered(node->name, "stack", &node->number)	? NODE_STACK_WORD
		     : is_numbered(node->name, "retval", &node->number) ? NODE_RESULT
									: NODE_BUILTIN;
	if (same(node->name, "COMM"))
		node->name = "comm";
	if (node->kind == NODE_ARGUMENT && !node->number)
		return error_hint(error_at(span_from(cursor, node->span.start),
					   "arguments are counted from 1"),
				  "did you mean '$arg1'?");
	return NULL;
}

static FALLIBLE parse_cpu_set(struct cursor *cursor, struct node *node)
{
	size_t start = cursor->at;

	cursor->at += strspn(rest(cursor), "0123456789,- ");
	node->kind = NODE_CPU_SET;
	node->name = span_text(cursor, span_from(cursor, start));
	return accept_text(cursor, "}") ? NULL : expected(cursor, "'}'");
}

static FALLIBLE parse_mark_test(struct cursor *cursor, struct node *node)
{
	size_t start;

	node->kind = same(node->name, "has") ? NODE_HAS : NODE_AGE;
	TRY(open_bracket(cursor, '('));
	start = cursor->at;
	node->name = accept_name(cursor);
	node->name_span = span_from(cursor, start);
	return node->name ? close_bracket(cursor, ')') : expected(cursor, "a mark's name");
}

static FALLIBLE parse_name(struct cursor *cursor, struct node *node)
{
	accept_qualified_name(cursor);
	node->kind = NODE_NAME;
	node->name_span = span_from(cursor, node->span.start);
	node->name = span_text(cursor, node->name_span);
	if (same(node->name, "CPUS") && accept_text(cursor, "{"))
		return parse_cpu_set(cursor, node);
	if (*rest(cursor) != '(')
		return NULL;
	if (same(node->name, "has") || same(node->name, "age"))
		return parse_mark_test(cursor, node);
	if (same(node->name, "len")) {
		node->kind = NODE_LEN;
		return parse_bracketed(cursor, node);
	}
	if (!same(node->name, "this_cpu_read") && !same(node->name, "this_cpu_ptr"))
		return hint_at_call(
			cursor, node->name,
			error_at(node->name_span, "a probe cannot call '%s'", node->name));
	node->kind = same(node->name, "this_cpu_ptr") ? NODE_PER_CPU_PTR : NODE_PER_CPU_READ;
	return parse_bracketed(cursor, node);
}

static FALLIBLE fill_primary(struct cursor *cursor, struct node *node)
{
	switch (*rest(cursor)) {
	case '(':
		node->kind = NODE_GROUP;
		return parse_bracketed(cursor, node);
	case '"':
	case '\'':
		return parse_string(cursor, node);
	case '\\':
		return parse_immediate(cursor, node);
	case '%':
		return parse_register(cursor, node);
	case '@':
		return parse_at(cursor, node);
	case '$':
		return parse_dollar(cursor, node);
	}
	if (at_dereference(rest(cursor)))
		return parse_dereference(cursor, node);
	if (is_digit(*rest(cursor)))
		return parse_number(cursor, node);
	if (is_name_start(rest(cursor)[starts_with(rest(cursor), "::") ? 2 : 0]))
		return parse_name(cursor, node);
	return expected(cursor,
			"something to fetch, such as $arg1, " EXAMPLE_REGISTER " or a variable");
}

struct bprobe_error *parse_primary(struct cursor *cursor, struct node **node)
{
	*node = new_node(cursor, NODE_NUMBER, cursor->at);
	TRY(fill_primary(cursor, *node));
	(*node)->span.end = cursor->at;
	return NULL;
}
