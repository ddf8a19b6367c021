#include "base/suggest.h"
#include "tests/unit/unit.h"

static struct bprobe_error *suggested(const char *typed)
{
	static const char *const members[] = {"f_op", "f_mode", "f_mapping", "private_data"};
	struct suggestion suggestion = {.typed = typed};

	for (size_t index = 0; index < COUNT_OF(members); index++)
		suggest_consider(&suggestion, members[index]);
	return error_suggest(error_input("no such member"), &suggestion);
}

TEST(the_closest_name_is_offered)
{
	AUTO_ERROR struct bprobe_error *shorter = suggested("f_mod");
	AUTO_ERROR struct bprobe_error *swapped = suggested("privaet_data");

	assert_string_equal(shorter->hint, "did you mean 'f_mode'?");
	assert_string_equal(swapped->hint, "did you mean 'private_data'?");
}

TEST(nothing_is_offered_for_a_stranger)
{
	AUTO_ERROR struct bprobe_error *error = suggested("elephant");

	assert_null(error->hint);
}

RUN_TESTS(cmocka_unit_test(the_closest_name_is_offered),
	  cmocka_unit_test(nothing_is_offered_for_a_stranger))
