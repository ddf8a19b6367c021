/* A glob as the automaton that bpf/vm/match.h runs. It works on bytes, as ftrace's globs do. */
#include "compile/emitter.h"

static void set_bit(__u64 *words, size_t bit)
{
	words[bit / 64] |= 1ull << bit % 64;
}

/* The closing bracket of the class that starts at `glob`, or NULL if it is a plain bracket. */
static const char *class_end(const char *glob)
{
	const char *first = glob + 1 + (glob[1] == '!');

	return *glob == '[' && *first ? strchr(first + 1, ']') : NULL;
}

static bool class_holds(const char *start, const char *end, unsigned byte)
{
	bool is_negated = start[1] == '!';

	for (const uint8_t *at = (const uint8_t *)start + 1 + is_negated; at < (const uint8_t *)end;
	     at++) {
		unsigned low = *at;

		if (at[1] == '-' && at + 2 < (const uint8_t *)end)
			at += 2;
		if (byte >= low && byte <= *at)
			return !is_negated;
	}
	return is_negated;
}

void compile_pattern(const char *glob, struct pattern *pattern)
{
	size_t token = 0;

	for (; *glob && token < PATTERN_TOKEN_MAX; glob++) {
		const char *end = class_end(glob);
		bool is_any = *glob == '?';

		if (*glob == '*') {
			set_bit(pattern->stays, token);
			continue;
		}
		glob += *glob == '\\' && glob[1];
		for (unsigned byte = 0; byte < 256; byte++)
			if (end ? class_holds(glob, end, byte) : is_any || byte == (uint8_t)*glob)
				set_bit(pattern->advances[byte], token);
		glob = end ?: glob;
		token++;
	}
	if (*glob == '*')
		set_bit(pattern->stays, token);
	set_bit(pattern->accepts, token);
}
