/* A whole spec: its head in either form, its fields, and the clauses after them. */
#include "spec/cursor.h"

#include "base/limits.h"
#include "base/text.h"
#include "spec/habits.h"

/* p:, r: and f: all name code, and parse_place tells how. */
static enum place_kind kind_by_prefix(const char *prefix)
{
	static const struct {
		const char *prefix;
		enum place_kind kind;
	} kinds[] = {
		{.prefix = "usdt", .kind = PLACE_USDT},
		{.prefix = "t", .kind = PLACE_TRACEPOINT},
		{.prefix = "profile", .kind = PLACE_PROFILE},
		{.prefix = "perf", .kind = PLACE_COUNTER},
		{.prefix = "watch", .kind = PLACE_WATCH},
	};

	for (size_t index = 0; index < COUNT_OF(kinds); index++)
		if (same(prefix, kinds[index].prefix))
			return kinds[index].kind;
	return PLACE_FUNCTION;
}

static FALLIBLE parse_kind(struct cursor *cursor, struct spec *spec)
{
	size_t start = cursor->at;
	const char *kind;

	cursor->at += strcspn(rest(cursor), ": \t\r\n#");
	spec->kind_span = span_from(cursor, start);
	kind = span_text(cursor, spec->kind_span);
	spec->place.is_return = kind[0] == 'r';
	spec->place.kind = kind_by_prefix(kind);
	if ((kind[0] == 'r' || kind[0] == 'f') && is_digit(kind[1])) {
		char *end;
		unsigned long long maxactive = strtoull(kind + 1, &end, 0);

		if (*end || !maxactive || maxactive > MAXACTIVE_MAX)
			return error_at((struct span){.start = start + 1, .end = cursor->at},
					"maxactive is a number from 1 to %d", MAXACTIVE_MAX);
		spec->maxactive = maxactive;
	} else if (spec->place.kind == PLACE_FUNCTION &&
		   (strlen(kind) != 1 || !strchr("prf", *kind))) {
		return hint_at_kind(
			cursor->arena, cursor->text + start,
			error_at((struct span){.start = start, .end = cursor->at + !*kind},
				 "there is no kind of probe '%s'", kind));
	}
	return NULL;
}

/* EVENT, GROUP/[EVENT] or GROUP.[EVENT], filling the word. */
static bool accept_event_name(struct cursor *cursor, struct spec *spec)
{
	size_t start = cursor->at;

	if (!is_name_start(*rest(cursor)) && *rest(cursor) != '-')
		return false;
	while (is_name_character(*rest(cursor)) || *rest(cursor) == '-')
		cursor->at++;
	if (*rest(cursor) == '/' || *rest(cursor) == '.') {
		spec->group = span_text(cursor, span_from(cursor, start));
		start = cursor->at + 1;
	}
	cursor->at = start;
	spec->event = accept_name(cursor);
	spec->event_span = span_from(cursor, start);
	return at_word_end(cursor);
}

static bool can_be_place(struct cursor cursor, enum place_kind kind)
{
	struct place place = {0};
	const char *word;

	if (at_clause(&cursor) || strchr("$%@\\&=", *rest(&cursor)) ||
	    at_dereference(rest(&cursor)) || (*rest(&cursor) == '(' && kind == PLACE_FUNCTION))
		return false;
	if (!succeeded(parse_place(&cursor, kind, &place))) {
		/* A mistyped path is still no field. */
		return memchr(cursor.text + place.span.start, '/',
			      place.span.end - place.span.start);
	}
	if (place.target && strchr(place.target, '/'))
		return !memchr(place.target, '=', strcspn(place.target, "/"));
	word = place.pattern ? place.name ?: place.source_file : span_text(&cursor, place.span);
	if (strchr(word, '=') || strstr(word, "->"))
		return false;
	/* count:u32 is a typed variable, not a function of a module. */
	return !place.target || !place.name ||
	       !is_only_a_type(arena_strndup(cursor.arena, place.name, strcspn(place.name, "[(")));
}

