#include "cli/losses.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

static struct bprobe_counts *read_counts(struct bprobe_session *session)
{
	struct bprobe_counts *counts = calloc(bprobe_event_count(session) + 1, sizeof(*counts));

	if (!counts)
		abort();
	counts->size = sizeof(*counts);
	report(bprobe_read_counts(session, counts));
	return counts;
}

__attribute__((format(printf, 2, 3))) static void say_of(const struct bprobe_counts *counts,
							 const char *format, ...)
{
	char *name = bprobe_escape(counts->event), text[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	say("%s: %s", name, text);
	free(name);
}

void warn_of_first_loss(struct bprobe_session *session)
{
	static bool has_warned;
	struct bprobe_counts *counts = has_warned ? NULL : read_counts(session);

	for (const struct bprobe_counts *each = counts; !has_warned && each->event; each++) {
		has_warned = each->lost_ring || each->lost_table;
		if (has_warned)
			say_of(each, "hits are being lost; the totals follow at the end");
	}
	free(counts);
}

void report_losses(struct bprobe_session *session, bool loses_unread)
{
	struct bprobe_counts *counts = read_counts(session);

	for (const struct bprobe_counts *each = counts; each->event; each++) {
		if (loses_unread && each->unread)
			say_of(each, "lost %" PRIu64 " of %" PRIu64 " hits to the output's failure",
			       each->unread, each->hits);
		if (each->lost_ring)
			say_of(each,
			       "lost %" PRIu64 " of %" PRIu64
			       " hits to a full ring buffer; raise --buffer, filter, or aggregate",
			       each->lost_ring, each->hits);
		if (each->lost_table)
			say_of(each,
			       "lost %" PRIu64 " of %" PRIu64
			       " hits to a full table (raise --max-keys), or to returns in a "
			       "forked "
			       "child, whose entry was its parent's",
			       each->lost_table, each->hits);
		if (each->missed > 0)
			say_of(each,
			       "lost %" PRId64 " firings that the kernel missed: too many calls "
			       "pending at once, or a hit while a probe was interrupted or "
			       "preempted",
			       each->missed);
		if (each->unknown)
			say_of(each,
			       "%" PRIu64 " of %" PRIu64 " hits had a value that could not be read",
			       each->unknown, each->hits);
	}
	free(counts);
}
