#include "tests/unit/bpf/test_run.h"

#include <inttypes.h>

#include "tests/fixtures/orders.h"

#define AT_ORDER(rest) ("p:./orders:place_order " rest)

TEST(pointers_are_followed_and_a_bad_one_is_a_fault)
{
	struct customer customer = {.id = 7, .name = "north"};
	struct order order = {
		.cents = -250, .discount = -3, .customer = &customer, .sizes = {1, 2}};

	LOADED(AT_ORDER("order->cents order->discount order->sizes order->customer->name:string"));
	HIT(0, ADDRESS(&order));
	order.customer = NULL;
	HIT(0, ADDRESS(&order));
	assert_string_equal(events(), "-250 -3 {1,2,0} \"north\";-250 -3 {1,2,0} (fault);");
	assert_int_equal(counts().unknown, 1);
}

TEST(arithmetic_is_that_of_c_and_a_division_by_zero_has_no_value)
{
	LOADED(AT_ORDER("a=(quantity / 2) b=(quantity % 2) c=(quantity >> 1) d=(100 / quantity)"));
	HIT(0, 0, (uint32_t)-7);
	HIT(0, 0, 0);
	assert_string_equal(events(), "-3 -1 -4 -14;0 0 0 (unavailable);");
}

TEST(an_unknown_condition_filters_unless_the_other_side_decides)
{
	LOADED(AT_ORDER("quantity if order->cents > 0 || quantity == 2"));
	HIT(0, 0, 1);
	HIT(0, 0, 2);
	assert_string_equal(events(), "2;");
	assert_int_equal(counts().filtered, 1);
}

#define PASSING(test, expected)                                                                    \
	do {                                                                                       \
		LOADED(AT_ORDER("quantity if " test));                                             \
		hit_around_zero();                                                                 \
		assert_string_equal(events(), expected);                                           \
	} while (0)

static void hit_around_zero(void)
{
	for (int quantity = -2; quantity <= 2; quantity++)
		HIT(0, quantity ? ADDRESS(&(struct order){.cents = quantity}) : 0,
		    (uint32_t)quantity);
}

TEST(a_comparison_with_a_constant_ends_exactly_there)
{
	PASSING("quantity < -1", "-2;");
	PASSING("quantity >= 1 && quantity != 2", "1;");
	PASSING("quantity > -1 && quantity <= 1 && quantity", "1;");
	PASSING("(quantity:u32) > 1", "-2;-1;2;");
	PASSING("(order->cents:u64) < 2", "1;");
	PASSING("!(order->cents == -1)", "-2;1;2;");
	assert_int_equal(counts().unknown, 1);
}

TEST(two_registers_are_added_and_subtracted_in_a_value_an_address_and_a_test)
{
	int64_t words[] = {5, -6};

	LOADED(AT_ORDER("a=((long)order - (long)note) b=*(long *)((long)order + (long)note) "
			"if (long)note - (long)order != 1"));
	HIT(0, 8, 0, ADDRESS(words));
	HIT(0, 8, 0, 9);
	HIT(0, 9, 0, 8);
	assert_string_equal(events(),
			    arena_printf(&last_session->arena, "%" PRId64 " -6;1 (fault);",
					 (int64_t)(8 - ADDRESS(words))));
	assert_int_equal(counts().unknown, 1);
}

TEST(each_string_of_a_record_can_be_whole_cut_empty_or_unreadable)
{
	LOADED("--max-string=5", AT_ORDER("a=note:string b=+0(+0($arg1)):string"));
	HIT(0, ADDRESS(&(const char *){"sixsix"}), 0, ADDRESS("five5"));
	HIT(0, ADDRESS(&(const char *){"five5"}), 0, ADDRESS(""));
	HIT(0, ADDRESS(&(const char *){NULL}), 0, ADDRESS("sixsix"));
	HIT(0, ADDRESS(&(const char *){(char *)8}), 0, ADDRESS("x"));
	HIT(0, 0, 0, 0);
	assert_string_equal(events(), "\"five5\" \"sixsi\"...;\"\" \"five5\";\"sixsi\"... (fault);"
				      "\"x\" (fault);(fault) (fault);");
	assert_int_equal(counts().unknown, 3);
}