enum head_form spec_head_form(const char *text)
{
	AUTO_ARENA struct arena arena = {0};
	struct cursor cursor = {.arena = &arena, .text = text};
	struct spec spec = {0};

	skip_spaces(&cursor);
	if (accept_text(&cursor, "-:") || accept_text(&cursor, "!"))
		return FORM_REMOVAL;
	if (!succeeded(parse_kind(&cursor, &spec)) || !accept_text(&cursor, ":"))
		return FORM_KERNEL;
	if (!accept_event_name(&cursor, &spec))
		return FORM_SHORT;
	skip_spaces(&cursor);
	if (at_end(&cursor))
		return FORM_SHORT;
	if (spec.group && text[spec.event_span.start - 1] == '/')
		return FORM_KERNEL;
	return can_be_place(cursor, spec.place.kind) ? FORM_EITHER : FORM_SHORT;
}

static FALLIBLE parse_head(struct cursor *cursor, struct spec *spec)
{
	TRY(parse_kind(cursor, spec));
	if (accept_text(cursor, ":") && spec->form == FORM_KERNEL &&
	    !accept_event_name(cursor, spec))
		return expected(cursor, "an event's name");
	if (spec->form == FORM_KERNEL)
		skip_spaces(cursor);
	return parse_place(cursor, spec->place.kind, &spec->place);
}

struct bprobe_error *parse_field(struct cursor *cursor, struct field_syntax *field)
{
	const struct node *fetcharg;

	field->span.start = cursor->at;
	field->name = accept_given_name(cursor);
	if (*rest(cursor) == '+' && !at_dereference(rest(cursor)))
		return error_hint(expected(cursor, "an offset and a fetch in parentheses"),
				  "write it as in +8(%s)", EXAMPLE_REGISTER);
	if (*rest(cursor) == '/')
		return error_hint(expected(cursor, "a field"),
				  "a filter is written after the fields, as in: if $pid == 42");
	if (*rest(cursor) == '{')
		return error_hint(expected(cursor, "a field"),
				  "a spec has no body: list the fields to print, or end it as in "
				  "=> count() by $comm");
	TRY(parse_fetcharg(cursor, &field->fetcharg));
	fetcharg = field->fetcharg->kind == NODE_UNARY ? field->fetcharg->left : field->fetcharg;
	if (fetcharg->kind == NODE_NUMBER || fetcharg->kind == NODE_FLOAT)
		return error_hint(error_at(field->fetcharg->span, "a number is no fetch"),
				  "write \\8 for a constant, or +8(%s) for memory",
				  EXAMPLE_REGISTER);
	if (accept_text(cursor, ":"))
		TRY(parse_suffix(cursor, &field->suffix));
	field->span.end = cursor->at;
	return NULL;
}

static bool at_end_of_fields(const struct cursor *cursor)
{
	return at_end(cursor) || at_clause(cursor) || starts_with(rest(cursor), "=>");
}

static FALLIBLE parse_fields(struct cursor *cursor, struct spec *spec)
{
	for (skip_spaces(cursor); !at_end_of_fields(cursor); skip_spaces(cursor)) {
		TRY(parse_field(cursor, vec_push(cursor->arena, &spec->fields, {0})));
		if (at_word_end(cursor) || starts_with(rest(cursor), "=>"))
			continue;
		if (*rest(cursor) == ',')
			return error_hint(expected(cursor, "a space"), "fields take no commas");
		if (strchr("+-*/%&|^<>?", *rest(cursor)))
			return error_hint(expected(cursor, "the end of this field"),
					  "a computed field is written NAME=(EXPR)");
		return expected(cursor, "the end of this field");
	}
	return NULL;
}

static FALLIBLE expect_end(struct cursor *cursor)
{
	skip_spaces(cursor);
	if (at_end(cursor))
		return NULL;
	if (*rest(cursor) == '=')
		return error_hint(expected(cursor, "the end of the spec"), "did you mean '=='?");
	if (cursor->at > 4 && starts_with(rest(cursor) - 5, " not "))
		return error_hint(
			error_at((struct span){.start = cursor->at - 4, .end = cursor->at - 1},
				 "there is no operator 'not'"),
			"did you mean '!'?");
	if (*rest(cursor) == ':')
		return error_hint(
			expected(cursor, "an operator"),
			"in an expression, a typed fetch goes in parentheses: ($arg1:s32)");
	return error_hint(
		expected(cursor, "the end of the spec"),
		"the fields come first, then since, with and if, and then => and the actions");
}

