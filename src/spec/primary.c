/* The operands: the kernel's fetcharg forms, names, numbers and strings. */
#include "spec/cursor.h"

#include "base/suggest.h"
#include "base/text.h"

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

	TRY(read_unsigned(cursor, &node->number));
	if (rest(cursor)[0] == '.' && is_digit(rest(cursor)[1]))
		return error_hint(expected(cursor, "a whole number"),
				  "use a smaller unit, as in 1500us");
	unit = accept_text(cursor, "\u00b5s") ? "us" : accept_name(cursor);
	if (!unit)
		return NULL;
	for (size_t index = 0; index < COUNT_OF(units); index++) {
		if (!same(unit, units[index].name))
			continue;
		node->is_time = ends_with(unit, "s");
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

	if (!starts_with(name, prefix) || !*digits || digits[strspn(digits, "0123456789")])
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
	node->kind = is_numbered(node->name, "arg", &node->number)     ? NODE_ARGUMENT
		     : is_numbered(node->name, "stack", &node->number) ? NODE_STACK_WORD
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
	if (!same(node->name, "this_cpu_read") && !same(node->name, "this_cpu_ptr"))
		return error_hint(error_at(node->name_span, "a probe cannot call '%s'", node->name),
				  "aggregates, such as count(), go after =>");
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
