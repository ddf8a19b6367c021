/* What follows the fields: the clauses, and the actions after =>. */
#include "spec/cursor.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "base/text.h"
#include "bpf/abi/plan.h"

static const char *const functions[] = {
	[AGGREGATE_COUNT_HITS] = "count", [AGGREGATE_SUM] = "sum", [AGGREGATE_MIN] = "min",
	[AGGREGATE_MAX] = "max",	  [AGGREGATE_AVG] = "avg", [AGGREGATE_HIST] = "hist",
	[AGGREGATE_LHIST] = "lhist",
};

static bool accept_comma(struct cursor *cursor)
{
	skip_spaces(cursor);
	if (!accept_text(cursor, ","))
		return false;
	skip_spaces(cursor);
	return true;
}

static FALLIBLE parse_mark(struct cursor *cursor, struct mark_syntax **result)
{
	struct mark_syntax *mark = NEW(cursor->arena, struct mark_syntax, .span.start = cursor->at);

	mark->name = accept_name(cursor);
	if (!mark->name)
		return expected(cursor, "a mark's name and key, as in io($tid)");
	TRY(open_bracket(cursor, '('));
	do
		TRY(parse_argument(cursor, vec_push(cursor->arena, &mark->keys, NULL)));
	while (accept_comma(cursor));
	TRY(close_bracket(cursor, ')'));
	mark->span.end = cursor->at;
	if (mark->keys.count > MARK_KEY_COUNT_MAX)
		return error_at(mark->span, "a mark's key can have %d parts", MARK_KEY_COUNT_MAX);
	*result = mark;
	return NULL;
}

/* A variable can be named `with`, so the word is a keyword only before NAME(. */
static bool at_with(const struct cursor *cursor)
{
	struct cursor ahead = *cursor;

	return accept_keyword(&ahead, "with") && name_length(rest(&ahead)) &&
	       rest(&ahead)[name_length(rest(&ahead))] == '(' &&
	       !at_keyword(&ahead, "this_cpu_read") && !at_keyword(&ahead, "this_cpu_ptr") &&
	       !at_keyword(&ahead, "since") && !at_keyword(&ahead, "if");
}

bool at_clause(const struct cursor *cursor)
{
	return at_keyword(cursor, "since") || at_keyword(cursor, "if") || at_with(cursor);
}

struct bprobe_error *parse_clauses(struct cursor *cursor, clause_syntax_vec *clauses)
{
	size_t marks = 0;

	for (skip_spaces(cursor); at_clause(cursor); skip_spaces(cursor)) {
		struct clause_syntax *clause =
			vec_push(cursor->arena, clauses, {.kind = CLAUSE_IF});

		if (accept_keyword(cursor, "if")) {
			TRY(parse_expression(cursor, &clause->predicate));
			continue;
		}
		clause->kind = at_with(cursor) ? CLAUSE_WITH : CLAUSE_SINCE;
		accept_keyword(cursor, clause->kind == CLAUSE_WITH ? "with" : "since");
		TRY(parse_mark(cursor, &clause->mark));
		if (++marks > MARK_SLOT_COUNT)
			return error_at(clause->mark->span, "a spec can read %d marks",
					MARK_SLOT_COUNT);
	}
	return NULL;
}

static double decimal_value(const char *digits)
{
	double value = 0, scale = 0;

	/* Not strtod, which follows the locale of a program that links the library. */
	for (; *digits; digits++) {
		if (*digits == '.' && !scale) {
			scale = 1;
		} else if (is_digit(*digits)) {
			value = value * 10 + (*digits - '0');
			scale *= 10;
		} else {
			return -1;
		}
	}
	return scale ? value / scale : value;
}

static FALLIBLE identify(const char *function, struct span span, struct aggregate_syntax *aggregate)
{
	struct suggestion suggestion = {.typed = function};

	if (function[0] == 'p' && is_digit(function[1])) {
		aggregate->kind = AGGREGATE_PERCENTILE;
		aggregate->percentile = decimal_value(function + 1);
		if (aggregate->percentile < 0 || aggregate->percentile > 100)
			return error_hint(error_at(span, "a percentile lies between 0 and 100"),
					  "write it as in p99.9");
		return NULL;
	}
	for (size_t kind = 0; kind < COUNT_OF(functions); kind++) {
		aggregate->kind = kind;
		if (same(function, functions[kind]))
			return NULL;
		suggest_consider(&suggestion, functions[kind]);
	}
	return error_suggest(error_hint(error_at(span, "there is no aggregate '%s'", function),
					"there are count, sum, min, max, avg, hist, lhist and p99"),
			     &suggestion);
}

static FALLIBLE parse_bound(struct cursor *cursor, struct node **bound)
{
	if (!accept_comma(cursor))
		return expected(cursor, "',': the form is lhist(VALUE, MIN, MAX, STEP)");
	return parse_expression(cursor, bound);
}