static bool reads_result(const struct node *fetcharg)
{
	return fetcharg && (is_builtin(fetcharg, "retval") || reads_result(fetcharg->left));
}

struct bprobe_error *spec_parse(struct arena *arena, const char *text, enum head_form form,
				struct spec *spec)
{
	struct cursor cursor = {.arena = arena, .text = text};
	struct bprobe_error *error;

	*spec = (struct spec){.text = text, .form = form};
	skip_spaces(&cursor);
	TRY(parse_head(&cursor, spec));
	error = parse_fields(&cursor, spec);
	if (error)
		return hint_at_commas(arena, text, error);
	/* As in the kernel, $retval makes a return probe of an fprobe. */
	vec_each(field, &spec->fields)
		spec->place.is_return |= is_fprobe(spec) && reads_result(field->fetcharg);
	if (spec->maxactive && !spec->place.is_return)
		return error_at(spec->kind_span, "only a return probe has a maxactive");
	TRY(parse_clauses(&cursor, &spec->clauses));
	if (accept_text(&cursor, "=>"))
		TRY(parse_actions(&cursor, spec));
	else
		vec_push(arena, &spec->actions, {.verb = VERB_PRINT});
	return expect_end(&cursor);
}

const char *spec_body(struct arena *arena, const struct spec *spec)
{
	struct cursor cursor = {.arena = arena, .text = spec->text, .at = spec->place.span.end};
	AUTO_BUFFER struct buffer body = {0};

	for (skip_spaces(&cursor); !at_end(&cursor);) {
		size_t start = cursor.at;
		char first = *rest(&cursor);
		struct node *literal;

		cursor.brackets += (first == '(' || first == '[') - (first == ')' || first == ']');
		if (!strchr("\"'\\", first) || !succeeded(parse_primary(&cursor, &literal)))
			cursor.at = start + (name_length(rest(&cursor)) ?: 1);
		put_bytes(&body, spec->text + start, cursor.at - start);
		put_char(&body, ' ');
		skip_spaces(&cursor);
	}
	return buffer_to_arena(&body, arena);
}

/* Here perf: and watch: are the programs of those names, as in `list 'perf:*'`. */
struct bprobe_error *place_parse_text(struct arena *arena, const char *text, struct place *place)
{
	struct cursor cursor = {.arena = arena, .text = text};
	struct spec spec = {0};

	if (!succeeded(parse_kind(&cursor, &spec)) || starts_with(rest(&cursor), "::") ||
	    !accept_text(&cursor, ":") || is_digit(*rest(&cursor)) ||
	    is_sampling_place(spec.place.kind)) {
		spec.place = (struct place){0};
		cursor.at = 0;
	}
	*place = spec.place;
	TRY(parse_place(&cursor, place->kind, place));
	skip_spaces(&cursor);
	return at_end(&cursor) ? NULL : expected(&cursor, "only a place");
}

struct bprobe_error *pending_parse_text(struct arena *arena, const char *text, struct spec *spec)
{
	struct cursor cursor = {.arena = arena, .text = text};
	struct action_syntax *action;

	*spec = (struct spec){.text = text};
	action = vec_push(arena, &spec->actions, {.verb = VERB_PRINT});
	skip_spaces(&cursor);
	if (!at_end(&cursor) && !at_keyword(&cursor, "if")) {
		action->verb = VERB_AGGREGATE;
		TRY(parse_aggregation(&cursor, &action->aggregation));
	}
	TRY(parse_clauses(&cursor, &spec->clauses));
	vec_each(clause, &spec->clauses)
		if (clause->mark)
			return error_at(clause->mark->span,
					"--pending takes `if`, and reads no other mark");
	return expect_end(&cursor);
}