TEST(a_signed_sum_is_exact_past_both_ends_of_64_bits)
{
	LOADED(AT_ORDER("=> sum($arg1:s64) by quantity"));
	for (int turn = 0; turn < 5; turn++) {
		HIT(0, INT64_MAX, 1);
		HIT(0, (uint64_t)INT64_MIN, 2);
		HIT(0, turn % 2 ? 3 : (uint64_t)-4, 3);
	}
	bprobe_detach(last_session);
	assert_string_equal(rows(), "1: 46116860184273879035;3: -6;2: -46116860184273879040;");
}

TEST(signed_and_unsigned_aggregates_of_one_value_stay_apart)
{
	LOADED(AT_ORDER(
		"=> a=sum($arg1:s64), b=sum($arg1:u64), c=max($arg1:u64), d=max($arg1:s64)"));
	HIT(0, UINT64_MAX);
	HIT(0, 2);
	bprobe_detach(last_session);
	assert_string_equal(rows(), ": 1 18446744073709551617 18446744073709551615 2;");
}

TEST(an_average_and_a_percentile_stay_within_64_bits)
{
	struct row_set *set;

	LOADED(AT_ORDER("=> avg($arg1:s64), p50($arg3:s64)"));
	for (int turn = 0; turn < 3; turn++)
		HIT(0, INT64_MAX, 0, (uint64_t)INT64_MIN);
	bprobe_detach(last_session);
	set = new_row_sets(&last_session->arena, &last_session->model);
	assert_succeeds(take_rows(last_session, set, false));
	for (size_t index = 0; index < 2; index++)
		assert_true(aggregate_result(set->aggregation, set->rows.items[0],
					     &set->aggregation->aggregates.items[index])
				    .value == (index ? INT64_MIN : INT64_MAX));
}

/* A pinned set's reader could otherwise see one word changed, and the other not yet. */
TEST(a_sum_that_crosses_zero_changes_one_word)
{
	struct map_dump dump;

	LOADED(AT_ORDER("=> sum(quantity)"));
	HIT(0, 0, (uint32_t)-1);
	assert_succeeds(dump_map(&last_session->arena,
				 last_session->engine->maps.aggregations[0].rows[0], false, &dump));
	assert_int_equal(((const struct row *)dump.values)->accumulators[0].low, UINT64_MAX);
	assert_int_equal(((const struct row *)dump.values)->accumulators[0].high, 0);
}

TEST(text_is_matched_whole_and_then_cut)
{
	LOADED("--max-string=4", AT_ORDER("note:string if note ~ \"*wrap\""));
	HIT(0, 0, 0, ADDRESS("gift wrap"));
	HIT(0, 0, 0, ADDRESS("gift"));
	HIT(0, 0, 0, ADDRESS("wrap"));
	assert_string_equal(events(), "\"gift\"...;\"wrap\";");
}

TEST(builtins_describe_the_running_task)
{
	LOADED(AT_ORDER("$pid $ppid $uid"));
	HIT(0, 0);
	assert_string_equal(events(), arena_printf(&last_session->arena, "%d %d %u;", getpid(),
						   getppid(), getuid()));
}

TEST(aggregates_keep_long_keys_apart_and_skip_unknown_values)
{
	const char *same_start = "a key that is longer than the first of its chunks, and then some";
	char other[80];

	LOADED(AT_ORDER("=> count(), sum(order->cents), min(quantity) by note:string"));
	snprintf(other, sizeof(other), "%s!", same_start);
	HIT(0, ADDRESS(&(struct order){.cents = -5}), 3, ADDRESS(same_start));
	HIT(0, 0, (uint32_t)-1, ADDRESS(same_start));
	HIT(0, ADDRESS(&(struct order){.cents = 9}), 4, ADDRESS(other));
	bprobe_detach(last_session);
	assert_string_equal(rows(),
			    arena_printf(&last_session->arena, "\"%s\": 2 -5 -1;\"%s\": 1 9 4;",
					 same_start, other));
}

