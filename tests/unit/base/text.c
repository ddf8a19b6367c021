#include "base/text.h"
#include "tests/unit/unit.h"

static void assert_escaped(const char *text, char quote, const char *expected)
{
	AUTO_BUFFER struct buffer buffer = {0};

	put_escaped(&buffer, text, strlen(text), quote);
	assert_string_equal(buffer_text(&buffer), expected);
}

TEST(control_bytes_are_escaped)
{
	assert_escaped("a\nb\tc\r\033[2J\177", '"', "a\\nb\\tc\\r\\x1b[2J\\x7f");
}

TEST(quotes_and_backslashes_are_escaped_only_inside_quotes)
{
	assert_escaped("\"a\\b'", '"', "\\\"a\\\\b'");
	assert_escaped("\"a\\b'", 0, "\"a\\b'");
}

TEST(plain_text_ends_at_any_other_byte_wherever_that_stands)
{
	AUTO_BUFFER struct buffer buffer = {0};

	for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
		for (size_t at = 0; at < 19; at++, buffer.length = 0) {
			char text[] = " ~!#&([] ~!#&([] ~!";

			text[at] = (char)byte;
			assert_int_equal(put_plain_start(&buffer, text, 19),
					 is_plain_byte[byte] ? 19 : at);
			assert_memory_equal(buffer.bytes, text, buffer.length);
		}
	}
}

TEST(well_formed_utf8_is_kept)
{
	assert_escaped("é€😀", '"', "é€😀");
	assert_int_equal(display_width("é€x", strlen("é€x")), 3);
}

TEST(malformed_utf8_is_escaped)
{
	assert_escaped("\xc0\xaf", '"', "\\xc0\\xaf");			 /* overlong */
	assert_escaped("\xed\xa0\x80", '"', "\\xed\\xa0\\x80");		 /* a surrogate */
	assert_escaped("\xf4\x90\x80\x80", '"', "\\xf4\\x90\\x80\\x80"); /* beyond Unicode */
	assert_escaped("\xe2\x82", '"', "\\xe2\\x82");			 /* cut short */
	assert_escaped("\xff", '"', "\\xff");
}

TEST(characters_that_steer_a_terminal_are_escaped)
{
	const char right_to_left_override[] = {'\xe2', '\x80', '\xae', 0};

	assert_escaped("\xc2\x9b", '"', "\\xc2\\x9b");
	assert_escaped(right_to_left_override, '"', "\\xe2\\x80\\xae");
}

TEST(globs_match_whole_names)
{
	assert_true(glob_matches("vfs_*", "vfs_read"));
	assert_true(glob_matches("vfs_rea[a-d]", "vfs_read"));
	assert_true(glob_matches("vfs_read", "vfs_read"));
	assert_false(glob_matches("vfs_read", "vfs_readv"));
	assert_false(glob_matches("vfs_?", "vfs_read"));
	assert_false(glob_matches("fs_*", "vfs_read"));
}

RUN_TESTS(cmocka_unit_test(control_bytes_are_escaped),
	  cmocka_unit_test(quotes_and_backslashes_are_escaped_only_inside_quotes),
	  cmocka_unit_test(plain_text_ends_at_any_other_byte_wherever_that_stands),
	  cmocka_unit_test(well_formed_utf8_is_kept), cmocka_unit_test(malformed_utf8_is_escaped),
	  cmocka_unit_test(characters_that_steer_a_terminal_are_escaped),
	  cmocka_unit_test(globs_match_whole_names))
