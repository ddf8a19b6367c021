#include "api/delivery.h"

#include "api/events.h"

struct unwritten {
	uint32_t event, end;
	bool stands_for_hit;
};

static void release(void *delivery)
{
	buffer_release(&((struct delivery *)delivery)->unwritten);
}

struct delivery *new_delivery(struct bprobe_session *session)
{
	struct arena *arena = &session->arena;
	struct delivery *delivery = NEW(arena, struct delivery, .session = session);

	if (!session->pin_name) {
		delivery->printed_in_rows = NEW_ARRAY(arena, uint64_t, session->model.events.count);
		delivery->written_in_rows = NEW_ARRAY(arena, uint64_t, session->model.events.count);
	}
	arena_defer(arena, release, delivery);
	return delivery;
}

void delivery_await_event(struct delivery *delivery, uint32_t event, size_t end,
			  bool stands_for_hit)
{
	put_bytes(&delivery->unwritten,
		  &(struct unwritten){.event = event, .end = end, .stands_for_hit = stands_for_hit},
		  sizeof(struct unwritten));
}

void delivery_await_rows(struct delivery *delivery, const struct row_set *sets, bool are_totals)
{
	const struct model *model = &delivery->session->model;

	if (!delivery->printed_in_rows)
		return;
	if (are_totals)
		memset(delivery->printed_in_rows, 0, model->events.count * sizeof(uint64_t));
	for (const struct row_set *set = sets; set < sets + model->aggregations.count; set++)
		vec_each(row, &set->rows)
			if ((*row)->key.action == action_of(&(*row)->key.site->ir, VERB_AGGREGATE))
				delivery->printed_in_rows[(*row)->event->index] +=
					hits_in_row(set->aggregation, *row);
	delivery->has_unwritten_rows = true;
}

static void settle_events(struct delivery *delivery, size_t written)
{
	struct bprobe_session *session = delivery->session;
	const struct unwritten *events = (const struct unwritten *)delivery->unwritten.bytes;
	size_t count = delivery->unwritten.length / sizeof(*events);

	for (; count && events[count - 1].end > written; count--)
		session->delivered[events[count - 1].event] -=
			!session->pin_name && events[count - 1].stands_for_hit;
	if (count && session->pin_name)
		take_events(session, count);
	delivery->unwritten.length = 0;
}

static void settle_rows(struct delivery *delivery, uint64_t *to, const uint64_t *from)
{
	if (delivery->has_unwritten_rows)
		memcpy(to, from, delivery->session->model.events.count * sizeof(*to));
	delivery->has_unwritten_rows = false;
}

void delivery_confirm(struct delivery *delivery)
{
	settle_events(delivery, SIZE_MAX);
	settle_rows(delivery, delivery->written_in_rows, delivery->printed_in_rows);
}

void delivery_fail(struct delivery *delivery, size_t written)
{
	settle_events(delivery, written);
	settle_rows(delivery, delivery->printed_in_rows, delivery->written_in_rows);
	delivery->session->written_in_rows = delivery->written_in_rows;
}
