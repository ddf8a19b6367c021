#include "tests/unit/unit.h"

#include "output/nesting.h"

TEST(a_span_may_hold_or_follow_others_but_not_cross_them)
{
	struct nesting nesting = {0};

	assert_true(nesting_add(&nesting, 1, 10, 20));
	assert_true(nesting_add(&nesting, 1, 30, 40));
	assert_false(nesting_add(&nesting, 1, 15, 50));
	assert_false(nesting_add(&nesting, 1, 25, 35));
	assert_true(nesting_add(&nesting, 2, 15, 50));
	assert_true(nesting_add(&nesting, 1, 20, 60));
	assert_false(nesting_add(&nesting, 1, 25, 70));
	assert_true(nesting_add(&nesting, 1, 10, 70));
	nesting_release(&nesting);
}

TEST(a_long_run_forgets_spans_and_still_lets_none_cross)
{
	const uint64_t end = 10000000;
	struct nesting nesting = {0};

	for (uint64_t start = 0; start < end; start += 10)
		assert_true(nesting_add(&nesting, 1, start, start + 5));
	assert_false(nesting_add(&nesting, 1, 2, end));
	assert_true(nesting_add(&nesting, 1, end - 100, end));
	nesting_release(&nesting);
}

RUN_TESTS(cmocka_unit_test(a_span_may_hold_or_follow_others_but_not_cross_them),
	  cmocka_unit_test(a_long_run_forgets_spans_and_still_lets_none_cross))
