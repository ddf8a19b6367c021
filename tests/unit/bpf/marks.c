/* Clauses and actions, run by the real BPF programs. */
#include "tests/unit/bpf/test_run.h"

#define AT_ORDER(rest) ("p:./orders:place_order " rest)
#define AT_HOLD(rest) ("p:./orders:place_hold " rest)

TEST(with_leaves_its_mark_and_goes_on_without_one)
{
	LOADED(AT_ORDER("note:string quantity => mark m(quantity)"),
	       AT_HOLD("has(m) m.note m.quantity young=(age(m) < 100s) with m(number)"));
	HIT(1, 5);
	HIT(0, 0, 5, ADDRESS("five"));
	HIT(1, 5);
	HIT(1, 6);
	HIT(1, 5);
	assert_string_equal(events(),
			    "0 (unavailable) (unavailable) (unavailable);1 \"five\" 5 1;"
			    "0 (unavailable) (unavailable) (unavailable);1 \"five\" 5 1;");
	assert_int_equal(counts().unknown, 0);
}

TEST(a_key_that_cannot_be_read_finds_no_mark_and_is_counted)
{
	LOADED(AT_HOLD("=> mark m(0)"), AT_ORDER("has(m) with m(order->cents)"));
	HIT(0, 0);
	HIT(1, 0);
	HIT(1, ADDRESS(&(long){0}));
	assert_string_equal(events(), "0;1;");
	assert_int_equal(counts().unknown, 1);
}

TEST(an_if_before_since_spares_the_mark_and_one_after_it_does_not)
{
	LOADED(AT_HOLD("=> mark m(0)"),
	       AT_ORDER("quantity if quantity > 1 since m(0) if quantity > 2"));
	HIT(0, 0);
	HIT(1, 0, 1);
	HIT(1, 0, 3);
	HIT(0, 0);
	HIT(1, 0, 2);
	HIT(1, 0, 4);
	assert_string_equal(events(), "3;");
}

TEST(each_clause_has_its_own_mark_and_can_key_the_next)
{
	LOADED(AT_HOLD("n=(number + 1) => mark a(number)"),
	       AT_HOLD("n=(number * 10) => mark b(number); mark c(number)"),
	       AT_ORDER("a.n b.n c.n first=($latency == age(a)) since a(quantity) since b(a.n) "
			"with c(quantity)"));
	HIT(0, 1);
	HIT(1, 1);
	HIT(1, 2);
	HIT(2, 0, 1);
	HIT(2, 0, 1);
	assert_string_equal(events(), "2 20 10 1;");
}

TEST(pushed_marks_come_back_newest_first_under_each_key)
{
	LOADED(AT_ORDER("note:string => push m(quantity)"), AT_HOLD("m.note with m(number)"),
	       AT_HOLD("m.note since m(number)"));
	HIT(0, 0, 1, ADDRESS("a"));
	HIT(0, 0, 2, ADDRESS("x"));
	HIT(0, 0, 1, ADDRESS("b"));
	HIT(1, 1);
	for (int count = 0; count < 3; count++)
		HIT(2, 1);
	HIT(0, 0, 1, ADDRESS("c"));
	HIT(2, 2);
	HIT(2, 1);
	assert_string_equal(events(), "\"b\";\"b\";\"a\";\"x\";\"c\";");
}

TEST(a_push_without_room_is_not_paired_with_an_outer_one)
{
	LOADED("--max-keys=2", AT_HOLD("m.quantity number since m(0)"),
	       AT_ORDER("quantity => push m(0)"));
	for (int depth = 1; depth <= 4; depth++)
		HIT(0, 0, depth);
	for (int depth = 4; depth >= 1; depth--)
		HIT(1, depth);
	assert_string_equal(events(), "2 2;1 1;");
}

TEST(emptied_keys_give_their_room_back)
{
	LOADED("--max-keys=2", AT_ORDER("=> push m(quantity)"),
	       AT_HOLD("since m(number) => count()"));
	for (int key = 0; key < KEPT_TOP_MAX + 10; key++) {
		HIT(0, 0, key);
		HIT(1, key);
	}
	assert_int_equal(counts().delivered, KEPT_TOP_MAX + 10);
}

static bool has_top(uint64_t key)
{
	return !bpf_map_lookup_elem(last_session->engine->maps.marks[0].tops, &key, &(uint64_t){0});
}

TEST(the_first_keys_are_never_deleted_so_no_push_waits_for_that)
{
	LOADED(AT_ORDER("=> push m(quantity)"), AT_HOLD("since m(number) => count()"));
	for (int round = 0; round < 2; round++)
		for (int key = 0; key <= KEPT_TOP_MAX; key++) {
			HIT(0, 0, key);
			HIT(1, key);
			HIT(1, key);
			assert_int_equal(has_top(key), key < KEPT_TOP_MAX);
		}
	assert_int_equal(counts().delivered, 2 * (KEPT_TOP_MAX + 1));
}

TEST(a_push_that_waits_in_vain_for_a_deletion_is_counted)
{
	uint64_t key = 1, deleted = ~0ull;
	int tops;

	LOADED(AT_ORDER("has(m) with m(quantity) => print; push m(quantity)"));
	tops = last_session->engine->maps.marks[0].tops;
	assert_int_equal(bpf_map_update_elem(tops, &key, &deleted, BPF_NOEXIST), 0);
	HIT(0, 0, key);
	assert_int_equal(bpf_map_delete_elem(tops, &key), 0);
	HIT(0, 0, key);
	HIT(0, 0, key);
	assert_string_equal(events(), "0;0;1;");
	assert_int_equal(counts().lost_table, 1);
}

