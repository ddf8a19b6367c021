/* Where a probe goes. One word, taken apart from its end, since a path can hold anything. */
#include "spec/cursor.h"

#include <sys/param.h>

#include "base/limits.h"
#include "base/text.h"
#include "spec/sampling.h"

/* Skips a quoted or bracketed stretch that starts at `at`. One that never closes is plain text. */
static size_t after_group(const char *text, size_t at, size_t end)
{
	static const char opening[] = "([{<\"", closing[] = ")]}>\"";
	const char *kind = strchr(opening, text[at]);
	unsigned depth = 1;

	if (!kind || (at >= 8 && starts_with(text + at - 8, "operator<")))
		return at + 1;
	for (size_t next = at + 1; next < end; next++) {
		if (text[next] == closing[kind - opening] && !--depth)
			return next + 1;
		depth += text[next] == *kind;
	}
	return at + 1;
}

static struct span read_word(struct cursor *cursor)
{
	size_t start = cursor->at, end = strlen(cursor->text);
	bool in_pattern = false;

	while (!at_word_end(cursor)) {
		in_pattern |= *rest(cursor) == ';';
		cursor->at = in_pattern && *rest(cursor) != '"'
				     ? cursor->at + 1
				     : after_group(cursor->text, cursor->at, end);
	}
	return span_from(cursor, start);
}

/* The first or last `wanted` outside brackets, or SIZE_MAX. "::" never counts as a colon. */
static size_t find(const struct cursor *cursor, struct span span, char wanted, bool last)
{
	const char *text = cursor->text;
	size_t found = SIZE_MAX;

	for (size_t at = span.start; at < span.end; at = after_group(text, at, span.end)) {
		if (text[at] == ':' && at + 1 < span.end && text[at + 1] == ':')
			at++;
		else if (text[at] == wanted && (last || found == SIZE_MAX))
			found = at;
	}
	return found;
}

/* Takes what follows the last `separator` off the span; all of it, if there is none. */
static struct span take_last(const struct cursor *cursor, struct span *span, char separator)
{
	size_t at = find(cursor, *span, separator, true);
	struct span taken = {.start = at == SIZE_MAX ? span->start : at + 1, .end = span->end};

	span->end = at == SIZE_MAX ? span->start : at;
	return taken;
}

static bool is_empty(struct span span)
{
	return span.start == span.end;
}

static const char *unquoted(const struct cursor *cursor, struct span span)
{
	if (span.end - span.start >= 2 && cursor->text[span.start] == '"' &&
	    cursor->text[span.end - 1] == '"')
		span = (struct span){.start = span.start + 1, .end = span.end - 1};
	return span_text(cursor, span);
}

bool is_source_file(const char *name)
{
	static const char *const suffixes[] = {
		".c",	".h",	".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx", ".tcc",
		".inc", ".inl", ".rs", ".go",  ".S",   ".s",   ".y", ".l",  ".m",   ".zig"};

	for (size_t index = 0; index < COUNT_OF(suffixes); index++)
		if (ends_with(name, suffixes[index]))
			return true;
	return false;
}

static void set_target(const struct cursor *cursor, struct span span, struct place *place)
{
	place->target_span = span;
	place->target = is_empty(span) ? NULL : unquoted(cursor, span);
}

/* The stars of f(char*), (*Server).Serve, Box<int*> and operator* are no wildcards. */
static bool has_wildcards(const char *name)
{
	size_t end = strlen(name);

	for (size_t at = 0; at < end; at = after_group(name, at, end)) {
		if (starts_with(name + at, "operator") && (!at || name[at - 1] == ':') &&
		    !is_name_character(name[at + strlen("operator")]))
			return false;
		if (strchr("*?[", name[at]) && !starts_with(name + at, "[abi:"))
			return true;
	}
	return false;
}

static FALLIBLE set_name(const struct cursor *cursor, struct span span, struct place *place)
{
	place->name_span = span;
	place->name = unquoted(cursor, span);
	place->is_glob = has_wildcards(place->name);
	if (!*place->name)
		return error_at((struct span){.start = span.start, .end = span.start + 1},
				"expected a name here");
	return NULL;
}

/* FUNC or FUNC@FILE. Another @ is a symbol's version. */
static FALLIBLE set_function(const struct cursor *cursor, struct span span, struct place *place)
{
	struct span before = span, after = take_last(cursor, &before, '@');

	if (is_empty(before) || !is_source_file(unquoted(cursor, after)))
		return set_name(cursor, span, place);
	place->source_file = unquoted(cursor, after);
	return set_name(cursor, before, place);
}

