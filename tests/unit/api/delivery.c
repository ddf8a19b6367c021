#include "tests/unit/unit.h"

#include "api/delivery.h"

static void await_row(struct delivery *delivery, uint64_t hits)
{
	const struct model *model = &delivery->session->model;
	struct action_ir action = {.verb = VERB_AGGREGATE};
	struct site site = {.ir.actions = {.items = &action, .count = 1}};
	AUTO_ARENA struct arena arena = {0};
	struct row_set set = {.arena = &arena, .aggregation = model->aggregations.items[0]};

	add_row(&set, model->events.items[0], &(struct record){.site = &site, .action = &action})
		->merged[0]
		.count = hits;
	delivery_await_rows(delivery, &set, false);
}

/* The command stops at the first failure, but a program that uses the library can go on. */
TEST(rows_that_were_lost_stay_lost_after_a_later_write)
{
	struct bprobe_session session = {0};
	struct aggregation aggregation = {0};
	struct event event = {0};
	struct delivery *delivery;

	vec_push(&session.arena, &aggregation.accumulators, {0});
	vec_push(&session.arena, &session.model.aggregations, &aggregation);
	vec_push(&session.arena, &session.model.events, &event);
	delivery = new_delivery(&session);
	await_row(delivery, 1);
	delivery_confirm(delivery);
	await_row(delivery, 20);
	delivery_fail(delivery, 0);
	await_row(delivery, 300);
	delivery_confirm(delivery);
	assert_int_equal(session.written_in_rows[0], 301);
	arena_release(&session.arena);
}

RUN_TESTS(cmocka_unit_test(rows_that_were_lost_stay_lost_after_a_later_write))
