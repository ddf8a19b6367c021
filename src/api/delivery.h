/* Which hits an output has really written. Those that did not arrive whole count as unread. */
#pragma once

#include "api/handles.h"

struct delivery {
	struct bprobe_session *session;
	struct buffer unwritten; /* the events whose text waits */
	/* By event, the hits in all rows so far. NULL for a pinned set, which keeps its rows. */
	uint64_t *printed_in_rows, *written_in_rows;
	bool has_unwritten_rows;
};

/* The delivery lasts as long as the session. */
struct delivery *new_delivery(struct bprobe_session *session);
/* The event's text ends at that offset in what will be written next. */
void delivery_await_event(struct delivery *delivery, uint32_t event, size_t end,
			  bool stands_for_hit);
/* One set for each aggregation. */
void delivery_await_rows(struct delivery *delivery, const struct row_set *sets, bool are_totals);
/* All that was awaited has been written. */
void delivery_confirm(struct delivery *delivery);
/* Only `written` bytes arrived. Rows count only if all of them did; a pinned set keeps the rest. */
void delivery_fail(struct delivery *delivery, size_t written);
