#include "tests/unit/records.h"

#include "tests/fixtures/orders.h"

#define SITE_WITH(fetchargs) site_at(RESOLVED("p:./orders:place_order " fetchargs), 0)
#define DECODED(fetcharg, ...) first_value(RECORD_AT(SITE_WITH(fetcharg), __VA_ARGS__))

static struct decoded_value first_value(const struct record *record)
{
	struct item item = {0};

	assert_true(next_field(record, &item));
	return decode_value(&last_session->decoder, &item);
}

static void assert_number(struct decoded_value value, enum decoded_kind kind, uint64_t number)
{
	assert_int_equal(value.kind, kind);
	assert_int_equal(value.number, number);
}

static void assert_text(struct decoded_value value, enum decoded_kind kind, const char *text)
{
	assert_int_equal(value.kind, kind);
	assert_string_equal(arena_strndup(&last_session->arena, value.text, value.length), text);
}

TEST(a_number_is_cut_to_its_type_and_extended_by_its_sign)
{
	assert_number(DECODED("%si:u8", {.number = 0x1ff}), DECODED_UNSIGNED, 255);
	assert_number(DECODED("%si:s16", {.number = 0x1fffe}), DECODED_SIGNED, -2);
	assert_number(DECODED("%si:x32", {.number = 0x700000010}), DECODED_HEX, 0x10);
	assert_number(DECODED("quantity", {.number = 0xabcd80000000}), DECODED_SIGNED, INT32_MIN);
}

TEST(a_number_with_a_name_is_shown_by_it)
{
	assert_text(DECODED("order->state", {.number = ORDER_PAID}), DECODED_WORD, "ORDER_PAID");
	assert_number(DECODED("order->state", {.number = 9}), DECODED_UNSIGNED, 9);
	assert_text(DECODED("%si:errno", {.number = -2}), DECODED_WORD, "-ENOENT");
}

TEST(a_value_that_was_not_read_is_never_a_number)
{
	assert_text(DECODED("quantity", {.number = 1, .state = STATE_FAULT}), DECODED_UNKNOWN,
		    "fault");
	assert_text(DECODED("quantity", {.number = 1, .state = STATE_UNAVAILABLE}), DECODED_UNKNOWN,
		    "unavailable");
}

TEST(text_that_was_cut_says_so)
{
	assert_text(DECODED("note:string", {TEXT("gift")}), DECODED_TEXT, "gift");
	assert_false(DECODED("note:string", {TEXT("gift")}).is_cut);
	assert_true(DECODED("note:string", {TEXT("gi"), .state = STATE_CUT}).is_cut);
}

TEST(a_span_that_leaves_its_record_is_not_read)
{
	assert_int_equal(DECODED("note:string", {.number = 4096 | 4096ull << 32}).length, 0);
}

TEST(the_members_of_a_struct_come_from_one_copy)
{
	struct order order = {.cents = -5, .is_urgent = 1, .discount = -3, .weight = 0.25};
	const struct record *record =
		RECORD_AT(SITE_WITH("o=order[0]"), {.bytes = &order, .size = sizeof(order)});
	struct item whole = {0}, parts[7];

	assert_number(first_value(record), DECODED_STRUCT, COUNT_OF(parts));
	next_field(record, &whole);
	for (size_t index = 0; index < COUNT_OF(parts); index++)
		parts[index] = item_part(&whole, index);
	assert_number(decode_value(&last_session->decoder, &parts[0]), DECODED_SIGNED, -5);
	assert_number(decode_value(&last_session->decoder, &parts[2]), DECODED_UNSIGNED, 1);
	assert_number(decode_value(&last_session->decoder, &parts[3]), DECODED_SIGNED, -3);
	assert_text(decode_value(&last_session->decoder, &parts[6]), DECODED_DIGITS, "0.25");
}

TEST(bytes_that_are_too_few_or_of_no_site_are_no_record)
{
	struct record *record = RECORD_AT(SITE_WITH("quantity"), {.number = 1}), other;

	assert_false(
		decode_record(&last_session->decoder, record->bytes, record->size - 1, &other));
	((struct record_header *)record->bytes)->site = 1;
	assert_false(decode_record(&last_session->decoder, record->bytes, record->size, &other));
}

RUN_TESTS(cmocka_unit_test(a_number_is_cut_to_its_type_and_extended_by_its_sign),
	  cmocka_unit_test(a_number_with_a_name_is_shown_by_it),
	  cmocka_unit_test(a_value_that_was_not_read_is_never_a_number),
	  cmocka_unit_test(text_that_was_cut_says_so),
	  cmocka_unit_test(a_span_that_leaves_its_record_is_not_read),
	  cmocka_unit_test(the_members_of_a_struct_come_from_one_copy),
	  cmocka_unit_test(bytes_that_are_too_few_or_of_no_site_are_no_record))