TEST(a_percentile_of_small_values_is_exact_on_both_sides_of_zero)
{
	LOADED(AT_ORDER("=> p10(quantity), p50(quantity), p99(quantity)"));
	for (int quantity = -9; quantity <= 10; quantity++)
		HIT(0, 0, (uint32_t)quantity);
	bprobe_detach(last_session);
	assert_string_equal(rows(), ": -8 0 10;");
}

TEST(each_interval_starts_afresh)
{
	LOADED("--intervals", AT_ORDER("=> sum(quantity)"));
	for (int interval = 1; interval <= 3; interval++) {
		HIT(0, 0, interval);
		HIT(0, 0, 10);
		assert_string_equal(rows(), arena_printf(&last_session->arena, ": 1%d;", interval));
	}
}

TEST(a_mark_is_replaced_by_a_later_one_and_taken_once)
{
	LOADED(AT_ORDER("note:string => mark m(quantity)"),
	       "p:./orders:place_hold m.note since m(number)");
	HIT(0, 0, 5, ADDRESS("first"));
	HIT(0, 0, 5, ADDRESS("second"));
	HIT(1, 6);
	HIT(1, 5);
	HIT(1, 5);
	assert_string_equal(events(), "\"second\";");
}

TEST(a_full_map_is_counted)
{
	LOADED("--max-keys=2", AT_ORDER("=> count() by quantity"));
	for (uint64_t quantity = 0; quantity < 5; quantity++)
		HIT(0, 0, quantity);
	assert_int_equal(counts().delivered, 2);
	assert_int_equal(counts().lost_table, 3);
}

TEST(a_full_ring_is_counted)
{
	size_t read;

	LOADED("--buffer=4K", AT_ORDER(""));
	for (int count = 0; count < 1000; count++)
		HIT(0, 0);
	read = strlen(events());
	assert_in_range(read, 1, 999);
	assert_int_equal(counts().lost_ring, 1000 - read);
}

TEST(nothing_counts_after_the_disarm)
{
	LOADED(AT_ORDER("quantity"));
	HIT(0, 0, 1);
	bprobe_disarm(last_session);
	HIT(0, 0, 2);
	assert_string_equal(events(), "1;");
	assert_int_equal(counts().hits, 1);
}

RUN_TESTS(
	UNDER_BOTH_DRIVERS(pointers_are_followed_and_a_bad_one_is_a_fault),
	UNDER_BOTH_DRIVERS(arithmetic_is_that_of_c_and_a_division_by_zero_has_no_value),
	UNDER_BOTH_DRIVERS(an_unknown_condition_filters_unless_the_other_side_decides),
	UNDER_BOTH_DRIVERS(a_comparison_with_a_constant_ends_exactly_there),
	UNDER_BOTH_DRIVERS(two_registers_are_added_and_subtracted_in_a_value_an_address_and_a_test),
	UNDER_BOTH_DRIVERS(each_string_of_a_record_can_be_whole_cut_empty_or_unreadable),
	UNDER_BOTH_DRIVERS(a_signed_sum_is_exact_past_both_ends_of_64_bits),
	UNDER_BOTH_DRIVERS(signed_and_unsigned_aggregates_of_one_value_stay_apart),
	UNDER_BOTH_DRIVERS(an_average_and_a_percentile_stay_within_64_bits),
	UNDER_BOTH_DRIVERS(a_sum_that_crosses_zero_changes_one_word),
	UNDER_BOTH_DRIVERS(text_is_matched_whole_and_then_cut),
	UNDER_BOTH_DRIVERS(builtins_describe_the_running_task),
	UNDER_BOTH_DRIVERS(aggregates_keep_long_keys_apart_and_skip_unknown_values),
	UNDER_BOTH_DRIVERS(a_percentile_of_small_values_is_exact_on_both_sides_of_zero),
	UNDER_BOTH_DRIVERS(each_interval_starts_afresh),
	UNDER_BOTH_DRIVERS(a_mark_is_replaced_by_a_later_one_and_taken_once),
	UNDER_BOTH_DRIVERS(a_full_map_is_counted), UNDER_BOTH_DRIVERS(a_full_ring_is_counted),
	UNDER_BOTH_DRIVERS(nothing_counts_after_the_disarm))
