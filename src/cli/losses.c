#include "cli/losses.h"

#include <inttypes.h>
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

void warn_of_first_loss(struct bprobe_session *session)
{
	static bool has_warned;
	struct bprobe_counts *counts = has_warned ? NULL : read_counts(session);

	for (const struct bprobe_counts *each = counts; !has_warned && each->event; each++) {
		has_warned = each->lost_ring || each->lost_table;
		if (has_warned)
			say("%s: hits are being lost; the totals follow at the end", each->event);
	}
	free(counts);
}

void report_losses(struct bprobe_session *session, bool has_output_failed)
{
	struct bprobe_counts *counts = read_counts(session);

	for (const struct bprobe_counts *each = counts; each->event; each++) {
		if (has_output_failed && each->unread)
			say("%s: lost %" PRIu64 " of %" PRIu64 " hits to the output's failure",
			    each->event, each->unread, each->hits);
		if (each->lost_ring)
			say("%s: lost %" PRIu64 " of %" PRIu64
			    " hits to a full ring buffer; raise --buffer, filter, or aggregate",
			    each->event, each->lost_ring, each->hits);
		if (each->lost_table)
			say("%s: lost %" PRIu64 " of %" PRIu64
			    " hits to a full table (raise --max-keys), or to returns whose entry "
			    "was not seen",
			    each->event, each->lost_table, each->hits);
		if (each->missed > 0)
			say("%s: lost %" PRId64 " firings that the kernel missed: too many calls "
			    "pending at once, or a hit within a probe",
			    each->event, each->missed);
		if (each->unknown)
			say("%s: %" PRIu64 " of %" PRIu64
			    " hits had a value that could not be read",
			    each->event, each->unknown, each->hits);
	}
	free(counts);
}
