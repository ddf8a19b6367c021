#include "tests/unit/sessions.h"

static const char *labels(const struct bprobe_session *session)
{
	AUTO_BUFFER struct buffer out = {0};

	vec_each(site, &session->model.sites)
		put_format(&out, "%s=%s;", (*site)->event->name, (*site)->label);
	return kept_text(&out);
}

TEST(a_function_is_one_site_at_its_entry)
{
	const struct bprobe_session *session = RESOLVED("p:./orders:place_order");

	assert_string_equal(labels(session), "place_order=place_order+0x0;");
	assert_true(is_user_site(site_at(session, 0)));
	assert_true(site_at(session, 0)->target.at_entry);
	assert_false(site_at(session, 0)->is_return);
}

TEST(a_glob_gives_an_event_for_each_match_and_lets_any_of_them_fail)
{
	const struct bprobe_session *session = RESOLVED("p:./orders:place_*");

	assert_string_equal(labels(session),
			    "place_order=place_order+0x0;place_hold=place_hold+0x0;");
	assert_true(site_at(session, 0)->match.is_optional);
}

TEST(a_file_offset_finds_the_same_instruction_as_its_symbol)
{
	struct site_target by_name = site_at(RESOLVED("p:./orders:place_order"), 0)->target;
	char spec[64];

	snprintf(spec, sizeof(spec), "p:mine ./orders:0x%llx",
		 (unsigned long long)by_name.file_offset);
	assert_int_equal(site_at(RESOLVED(spec), 0)->target.address, by_name.address);
	assert_string_equal(labels(last_session), "mine=place_order+0x0;");
}

TEST(a_usdt_point_is_a_site_within_its_function)
{
	const struct site *site = site_at(RESOLVED("usdt:./orders:shop:hold"), 0);

	assert_string_equal(site->target.usdt->provider, "shop");
	assert_string_equal(site->target.symbol, "place_hold");
}

TEST(a_uretprobe_needs_a_known_process_and_a_function_that_calls_nothing_unknown)
{
	const struct bprobe_session *session =
		RESOLVED("--command=./orders", "r:./orders:place_order", "r:./orders:main");

	assert_int_equal(site_at(session, 0)->placement.return_method, RETURN_BY_KERNEL);
	assert_int_equal(site_at(session, 1)->placement.return_method, RETURN_BY_WAYPOINTS);
	assert_int_equal(site_at(RESOLVED("r:./orders:place_order"), 0)->placement.return_method,
			 RETURN_BY_WAYPOINTS);
}

TEST(percentiles_of_one_value_share_an_accumulator)
{
	const struct aggregation *aggregation =
		RESOLVED("p:./orders:place_order => count(), p50(quantity), p99(quantity)")
			->model.aggregations.items[0];

	assert_int_equal(aggregation->aggregates.count, 3);
	assert_int_equal(aggregation->accumulators.count, 2);
	assert_true(aggregation->aggregates.items[1].accumulator ==
		    aggregation->aggregates.items[2].accumulator);
}

TEST(since_takes_the_mark_that_another_spec_places)
{
	const struct bprobe_session *session =
		RESOLVED("p:./orders:place_order quantity => mark order($tid)",
			 "p:./orders:place_hold order.quantity since order($tid)");

	assert_non_null(site_at(session, 0)->ir.actions.items[0].mark);
	assert_ptr_equal(first_since(&site_at(session, 1)->ir)->mark,
			 site_at(session, 0)->ir.actions.items[0].mark);
}

RUN_TESTS(cmocka_unit_test(a_function_is_one_site_at_its_entry),
	  cmocka_unit_test(a_glob_gives_an_event_for_each_match_and_lets_any_of_them_fail),
	  cmocka_unit_test(a_file_offset_finds_the_same_instruction_as_its_symbol),
	  cmocka_unit_test(a_usdt_point_is_a_site_within_its_function),
	  cmocka_unit_test(
		  a_uretprobe_needs_a_known_process_and_a_function_that_calls_nothing_unknown),
	  cmocka_unit_test(percentiles_of_one_value_share_an_accumulator),
	  cmocka_unit_test(since_takes_the_mark_that_another_spec_places))
