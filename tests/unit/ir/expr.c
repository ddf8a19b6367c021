#include "ir/expr.h"
#include "tests/unit/unit.h"

static void assert_constant(const struct expr *expr, uint64_t number)
{
	assert_int_equal(expr->kind, EXPR_CONSTANT);
	assert_int_equal(expr->number, number);
}

TEST(constants_fold)
{
	AUTO_ARENA struct arena arena = {0};
	const struct expr *number = expr_constant(&arena, 0xfe80);

	assert_constant(expr_offset(&arena, number, -0x80), 0xfe00);
	assert_constant(expr_bits(&arena, number, 8, 8, false), 0xfe);
	assert_constant(expr_bits(&arena, number, 8, 8, true), -2);
}

TEST(offsets_add_up)
{
	AUTO_ARENA struct arena arena = {0};
	const struct expr *base = expr_register(&arena, REGISTER_DI);
	const struct expr *sum = expr_offset(&arena, expr_offset(&arena, base, 24), -8);
	uint64_t offset;

	assert_true(expr_equal(expr_split_offset(sum, &offset), base));
	assert_int_equal(offset, 16);
}

TEST(what_is_made_of_the_unavailable_is_unavailable)
{
	AUTO_ARENA struct arena arena = {0};
	const struct expr *missing = expr_unavailable(&arena, "why");
	const struct expr *load = expr_load(&arena, expr_offset(&arena, missing, 8), 4, SPACE_USER);

	assert_int_equal(load->kind, EXPR_UNAVAILABLE);
	assert_string_equal(load->name, "why");
}

TEST(loads_are_equal_only_with_the_same_address_and_size)
{
	AUTO_ARENA struct arena arena = {0};
	const struct expr *di = expr_register(&arena, REGISTER_DI);
	const struct expr *si = expr_register(&arena, REGISTER_SI);
	const struct expr *load = expr_load(&arena, di, 4, SPACE_USER);

	assert_true(expr_equal(load, expr_load(&arena, di, 4, SPACE_USER)));
	assert_false(expr_equal(load, expr_load(&arena, di, 8, SPACE_USER)));
	assert_false(expr_equal(load, expr_load(&arena, si, 4, SPACE_USER)));
}

RUN_TESTS(cmocka_unit_test(constants_fold), cmocka_unit_test(offsets_add_up),
	  cmocka_unit_test(what_is_made_of_the_unavailable_is_unavailable),
	  cmocka_unit_test(loads_are_equal_only_with_the_same_address_and_size))