static FALLIBLE parse_aggregate(struct cursor *cursor, struct aggregate_syntax *aggregate)
{
	const char *function;
	size_t start;

	aggregate->span.start = cursor->at;
	aggregate->name = accept_given_name(cursor);
	start = cursor->at;
	if (*rest(cursor) == '@')
		return error_hint(
			expected(cursor, "an aggregate, such as count()"),
			"there are no maps to name: @[comm] = count() is `count() by $comm`");
	if (!accept_name(cursor))
		return expected(cursor, "an aggregate, such as count()");
	cursor->at += strspn(rest(cursor), ".0123456789");
	function = span_text(cursor, span_from(cursor, start));
	TRY(identify(function, span_from(cursor, start), aggregate));
	aggregate->name = aggregate->name ?: function;
	TRY(open_bracket(cursor, '('));
	if (aggregate->kind != AGGREGATE_COUNT_HITS)
		TRY(parse_argument(cursor, &aggregate->value));
	if (aggregate->kind == AGGREGATE_LHIST) {
		TRY(parse_bound(cursor, &aggregate->low));
		TRY(parse_bound(cursor, &aggregate->high));
		TRY(parse_bound(cursor, &aggregate->step));
	}
	TRY(close_bracket(cursor, ')'));
	aggregate->span.end = cursor->at;
	return NULL;
}

struct bprobe_error *parse_aggregation(struct cursor *cursor,
				       struct aggregation_syntax *aggregation)
{
	do
		TRY(parse_aggregate(cursor,
				    vec_push(cursor->arena, &aggregation->aggregates, {0})));
	while (accept_comma(cursor));
	if (!accept_keyword(cursor, "by"))
		return NULL;
	do
		TRY(parse_field(cursor, vec_push(cursor->arena, &aggregation->keys, {0})));
	while (accept_comma(cursor));
	return NULL;
}

const char *verb_name(enum verb verb)
{
	switch (verb) {
	case VERB_PRINT:
		return "print";
	case VERB_MARK:
		return "mark";
	case VERB_PUSH:
		return "push";
	case VERB_UNMARK:
		return "unmark";
	case VERB_EXIT:
		return "exit";
	case VERB_AGGREGATE:
		break;
	}
	return "aggregate";
}

static FALLIBLE parse_action(struct cursor *cursor, struct action_syntax *action)
{
	static const enum verb keywords[] = {VERB_MARK, VERB_PUSH, VERB_UNMARK, VERB_PRINT,
					     VERB_EXIT};

	for (size_t index = 0; index < COUNT_OF(keywords); index++) {
		action->verb = keywords[index];
		if (!accept_keyword(cursor, verb_name(action->verb)))
			continue;
		if (!IS_ONE_OF(action->verb, VERB_PRINT, VERB_EXIT))
			return parse_mark(cursor, &action->mark);
		return *rest(cursor) != '('
			       ? NULL
			       : error_hint(
					 expected(cursor, "the end of this action"),
					 "write `%s` without parentheses; the fields go before =>",
					 verb_name(action->verb));
	}
	action->verb = VERB_AGGREGATE;
	return parse_aggregation(cursor, &action->aggregation);
}

static FALLIBLE check_action_counts(const struct spec *spec)
{
	const struct action_syntax *last = vec_end(&spec->actions) - 1;
	size_t alike = 0, aggregates = 0, marks = 0;

	vec_each(action, &spec->actions) {
		alike += action->verb == last->verb;
		aggregates += action->aggregation.aggregates.count;
		marks += action->mark != NULL;
	}
	if (spec->actions.count > RECORD_ACTION_COUNT)
		return error_at(last->span, "a spec can have %d actions", RECORD_ACTION_COUNT);
	if (marks > MARK_SLOT_COUNT)
		return error_at(last->span, "a spec can change %d marks", MARK_SLOT_COUNT);
	if (last->verb == VERB_AGGREGATE && alike > AGGREGATION_SLOT_COUNT)
		return error_at(last->span, "a spec can have %d actions with aggregates",
				AGGREGATION_SLOT_COUNT);
	if (last->verb == VERB_AGGREGATE && alike > 1 && aggregates > AGGREGATE_COUNT)
		return error_at(last->span, "a spec can have %d aggregates", AGGREGATE_COUNT);
	if (IS_ONE_OF(last->verb, VERB_PRINT, VERB_EXIT) && alike > 1)
		return error_at(last->span, "the spec has this action already");
	return NULL;
}

struct bprobe_error *parse_actions(struct cursor *cursor, struct spec *spec)
{
	do {
		struct action_syntax *action = vec_push(cursor->arena, &spec->actions, {0});

		skip_spaces(cursor);
		action->span.start = cursor->at;
		TRY(parse_action(cursor, action));
		action->span.end = cursor->at;
		TRY(check_action_counts(spec));
		skip_spaces(cursor);
	} while (accept_text(cursor, ";"));
	return NULL;
}
