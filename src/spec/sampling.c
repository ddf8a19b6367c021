#include "spec/sampling.h"

#include "base/limits.h"
#include "base/text.h"

#define SECOND 1000000000

/* Takes what follows the last single colon off the span; all of it, if there is none. */
static struct span take_part(const struct cursor *cursor, struct span *span)
{
	const char *text = cursor->text;
	struct span part = *span;

	for (size_t at = span->start; at < part.end; at++)
		if (text[at] == ':' && text[at + 1] == ':')
			at++;
		else if (text[at] == ':')
			part.start = at + 1;
	span->end = part.start - (part.start > span->start);
	return part;
}

/* Digits, with an optional fraction. `unit` is what follows them. */
static bool read_amount(const char *text, double *amount, const char **unit)
{
	size_t length = strspn(text, "0123456789.");
	double scale = 1;

	*amount = 0;
	*unit = text + length;
	for (size_t at = 0; at < length; at++) {
		if (text[at] == '.')
			continue;
		scale *= memchr(text, '.', at) ? 10 : 1;
		*amount = *amount * 10 + (text[at] - '0');
	}
	*amount /= scale;
	return *amount > 0 && memchr(text, '.', length) == memrchr(text, '.', length);
}

/* RATE, PERIOD with its unit, or UNIT:NUMBER. */
static FALLIBLE parse_profile(const struct cursor *cursor, struct place *place)
{
	static const struct {
		const char *name;
		double nanoseconds; /* 0 for a rate */
	} units[] = {{.name = ""},
		     {.name = "hz"},
		     {.name = "s", .nanoseconds = SECOND},
		     {.name = "ms", .nanoseconds = 1000000},
		     {.name = "us", .nanoseconds = 1000},
		     {.name = "ns", .nanoseconds = 1}};
	struct span before = place->span, number = take_part(cursor, &before);
	const char *unit;
	double amount, period = 0;
	bool is_read = read_amount(span_text(cursor, number), &amount, &unit);

	if (before.end > before.start)
		unit = *unit ? "?" : span_text(cursor, before);
	for (size_t index = 0; is_read && index < COUNT_OF(units); index++)
		if (!strcasecmp(unit, units[index].name))
			period = units[index].nanoseconds ? amount * units[index].nanoseconds
							  : SECOND / amount;
	if (period <= 0)
		return error_hint(error_at(place->span, "expected a rate or a period above 0"),
				  "write profile:99 for 99 samples a second, or profile:10ms");
	if (period < (double)SECOND / SAMPLE_RATE_MAX || period > 3600.0 * SECOND)
		return error_at(place->span,
				"a timer can fire from once an hour to %d times a second",
				SAMPLE_RATE_MAX);
	place->name = "profile";
	place->name_span = place->span;
	place->period = (uint64_t)period;
	return NULL;
}

static FALLIBLE read_whole_number(struct cursor cursor, struct span span, uint64_t *number)
{
	cursor.at = span.start;
	TRY(read_unsigned(&cursor, number));
	return cursor.at == span.end ? NULL : error_at(span, "expected a whole number here");
}

/* NAME[:PERIOD] */
static FALLIBLE parse_counter(const struct cursor *cursor, struct place *place)
{
	struct span before = place->span, last = take_part(cursor, &before);

	place->name_span = before.end > before.start ? before : last;
	place->name = span_text(cursor, place->name_span);
	if (before.end == before.start)
		return NULL;
	TRY(read_whole_number(*cursor, last, &place->period));
	return place->period && place->period <= INT64_MAX
		       ? NULL
		       : error_at(last, "the period is a number of events, from 1 up");
}

/* Whether the text can end in a variable or an address, so that what follows it is an option. */
static bool can_be_watched(const struct cursor *cursor, struct span span)
{
	struct span last = take_part(cursor, &span);

	return last.end > last.start &&
	       !memchr(cursor->text + last.start, '/', last.end - last.start);
}

/* [TARGET:]VARIABLE or ADDRESS, then [:SIZE] and [:w] or [:rw]. */
static FALLIBLE parse_watch(const struct cursor *cursor, struct place *place)
{
	struct span before = place->span, last = take_part(cursor, &before);
	const char *word = span_text(cursor, last);

	if (same(word, "r") && can_be_watched(cursor, before))
		return error_hint(error_at(last, "a watchpoint cannot see reads alone"),
				  "did you mean 'rw'?");
	if ((same(word, "w") || same(word, "rw")) && can_be_watched(cursor, before)) {
		place->watches_reads = same(word, "rw");
		last = take_part(cursor, &before);
	}
	if (is_digit(cursor->text[last.start]) && can_be_watched(cursor, before)) {
		TRY(read_whole_number(*cursor, last, &place->size));
		if (!is_watchable_size(place->size))
			return error_at(last, "a watchpoint's size is 1, 2, 4 or 8 bytes");
		last = take_part(cursor, &before);
	}
	if (last.start == last.end || memchr(cursor->text + last.start, '/', last.end - last.start))
		return error_hint(
			error_at(place->span, "expected a variable or an address to watch"),
			"write watch:./app:limit, watch:jiffies or watch:0x7f00beef00:8");
	place->name_span = last;
	place->name = span_text(cursor, last);
	if (before.end - before.start >= 2 && cursor->text[before.start] == '"')
		before = (struct span){.start = before.start + 1, .end = before.end - 1};
	place->target_span = before;
	place->target = before.end > before.start ? span_text(cursor, before) : NULL;
	if (!is_digit(*place->name))
		return NULL;
	return place->target ? error_hint(error_at(last, "an address belongs to no file"),
					  "write watch:ADDRESS:SIZE, and give -p PID")
			     : read_whole_number(*cursor, last, &place->number);
}

struct bprobe_error *parse_sampling_place(const struct cursor *cursor, struct place *place)
{
	return (place->kind == PLACE_PROFILE   ? parse_profile
		: place->kind == PLACE_COUNTER ? parse_counter
					       : parse_watch)(cursor, place);
}
