#include "api/events.h"

#include <sys/param.h>

#include "api/handles.h"
#include "base/text.h"
#include "engine/read/counts.h"
#include "engine/watch/stopped.h"

struct handover {
	struct bprobe_event event;
	bprobe_event_handler *handler;
	void *context;
	bool is_peeking;
};

static bool hand_over(void *context, const void *bytes, size_t size)
{
	struct handover *handover = context;
	struct bprobe_event *event = &handover->event;

	/* The record's site was just appended to the set, and is known after the next wait. */
	if (event->session->pin_name && RECORD_SITE(((const struct record_header *)bytes)->site) >=
						event->session->model.sites.count)
		return false;
	/* A record that cannot be decoded stays in the stats as unread. */
	if (!decode_record(&event->session->decoder, bytes, size, &event->record))
		return true;
	if (event->record.action->aggregation) {
		if (handover->is_peeking || !event->session->user_aggregation)
			return true;
		aggregate_spill(event->session->user_aggregation, &event->session->decoder,
				&event->record);
		event->session->spills_taken[event->record.site->event->index]++;
		return true;
	}
	if (!handover->handler(handover->context, event))
		return false;
	event->session->delivered[event->record.site->event->index] +=
		!handover->is_peeking && stands_for_hit(&event->record);
	return true;
}

size_t peek_events(struct bprobe_session *session, bprobe_event_handler *handler, void *context)
{
	return engine_peek(session->engine, hand_over,
			   &(struct handover){.event = {.session = session},
					      .handler = handler,
					      .context = context,
					      .is_peeking = true});
}

static bool count_down(void *left, const struct bprobe_event *event)
{
	(void)event;
	return (*(size_t *)left)--;
}

void take_events(struct bprobe_session *session, size_t count)
{
	engine_drain(session->engine, hand_over,
		     &(struct handover){.event = {.session = session},
					.handler = count_down,
					.context = &count});
}

size_t bprobe_read_events(struct bprobe_session *session, bprobe_event_handler *handler,
			  void *context)
{
	size_t taken;

	if (!session->engine || (session->pin_name && !pinned_take_ring(session->engine)))
		return 0;
	taken = engine_drain(session->engine, hand_over,
			     &(struct handover){.event = {.session = session},
						.handler = handler,
						.context = context});
	if (session->pin_name)
		pinned_yield_ring(session->engine);
	return taken;
}

const char *bprobe_event_name(const struct bprobe_event *event)
{
	return event->record.site->event->name;
}

uint64_t bprobe_event_time(const struct bprobe_event *event)
{
	return event->record.time;
}

pid_t bprobe_event_pid(const struct bprobe_event *event)
{
	return (pid_t)header_of(&event->record)->pid;
}

pid_t bprobe_event_tid(const struct bprobe_event *event)
{
	return (pid_t)header_of(&event->record)->tid;
}

static struct decoded_value find_field(const struct bprobe_event *event, const char *name,
				       struct item *item)
{
	for (*item = (struct item){0}; next_field(&event->record, item);)
		if (same(item->field->name, name))
			return decode_value(&event->session->decoder, item);
	return (struct decoded_value){.kind = DECODED_UNKNOWN};
}

bool bprobe_event_number(const struct bprobe_event *event, const char *field, uint64_t *number)
{
	struct item item;
	struct decoded_value decoded = find_field(event, field, &item);

	*number = decoded.number;
	return IS_ONE_OF(decoded.kind, DECODED_UNSIGNED, DECODED_SIGNED, DECODED_HEX);
}

bool bprobe_event_real(const struct bprobe_event *event, const char *field, double *number)
{
	struct item item;
	bool is_there =
		find_field(event, field, &item).kind != DECODED_UNKNOWN && is_real(item.display);

	*number = is_there ? (double)decode_real(&item) : 0;
	return is_there;
}

const char *bprobe_event_text(const struct bprobe_event *event, const char *field)
{
	struct buffer *text = &event->session->field_text;
	struct item item;

	if (find_field(event, field, &item).kind == DECODED_UNKNOWN)
		return NULL;
	text->length = 0;
	put_plain_value(&event->session->decoder, text, &item);
	return buffer_text(text);
}

const char *bprobe_stop_reason(const struct bprobe_session *session, size_t event)
{
	if (!session->engine || event >= session->model.events.count)
		return NULL;
	switch (stop_reason_of(session->engine, session->model.events.items[event])) {
	case STOPPED_FOR_OVERHEAD:
		return "overhead";
	case STOPPED_FOR_EXCLUSIVE:
		return "exclusive";
	case NOT_STOPPED:
		break;
	}
	return NULL;
}

struct bprobe_error *read_stats(struct bprobe_session *session, struct event_stats *stats)
{
	size_t count = session->model.events.count;
	AUTO_FREE struct event_counts *counts = checked_realloc(NULL, count * sizeof(*counts));

	if (!session->engine)
		return error_input("the session is not attached");
	TRY(engine_read_counts(session->engine, counts));
	for (size_t index = 0; index < count; index++) {
		const struct event *event = session->model.events.items[index];
		const struct counters *kernel = &counts[index].counters;
		uint64_t without_row = user_aggregation_lost(session->user_aggregation, event);
		/* BPF counts a hit after it sends the record, so the reader can be ahead. */
		uint64_t passed = MAX(kernel->passed, session->delivered[index]);
		uint64_t taken = session->spills_taken ? session->spills_taken[index] : 0;
		uint64_t waiting = MAX(counts[index].spilled, taken) - taken;
		uint64_t delivered = is_printed(event) ? session->delivered[index]
						       : passed - MIN(passed, waiting);

		if (action_of(ir_of_event(event), VERB_AGGREGATE) && session->written_in_rows)
			delivered = MIN(delivered, session->written_in_rows[index] + without_row);
		/* One hit can miss the rows of several aggregations. */
		without_row = MIN(without_row, delivered);
		stats[index] = (struct event_stats){
			.event = event,
			.sites = counts[index].sites,
			.hits = passed + kernel->filtered + kernel->lost_ring + kernel->lost_table,
			.filtered = kernel->filtered,
			.delivered = delivered - without_row,
			.unread = passed - delivered,
			.unknown = kernel->unknown,
			.lost_ring = kernel->lost_ring,
			.lost_table = kernel->lost_table + without_row,
			.missed = kernel->missed,
			.knows_missed = counts[index].knows_missed,
			.stop_reason = bprobe_stop_reason(session, index),
		};
	}
	return NULL;
}

struct bprobe_error *bprobe_read_counts(struct bprobe_session *session,
					struct bprobe_counts *counts)
{
	size_t count = session->model.events.count, size = counts->size;
	AUTO_FREE struct event_stats *stats = checked_realloc(NULL, count * sizeof(*stats));

	TRY(read_stats(session, stats));
	for (size_t index = 0; index < count; index++) {
		const struct event_stats *event_stats = &stats[index];
		struct bprobe_counts own = {
			.size = size,
			.event = event_stats->event->name,
			.sites = event_stats->sites,
			.hits = event_stats->hits,
			.filtered = event_stats->filtered,
			.delivered = event_stats->delivered,
			.unread = event_stats->unread,
			.unknown = event_stats->unknown,
			.lost_ring = event_stats->lost_ring,
			.lost_table = event_stats->lost_table,
			.missed = event_stats->knows_missed ? (int64_t)event_stats->missed : -1};

		memcpy((char *)counts + index * size, &own, MIN(size, sizeof(own)));
	}
	return NULL;
}