/* What a line or a pattern is looked for in: [TARGET:]FILE or [TARGET:]FUNC[@FILE]. */
static FALLIBLE set_source_scope(const struct cursor *cursor, struct span span, struct place *place)
{
	struct span last = take_last(cursor, &span, ':');

	set_target(cursor, span, place);
	if (find(cursor, last, '@', true) != SIZE_MAX || !is_source_file(unquoted(cursor, last)))
		return set_function(cursor, last, place);
	place->name_span = last;
	place->source_file = unquoted(cursor, last);
	return NULL;
}

static FALLIBLE finish_numbered(struct cursor *cursor, size_t end, struct place *place)
{
	place->is_return |= accept_text(cursor, "%return");
	if (place->kind == PLACE_ADDRESS && place->target && *rest(cursor) == '(') {
		TRY(open_bracket(cursor, '('));
		TRY(read_unsigned(cursor, &place->semaphore));
		TRY(close_bracket(cursor, ')'));
	}
	if (cursor->at == end)
		return NULL;
	return error_hint(error_at((struct span){.start = cursor->at, .end = end},
				   "unexpected text in this place"),
			  place->kind == PLACE_ADDRESS
				  ? "the form is FILE:OFFSET[%%return][(SEMAPHORE)]"
				  : "only %%return can follow here");
}

/* The place ends in a number: an address, an offset in a file, or a line. */
static FALLIBLE parse_numbered(struct cursor cursor, struct span before, struct span number,
			       struct place *place)
{
	struct span earlier = before;
	const char *owner = unquoted(&cursor, take_last(&cursor, &earlier, ':'));
	bool is_hex =
		cursor.text[number.start] == '0' && (cursor.text[number.start + 1] | 32) == 'x';

	cursor.at = number.start;
	TRY(read_unsigned(&cursor, &place->number));
	if (!*owner || is_hex ||
	    (strchr(owner, '/') && is_empty(earlier) && !is_source_file(owner))) {
		place->kind = PLACE_ADDRESS;
		place->name_span = number;
		set_target(&cursor, before, place);
	} else {
		place->kind = PLACE_LINE;
		TRY(set_source_scope(&cursor, before, place));
	}
	return finish_numbered(&cursor, number.end, place);
}

/* In anything longer, as in operator+, a plus can be part of the name. */
static bool is_plain_name(const struct cursor *cursor, struct span span)
{
	for (size_t at = span.start; at < span.end; at++)
		if (!is_name_character(cursor->text[at]))
			return false;
	return !same(unquoted(cursor, span), "operator");
}

static FALLIBLE parse_function(struct cursor cursor, struct span span, struct place *place)
{
	size_t plus = find(&cursor, span, '+', true), percent = find(&cursor, span, '%', true);

	cursor.at = span.end;
	if (plus != SIZE_MAX && is_digit(cursor.text[plus + 1])) {
		cursor.at = plus + 1;
		TRY(read_unsigned(&cursor, &place->number));
		place->has_offset = true;
		TRY(set_function(&cursor, (struct span){.start = span.start, .end = plus}, place));
	} else if (plus != SIZE_MAX &&
		   is_plain_name(&cursor, (struct span){.start = span.start, .end = plus})) {
		return error_at((struct span){.start = plus, .end = span.end},
				"expected an offset after the plus");
	} else {
		if (percent != SIZE_MAX && is_name_start(cursor.text[percent + 1]))
			cursor.at = percent;
		TRY(set_function(&cursor, span_from(&cursor, span.start), place));
	}
	return finish_numbered(&cursor, span.end, place);
}

static FALLIBLE parse_code_place(const struct cursor *cursor, struct span span, struct place *place)
{
	size_t semicolon = find(cursor, span, ';', false);
	struct span last;

	if (semicolon != SIZE_MAX) {
		place->kind = PLACE_PATTERN;
		place->pattern =
			unquoted(cursor, (struct span){.start = semicolon + 1, .end = span.end});
		return set_source_scope(
			cursor, (struct span){.start = span.start, .end = semicolon}, place);
	}
	last = take_last(cursor, &span, ':');
	if (!is_empty(last) && is_digit(cursor->text[last.start]))
		return parse_numbered(*cursor, span, last, place);
	set_target(cursor, span, place);
	return parse_function(*cursor, last, place);
}

