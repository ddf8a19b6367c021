#include "arch/arch.h"
#include "tests/unit/unit.h"

#define SCALAR(bytes, kind)                                                                        \
	{                                                                                          \
		.size = (bytes), .alignment = (bytes), .scalar_count = 1, .scalars = {             \
			{.size = (bytes), .class = (kind)}                                         \
		}                                                                                  \
	}

static const struct abi_type word = SCALAR(8, SCALAR_INTEGER);
static const struct abi_type real = SCALAR(8, SCALAR_FLOAT);
static const struct abi_type long_double = SCALAR(16, SCALAR_EXTENDED_FLOAT);
static const struct abi_type pair = {
	.size = 16,
	.alignment = 8,
	.is_misaligned = false,
	.scalar_count = 2,
	.scalars = {{.offset = 0, .size = 8}, {.offset = 8, .size = 8}}};
static const struct abi_type real_then_word = {
	.size = 16,
	.alignment = 8,
	.is_misaligned = false,
	.scalar_count = 2,
	.scalars = {{.offset = 0, .size = 8, .class = SCALAR_FLOAT}, {.offset = 8, .size = 8}}};
static const struct abi_type triple = {
	.size = 24,
	.alignment = 8,
	.is_misaligned = false,
	.scalar_count = 3,
	.scalars = {{.offset = 0, .size = 8}, {.offset = 8, .size = 8}, {.offset = 16, .size = 8}}};

static void assert_in_register(struct abi_call *call, const struct abi_type *type, enum reg reg)
{
	struct abi_location location = abi_place_argument(call, type);

	assert_false(location.in_memory);
	assert_int_equal(location.words[0], reg);
}

static void assert_on_stack(struct abi_call *call, const struct abi_type *type, uint64_t offset)
{
	struct abi_location location = abi_place_argument(call, type);

	assert_true(location.in_memory);
	assert_int_equal(location.stack_offset, offset);
}

TEST(six_words_go_in_registers_and_the_rest_above_the_return_address)
{
	static const enum reg order[] = {REGISTER_DI, REGISTER_SI, REGISTER_DX,
					 REGISTER_CX, REGISTER_R8, REGISTER_R9};
	struct abi_call call = {0};

	for (size_t index = 0; index < COUNT_OF(order); index++)
		assert_in_register(&call, &word, order[index]);
	assert_on_stack(&call, &word, 8);
	assert_on_stack(&call, &long_double, 24);
	assert_on_stack(&call, &word, 40);
}

TEST(a_float_takes_no_integer_register)
{
	struct abi_call call = {0};

	assert_in_register(&call, &real, REGISTER_NONE);
	assert_in_register(&call, &word, REGISTER_DI);
	assert_int_equal(abi_place_argument(&call, &real_then_word).words[1], REGISTER_SI);
}

TEST(a_struct_that_does_not_fit_leaves_its_register_to_a_later_word)
{
	struct abi_call call = {.integers = 5};

	assert_on_stack(&call, &pair, 8);
	assert_in_register(&call, &word, REGISTER_R9);
}

TEST(a_large_result_takes_the_first_register)
{
	struct abi_call call;

	assert_true(abi_place_result(&call, &triple).in_memory);
	assert_in_register(&call, &word, REGISTER_SI);
	assert_int_equal(abi_place_result(&call, &pair).words[1], REGISTER_DX);
	assert_int_equal(abi_place_result(&call, &real_then_word).words[1], REGISTER_AX);
}

TEST(the_fourth_argument_of_a_system_call_is_in_r10)
{
	assert_int_equal(syscall_argument_register(3), REGISTER_R10);
}

RUN_TESTS(cmocka_unit_test(six_words_go_in_registers_and_the_rest_above_the_return_address),
	  cmocka_unit_test(a_float_takes_no_integer_register),
	  cmocka_unit_test(a_struct_that_does_not_fit_leaves_its_register_to_a_later_word),
	  cmocka_unit_test(a_large_result_takes_the_first_register),
	  cmocka_unit_test(the_fourth_argument_of_a_system_call_is_in_r10))
