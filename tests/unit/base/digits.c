#include "tests/unit/unit.h"

#include <inttypes.h>

#include "base/digits.h"

static void assert_as_printf(uint64_t value)
{
	char ours[DIGITS_ROOM + 1], theirs[DIGITS_ROOM];

	*write_unsigned(ours, value) = '\0';
	snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
	assert_string_equal(ours, theirs);
}

TEST(every_half_of_eight_digits_is_what_printf_gives)
{
	for (uint64_t half = 0; half < 10000; half++) {
		assert_as_printf(half);
		assert_as_printf(half * 10000 + 9999 - half);
	}
}

TEST(so_are_the_numbers_around_each_power_of_ten)
{
	for (uint64_t power = 1, count = 0; count < 20; count++, power *= 10)
		for (uint64_t value = power - 1; value <= power + 1; value++)
			assert_as_printf(value);
	assert_as_printf(UINT64_MAX);
}

RUN_TESTS(cmocka_unit_test(every_half_of_eight_digits_is_what_printf_gives),
	  cmocka_unit_test(so_are_the_numbers_around_each_power_of_ten))