TEST(unmark_and_mark_work_on_the_newest_pushed_mark)
{
	LOADED(AT_ORDER("quantity => push m(0)"), AT_ORDER("quantity => mark m(0)"),
	       AT_HOLD("=> unmark m(0)"), AT_HOLD("m.quantity since m(0)"));
	for (int quantity = 1; quantity <= 3; quantity++)
		HIT(0, 0, quantity);
	HIT(2, 0);
	HIT(1, 0, 9);
	for (int count = 0; count < 3; count++)
		HIT(3, 0);
	assert_string_equal(events(), "9;1;");
}

TEST(unmark_removes_a_plain_mark)
{
	LOADED(AT_ORDER("=> mark m(quantity)"), AT_HOLD("=> unmark m(number)"),
	       AT_HOLD("number since m(number)"));
	HIT(0, 0, 1);
	HIT(0, 0, 2);
	HIT(1, 1);
	HIT(2, 1);
	HIT(2, 2);
	assert_string_equal(events(), "2;");
}

TEST(a_spec_can_count_in_its_own_mark)
{
	LOADED(AT_HOLD("n=(has(m) ? m.n + 1 : 1) with m(number) => print; mark m(number)"));
	HIT(0, 7);
	HIT(0, 7);
	HIT(0, 8);
	HIT(0, 7);
	assert_string_equal(events(), "1;2;1;3;");
}

TEST(every_action_of_a_hit_runs_and_the_hit_counts_once)
{
	LOADED("--intervals", AT_ORDER("quantity note:string => print; count(), max(quantity) by "
				       "note; sum(quantity) by odd=(quantity & 1)"));
	for (int interval = 0; interval < 2; interval++) {
		HIT(0, 0, 1, ADDRESS("one"));
		HIT(0, 0, 2, ADDRESS("another"));
		HIT(0, 0, 3, ADDRESS("one"));
		assert_string_equal(events(), "1 \"one\";2 \"another\";3 \"one\";");
		assert_string_equal(rows(), "\"one\": 2 3;\"another\": 1 2;1: 4;0: 2;");
	}
	assert_int_equal(counts().hits, 6);
	assert_int_equal(counts().delivered, 6);
}

TEST(what_other_records_leave_behind_makes_no_new_row)
{
	LOADED("--max-keys=1", AT_ORDER("quantity => mark m(0); count() by $uid"));
	for (int quantity = 0; quantity < 5; quantity++)
		HIT(0, 0, quantity);
	assert_int_equal(counts().lost_table, 0);
}

TEST(a_hit_that_misses_its_row_is_printed_and_counts_as_lost)
{
	LOADED("--max-keys=1", AT_ORDER("quantity => print; count() by quantity"));
	HIT(0, 0, 1);
	HIT(0, 0, 2);
	assert_string_equal(events(), "1;2;");
	assert_int_equal(counts().hits, 2);
	assert_int_equal(counts().delivered, 1);
	assert_int_equal(counts().lost_table, 1);
}

TEST(an_unknown_key_leaves_out_only_its_own_action)
{
	LOADED(AT_HOLD("number since m(0)"), AT_ORDER("quantity => mark m(order->cents); print"));
	HIT(0, 0, 1);
	HIT(1, 2);
	assert_string_equal(events(), "1;");
}

TEST(exit_ends_the_run_after_its_own_hit)
{
	LOADED(AT_ORDER("quantity if quantity > 1 => exit; print"), AT_HOLD("number"));
	HIT(0, 0, 1);
	HIT(1, 10);
	assert_false(bprobe_targets_ended(last_session));
	HIT(0, 0, 2);
	HIT(1, 20);
	HIT(0, 0, 3);
	assert_true(bprobe_targets_ended(last_session));
	assert_string_equal(events(), "10;2;");
}

RUN_TESTS(UNDER_BOTH_DRIVERS(with_leaves_its_mark_and_goes_on_without_one),
	  UNDER_BOTH_DRIVERS(a_key_that_cannot_be_read_finds_no_mark_and_is_counted),
	  UNDER_BOTH_DRIVERS(an_if_before_since_spares_the_mark_and_one_after_it_does_not),
	  UNDER_BOTH_DRIVERS(each_clause_has_its_own_mark_and_can_key_the_next),
	  UNDER_BOTH_DRIVERS(pushed_marks_come_back_newest_first_under_each_key),
	  UNDER_BOTH_DRIVERS(a_push_without_room_is_not_paired_with_an_outer_one),
	  UNDER_BOTH_DRIVERS(emptied_keys_give_their_room_back),
	  UNDER_BOTH_DRIVERS(the_first_keys_are_never_deleted_so_no_push_waits_for_that),
	  UNDER_BOTH_DRIVERS(a_push_that_waits_in_vain_for_a_deletion_is_counted),
	  UNDER_BOTH_DRIVERS(unmark_and_mark_work_on_the_newest_pushed_mark),
	  UNDER_BOTH_DRIVERS(unmark_removes_a_plain_mark),
	  UNDER_BOTH_DRIVERS(a_spec_can_count_in_its_own_mark),
	  UNDER_BOTH_DRIVERS(every_action_of_a_hit_runs_and_the_hit_counts_once),
	  UNDER_BOTH_DRIVERS(what_other_records_leave_behind_makes_no_new_row),
	  UNDER_BOTH_DRIVERS(a_hit_that_misses_its_row_is_printed_and_counts_as_lost),
	  UNDER_BOTH_DRIVERS(an_unknown_key_leaves_out_only_its_own_action),
	  UNDER_BOTH_DRIVERS(exit_ends_the_run_after_its_own_hit))
