/* What follows =>: aggregates with their keys, or a mark. */
#include "spec/cursor.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "base/text.h"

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

struct bprobe_error *parse_mark(struct cursor *cursor, struct mark_syntax **result)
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