/* [[TARGET:]CATEGORY:]NAME. A USDT probe's provider can be left out after a path. */
static FALLIBLE parse_static_place(const struct cursor *cursor, struct span span,
				   struct place *place)
{
	struct span before, category;

	TRY(set_name(cursor, take_last(cursor, &span, ':'), place));
	before = span;
	category = take_last(cursor, &span, ':');
	if (memchr(cursor->text + category.start, '/', category.end - category.start))
		span = before;
	else if (!is_empty(category))
		place->category = unquoted(cursor, category);
	set_target(cursor, span, place);
	if (place->target && place->kind == PLACE_TRACEPOINT)
		return error_hint(error_at(place->span, "this is not a tracepoint"),
				  "the form is t:SYSTEM:NAME");
	return NULL;
}

static FALLIBLE parse_word(const struct cursor *cursor, enum place_kind kind, struct place *place)
{
	place->kind = kind;
	if (is_sampling_place(kind))
		return parse_sampling_place(cursor, place);
	return (kind == PLACE_FUNCTION ? parse_code_place : parse_static_place)(cursor, place->span,
										place);
}

/* The first braces with a comma directly in them; or an empty span. Those of {lambda(int, int)#1}
 * have none. */
static struct span find_list(const struct cursor *cursor, struct span word)
{
	for (size_t at = word.start, next; at < word.end && cursor->text[at] != ';'; at = next) {
		next = after_group(cursor->text, at, word.end);
		if (cursor->text[at] == '{' && next > at + 1 &&
		    find(cursor, (struct span){.start = at + 1, .end = next - 1}, ',', false) !=
			    SIZE_MAX)
			return (struct span){.start = at, .end = next};
	}
	return (struct span){0};
}

static FALLIBLE add_member(const struct cursor *cursor, enum place_kind kind, struct place *list)
{
	struct place member = {.span.end = strlen(cursor->text), .is_return = list->is_return};
	struct bprobe_error *error = parse_word(cursor, kind, &member);
	const struct place *first = list->members.items ?: &member;

	/* The member's text is made up, so its errors point at the whole list. */
	member.span = member.target_span = member.name_span = list->span;
	if (error) {
		error->span = list->span;
		return error;
	}
	if (member.kind != first->kind || member.is_return != first->is_return)
		return error_at(
			list->span,
			"the places of a list are of one kind, such as all functions or all lines");
	if (list->members.count == LIST_LENGTH_MAX)
		return error_at(list->span, "a list can stand for %d places", LIST_LENGTH_MAX);
	vec_push(cursor->arena, &list->members, member);
	return NULL;
}

static FALLIBLE expand_list(struct arena *arena, const char *word, enum place_kind kind,
			    unsigned depth, struct place *list)
{
	struct cursor cursor = {.arena = arena, .text = word};
	struct span braces = find_list(&cursor, (struct span){.end = strlen(word)});

	if (is_empty(braces))
		return add_member(&cursor, kind, list);
	if (depth == NESTING_MAX)
		return error_at(list->span, "a place can have %d lists", NESTING_MAX);
	for (size_t start = braces.start + 1, end; start < braces.end; start = end + 1) {
		end = MIN(find(&cursor, (struct span){.start = start, .end = braces.end - 1}, ',',
			       false),
			  braces.end - 1);
		start += strspn(word + start, " \t");
		TRY(expand_list(arena,
				arena_printf(arena, "%.*s%.*s%s", (int)braces.start, word,
					     (int)(end - start), word + start, word + braces.end),
				kind, depth + 1, list));
	}
	return NULL;
}

struct bprobe_error *parse_place(struct cursor *cursor, enum place_kind kind, struct place *place)
{
	if (at_word_end(cursor))
		return expected(cursor,
				kind == PLACE_PROFILE	? "a rate, as in profile:99"
				: kind == PLACE_COUNTER ? "an event, as in perf:page-faults"
				: kind == PLACE_WATCH
					? "a variable, as in watch:./app:limit"
					: "a place to probe, such as vfs_read or ./app:main");
	place->span = read_word(cursor);
	if (is_empty(find_list(cursor, place->span)))
		return parse_word(cursor, kind, place);
	TRY(expand_list(cursor->arena, span_text(cursor, place->span), kind, 0, place));
	/* Read as it stands, it has the name to show, and a path that may really have braces. */
	error_discard(parse_word(cursor, kind, place));
	place->name = place->name ?: span_text(cursor, place->span);
	place->kind = place->members.items[0].kind;
	place->is_return = place->members.items[0].is_return;
	place->is_glob = true;
	return NULL;
}
