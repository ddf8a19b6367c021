/* Small questions about strings, and making untrusted bytes safe to show. */
#pragma once

#include <ctype.h>

#include "base/buffer.h"

static inline bool same(const char *left, const char *right)
{
	return left && right && !strcmp(left, right);
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static inline bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

bool ends_with(const char *text, const char *suffix);
const char *file_name_of(const char *path);
bool is_glob(const char *text);
/* A pattern without wildcards matches only itself. */
bool glob_matches(const char *pattern, const char *text);
/* Whether a glob matches the name, leading underscores aside. The list ends with NULL. */
bool is_symbol_among(const char *name, const char *const *globs);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The length of the well-formed UTF-8 character of two bytes or more at `bytes`, or 0. */
size_t utf8_sequence(const uint8_t *bytes, size_t length, uint32_t *code_point);
void put_utf8(struct buffer *buffer, uint32_t code_point);
/* Characters that steer a terminal or reorder a line, and are not ASCII. */
bool is_invisible_control(uint32_t code_point);
/* Escapes control bytes and malformed UTF-8; unless `quote` is 0, also `quote` and backslashes. */
void put_escaped(struct buffer *buffer, const void *bytes, size_t length, char quote);
/* For a message of several lines. */
void put_escaped_lines(struct buffer *buffer, const char *text);
/* The columns that escaped text takes. */
size_t display_width(const char *text, size_t length);

extern const bool is_plain_byte[256];

/* Whether all eight bytes are plain. Any other sets its top bit in one of these terms. */
static inline bool is_plain_word(uint64_t word)
{
	const uint64_t each = UINT64_MAX / 0xff;

	return !((word | (word - each * ' ') | (word + each) | ((word ^ each * '"') - each) |
		  ((word ^ each * '\'') - each) | ((word ^ each * '\\') - each)) &
		 each * 0x80);
}

/* Copies the leading bytes that no format escapes, usually all, and returns their number. */
static inline size_t put_plain_start(struct buffer *buffer, const char *text, size_t length)
{
	char *to = buffer_room(buffer, length);
	size_t count = 0;

	for (uint64_t word; count + sizeof(word) <= length; count += sizeof(word)) {
		memcpy(&word, text + count, sizeof(word));
		if (!is_plain_word(word))
			break;
		memcpy(to + count, &word, sizeof(word));
	}
	for (; count < length && is_plain_byte[(uint8_t)text[count]]; count++)
		to[count] = text[count];
	buffer->length += count;
	return count;
}
