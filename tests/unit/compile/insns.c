#include "tests/unit/compile/listing.h"

#define assert_compiles(rest, expected)                                                            \
	assert_string_equal(listing(RESOLVED("p:./orders:place_order " rest), 0), expected)

/* docs/architecture.md follows this spec. */
TEST(the_filter_comes_before_the_fields)
{
	assert_compiles("order->cents note:string if quantity > 2",
			"CONTEXT v0 %si\n"
			"BITS v0 s32@0\n"
			"COMPUTE_CONSTANT v0 GREATER_SIGNED 2\n"
			"FILTER v0\n"
			"CONTEXT v0 %di\n"
			"LOAD v0 8 bytes at user+0\n"
			"STORE v0 [64]\n"
			"CONTEXT v0 %dx\n"
			"TEXT v0 4096 bytes at user+0\n"
			"STORE v0 [72]\n"
			"EMIT");
}

TEST(each_side_of_a_conjunction_can_end_the_hit)
{
	assert_compiles("if $pid == 5 && note ~ \"gi*\"", "BUILTIN v0 PID\n"
							  "COMPUTE_CONSTANT v0 EQUAL 5\n"
							  "FILTER v0\n"
							  "CONTEXT v0 %dx\n"
							  "TEXT v0 4096 bytes at user+0\n"
							  "MATCH v0 0\n"
							  "FILTER v0\n"
							  "EMIT");
}

TEST(an_offset_is_folded_into_its_load_and_an_array_is_one_copy)
{
	assert_compiles("order->customer->id order->sizes",
			"CONTEXT v0 %di\n"
			"LOAD v0 8 bytes at user+16\n"
			"LOAD v0 4 bytes at user+0\n"
			"BITS v0 s32@0\n"
			"STORE v0 [64]\n"
			"CONTEXT v0 %di\n"
			"STORE_MEMORY v0 6 bytes at user+24 [72]\n"
			"EMIT");
}

TEST(an_aggregate_stores_its_key_and_leaves_its_values_in_vregs)
{
	assert_compiles("=> count(), sum(%si) by $comm, note:string",
			"STORE_COMM v0 [8]\n"
			"CONTEXT v0 %dx\n"
			"TEXT v0 4096 bytes at user+0\n"
			"STORE_INTERNED v0 [24]\n"
			"CONTEXT v1 %si\n"
			"AGGREGATE");
}

TEST(a_return_recalls_what_its_entry_saved_under_the_same_key)
{
	const struct bprobe_session *session =
		RESOLVED("--via=uretprobe", "r:./orders:place_order n=$entry(%si)");

	assert_string_equal(listing(session, 0), "CONTEXT v0 %si\n"
						 "STORE v0 [64]\n"
						 "BUILTIN v0 TASK\n"
						 "BUILTIN v1 SITE\n"
						 "CONTEXT v2 %sp\n"
						 "COMPUTE_CONSTANT v2 ADD 8\n"
						 "SAVE_ENTRY");
	assert_string_equal(listing(session, 1), "BUILTIN v0 TASK\n"
						 "BUILTIN v1 SITE\n"
						 "CONTEXT v2 %sp\n"
						 "RECALL v0 entry\n"
						 "SAVED_VALUE v0 entry [64]\n"
						 "STORE v0 [64]\n"
						 "EMIT");
}

TEST(since_takes_its_mark_before_the_filter_runs)
{
	const struct bprobe_session *session =
		RESOLVED("p:./orders:place_order => mark m($tid)",
			 "p:./orders:place_hold since m($tid) if %di");

	assert_string_equal(listing(session, 0), "BUILTIN v0 TID\n"
						 "MARK");
	assert_string_equal(listing(session, 1), "BUILTIN v0 TID\n"
						 "RECALL v0 mark\n"
						 "CONTEXT v0 %di\n"
						 "FILTER v0\n"
						 "EMIT");
}

TEST(the_sites_of_a_glob_share_one_routine)
{
	const struct bprobe_session *session = RESOLVED("p:./orders:place_* => count() by $func");

	assert_int_equal(session->compiled.probes.count, 2);
	assert_int_equal(session->compiled.routines.count, 1);
}

RUN_TESTS(cmocka_unit_test(the_filter_comes_before_the_fields),
	  cmocka_unit_test(each_side_of_a_conjunction_can_end_the_hit),
	  cmocka_unit_test(an_offset_is_folded_into_its_load_and_an_array_is_one_copy),
	  cmocka_unit_test(an_aggregate_stores_its_key_and_leaves_its_values_in_vregs),
	  cmocka_unit_test(a_return_recalls_what_its_entry_saved_under_the_same_key),
	  cmocka_unit_test(since_takes_its_mark_before_the_filter_runs),
	  cmocka_unit_test(the_sites_of_a_glob_share_one_routine))
