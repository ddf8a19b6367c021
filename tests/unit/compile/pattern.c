/* The automaton of a glob, judged by the C library's fnmatch. */
#include <fnmatch.h>

#include "compile/emitter.h"
#include "tests/unit/unit.h"

static bool has_bit(const __u64 *words, size_t bit)
{
	return words[bit / 64] >> bit % 64 & 1;
}

static bool accepts(const struct pattern *pattern, const char *text)
{
	bool states[PATTERN_TOKEN_MAX + 1] = {true};

	for (; *text; text++)
		for (size_t at = PATTERN_TOKEN_MAX + 1; at--;)
			states[at] = (states[at] && has_bit(pattern->stays, at)) ||
				     (at && states[at - 1] &&
				      has_bit(pattern->advances[(uint8_t)*text], at - 1));
	for (size_t at = 0; at <= PATTERN_TOKEN_MAX; at++)
		if (states[at] && has_bit(pattern->accepts, at))
			return true;
	return false;
}

TEST(globs_agree_with_fnmatch)
{
	static const char *const globs[] = {"",	     "*",      "a",	"a*",	"*a",	 "*ab*",
					    "a*b*c", "?",      "a?c",	"**b",	"[a-c]", "[!a]*",
					    "[]a]",  "[a-]*c", "a\\*c", "*aab", "a["};
	static const char *const texts[] = {"",	   "a", "b",  "ab",   "abc",	"a*c",
					    "cab", "]", "-c", "aaab", "abcabc", "a["};

	for (size_t glob = 0; glob < COUNT_OF(globs); glob++) {
		struct pattern pattern = {0};

		compile_pattern(globs[glob], &pattern);
		for (size_t text = 0; text < COUNT_OF(texts); text++)
			if (accepts(&pattern, texts[text]) != !fnmatch(globs[glob], texts[text], 0))
				fail_msg("'%s' on '%s'", globs[glob], texts[text]);
	}
}

TEST(a_glob_may_be_longer_than_one_word_of_states)
{
	struct pattern pattern = {0};
	char text[101] = {0};

	memset(text, 'x', 100);
	compile_pattern(text, &pattern);
	assert_true(accepts(&pattern, text));
	assert_false(accepts(&pattern, text + 1));
}

RUN_TESTS(cmocka_unit_test(globs_agree_with_fnmatch),
	  cmocka_unit_test(a_glob_may_be_longer_than_one_word_of_states))
